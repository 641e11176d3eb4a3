"""Feeds the compiled scanner damaged logs, with bounds checks on. `make fuzz` runs it; the tests do not.

No input may raise, give text that is no UTF-8, or change the lines of another log. Now and then a batch is also
analysed, and scanned by the uncompiled loops. A fault names its seed, which `--seed N --minutes 0` repeats.
"""

import argparse
import gzip
import os
import random
import sys
import time
from functools import cache
from itertools import count
from pathlib import Path
from unittest import mock

sys.path.append(str(Path(__file__).parents[1]))

from archives import SAMPLE
from reference import WORDS, random_log, scanned
from wrapping import PREFIXES, in_ansible, in_powershell, prefixed

from pipeline.batch import analyse, scan
from pipeline.classify.rule_set import load_rules
from pipeline.dialects.loader import LANDMARKS
from pipeline.scan import draft, jit
from pipeline.scan.wording import DATA

BATCH, THOROUGH_EVERY = 100, 25
ENTRIES = [entry for part in DATA.values() for entry in (part if isinstance(part, list) else [part])]
EXAMPLES = [example["line"].encode() for entry in ENTRIES for example in entry["examples"]]
TOKENS = [*EXAMPLES, *map(str.encode, WORDS), b"\n", b"\r\n", b"\xff\xfe", b"\xef\xbb\xbf", b"\xe2\x94", b"\\ud800"]


@cache
def samples():
    logs = (gzip.decompress(path.read_bytes()).decode(errors="replace") for path in sorted(SAMPLE.rglob("*.gz")))
    return [log.splitlines(keepends=True) for log in logs]


def some_log(rng):
    lines = rng.choice(samples())
    lines = lines[:1] + lines[-rng.randint(1, 40) :]
    console = "".join(line.split(" ", 1)[-1] for line in lines)
    forms = [
        lambda: "".join(lines).encode(),
        lambda: console.encode(rng.choice(["utf-8", "utf-16"])),
        lambda: prefixed(rng.choice(list(PREFIXES.values())), console).encode(),
        lambda: prefixed(lambda _: f"#{rng.randint(8, 10)} 1.5 ", console).encode(),
        lambda: in_ansible(console, "ERROR: a").encode(),
        lambda: in_powershell("", f"ERROR: {console}", rng.choice([79, 119])).encode(),
        lambda: b"\n".join(rng.choices(EXAMPLES, k=rng.randint(1, 8))),
        lambda: random_log(rng)[0],
    ]
    return rng.choice(forms)()


def damaged(log, rng):
    for _ in range(rng.choice([0, 1, 1, 2, 4, 16])):
        at = rng.randint(0, len(log))
        new = rng.choice([b"", rng.randbytes(1), rng.choice(TOKENS), log[at : at + 9] * rng.choice([2, 2, 2, 600])])
        log = log[:at] + new + log[at + rng.choice([0, 0, 1, 1, 20, len(log)]) :]
    return log


def check(seed):
    rng = random.Random(seed)
    logs = [damaged(some_log(rng), rng) for _ in range(BATCH)]
    limits = {"PIECE_BYTES": rng.choice([64, 999, 1 << 20, 1 << 20]), "MOST_LINES": rng.choice([30, *[1 << 20] * 9])}
    with mock.patch.multiple(draft, **limits):
        found = scanned(logs, LANDMARKS)
        assert scanned(logs[::-1], LANDMARKS)[::-1] == found, "a log's lines depend on its neighbours"
        lines = scan(*logs)
        for frame in lines.body, lines.links:
            frame["said"].to_arrow().validate(full=True)
        if seed % THOROUGH_EVERY == 0:
            analyse(lines, load_rules())
            with mock.patch.object(jit, "MOST_UNCOMPILED", 1 << 60):
                assert scanned(logs, LANDMARKS) == found, "the compiled loops differ from the uncompiled"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 40), help="Of the first batch.")
    options = parser.parse_args()
    os.environ["NUMBA_BOUNDSCHECK"], jit.MOST_UNCOMPILED = "1", -1
    began, faults = time.monotonic(), 0
    for batches in count(1):
        try:
            check(seed := options.seed + batches - 1)
        except Exception as error:
            faults += 1
            print(f"seed {seed}: {error!r}", flush=True)
        if (minutes := (time.monotonic() - began) / 60) >= options.minutes:
            break
    print(f"{batches * BATCH:,} logs in {minutes:.0f} minutes ({time.process_time():.0f} s of CPU), {faults} faults")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
