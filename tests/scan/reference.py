"""The scanner's common work in plain Python with `re`, and random logs to compare the two on.

As a script it compares the compiled loops, so that a test can start it with the checks of bounds on.
"""

import random
import re
import sys
from datetime import UTC, datetime, timedelta

import polars as pl

from pipeline.scan import jit
from pipeline.scan.scanner import Landmarks, Scanner
from pipeline.scan.wording import DATA

LANDMARKS = Landmarks(
    openings=(b"Using pip ",),
    links=(b"Found link ", b"Link requires "),
    kept_links=(b"Link requires ",),
    keeps_links=(b"No matching ",),
)
PREFIXES = {entry["id"]: entry["pattern"] for entry in DATA["prefix"]}
CODE = re.compile(DATA["terminal"]["code"] + "|\0")
STAMP = re.compile(DATA["log_file"]["stamp"])
WORDS = [
    *(
        "",
        " ",
        "\t",
        "  ",
        "x",
        "é",
        "━━",
        "twelve bytes",
        "thirteen byte",
        "a line that is longer than thirty-two bytes",
    ),
    *("Found link ", "Found lin", "Link requires a", "No matching a", "2025-03-01", "T10:00:0", "#", "\x01"),
    *("\x1b[1;31m", "\x1b[K", "\x1b]0;title\x07", "\x1b(B", "\x1b!", "\0", "x-\b", "x\b", "\r", "\r\r"),
]


def scanned(logs, landmarks=LANDMARKS):
    """For each log: its lines, its kept links and its flags."""
    scanner = Scanner(landmarks)
    for log in logs:
        scanner.add(log)
    lines = scanner.finish()
    body = lines.body.with_columns(time=lines.times(pl.int_range(lines.body.height, eager=True)))
    found = [([], [], flags) for flags in lines.logs.rows()]
    for place, frame in enumerate((body, lines.links.drop("at"))):
        for log, *row in frame.rows():
            found[log][place].append(tuple(row))
    return found


def moment(prefix):
    if not (found := re.search(r"(\d{4}-\S{14})(?:[.,](\d+))?([-+][\d:]+)?", prefix)):
        return None
    try:
        time = datetime.fromisoformat(found[1] + (found[3] or "Z")).astimezone(UTC).replace(tzinfo=None)
    except ValueError:
        return None
    return time + timedelta(milliseconds=1000 if ",1000" in prefix else int((found[2] or "").ljust(3, "0")[:3]))


def expected(log, wrapper):
    """The lines and kept links of a log whose every line has that wrapper's prefix."""
    streams = {}
    text = log.decode(errors="replace")
    for number, line in enumerate(text.split("\n"), 1):
        prefix = re.match(PREFIXES.get(wrapper, ""), line) if line else None
        prefix = prefix[0] if prefix else ""
        stream = streams.setdefault(prefix.split()[0] if prefix and wrapper == "docker step" else "", [])
        for part in re.sub(r"[-\\|/ ]\x08", "", CODE.sub("", line[len(prefix) :])).split("\r"):
            if stamp := STAMP.match(part):
                prefix, part = stamp[0], part[stamp.end() :]
            if part or re.search(r"\dT\d", prefix):
                indent = len(part) - len(part.lstrip(" \t"))
                stream.append((number, indent, part.strip(" \t"), moment(prefix), part.lstrip(" \t").encode()))
            prefix = ""
    rows = [row for stream in streams.values() for row in stream]
    wanted = LANDMARKS.links if any(row[4].startswith(LANDMARKS.keeps_links) for row in rows) else LANDMARKS.kept_links
    body = [row[:4] for row in rows if not row[4].startswith(LANDMARKS.links)]
    return [(0, 0, "", None), *body], [row[:3] for row in rows if row[4].startswith(wanted)]


def random_log(rng):
    def time():
        day = f"{rng.choice([1999, 2000, 2024, 2100])}-{rng.randint(0, 13):02}-{rng.choice([0, 1, 28, 29, 30, 31]):02}"
        return f"{day}T{rng.randint(0, 24):02}:{rng.randint(0, 60):02}:{rng.randint(0, 59):02}"

    prefixes = {
        "none": lambda: "",
        "pip": lambda: time() + rng.choice([",123 ", ",1000 ", " "]),
        "clock": lambda: time() + rng.choice([".3139414Z ", "Z ", ".5-08:00 ", "+0545 "]),
        "docker step": lambda: f"#{rng.randint(8, 11)} {rng.random():.3f} ",
        "Open Build Service": lambda: f"[{rng.randint(0, 2000):5}s] ",
    }
    wrapper = rng.choice(list(prefixes))
    lines = [prefixes[wrapper]() + "".join(rng.choices(WORDS, k=rng.randint(0, 5))) for _ in range(rng.randint(1, 30))]
    first = "2025-03-01T10:00:00,000 Using pip 25.0" if wrapper == "pip" else prefixes[wrapper]() + "first"
    log = "\n".join([first, *lines]).encode() + rng.choice([b"", b"\n", b"x\r\n", b"\xc3", b"\x1b", b"\x1b[1;"])
    return log if b"\n" in log[:-1] else log + b"\n\n", wrapper


def compare(seed, count):
    rng = random.Random(seed)
    cases = [random_log(rng) for _ in range(count)]
    for (log, wrapper), found in zip(cases, scanned(log for log, _ in cases), strict=True):
        assert found[:2] == expected(log, wrapper), log


if __name__ == "__main__":
    jit.MOST_UNCOMPILED = -1
    compare(*map(int, sys.argv[1:]))
