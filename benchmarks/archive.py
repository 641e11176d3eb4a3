"""Grows data/sample into an archive of any size, in the piwheels layout."""

import gzip
import json
import random
import re
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from functools import cache, partial
from pathlib import Path

import deflate

DATA = Path(__file__).parents[1] / "data"
FIRST_DAY, BUILDS_A_DAY = date(2021, 1, 1), 500
_DAY = re.compile(rb"(?m)^\d{4}-\d\d-\d\d(?=T)")
_SCRATCH_NAME = re.compile(rb"(/tmp/pip-[a-z-]+-)\w{8}\b")
_STAMP = re.compile(rb"(?m)^[-0-9]{10}T[0-9:,]+ ?")
_ONLY_IN_A_LOG_FILE = re.compile(rb" *(?:Found link|Skipping link|Link requires|Created|Creating|Initialized|Entered) ")
_SHORTEST_STEM = 5  # A shorter one would be found inside other words.


@cache
def samples() -> dict[bool, list[tuple[bytes, bytes]]]:
    """By success: each log, with its dates and scratch folders marked, and the stem of its package's name."""
    found: dict[bool, list[tuple[bytes, bytes]]] = {True: [], False: []}
    for label in map(json.loads, (DATA / "sample-labels.jsonl").read_text().splitlines()):
        text = gzip.decompress((DATA / "sample" / label["file"]).read_bytes())
        text = _SCRATCH_NAME.sub(rb"\1<scratch>", _DAY.sub(b"<day>", text))
        stem = re.split("[^a-z]", label.get("package") or "")[0].encode()
        found[label["outcome"] == "success"].append((text, stem))
    return found


def as_a_job(text: bytes, build_id: int) -> bytes:
    """As a console shows it: in colour, among a system's chatter, and in turn inside BuildKit, GitHub or docker."""
    lines = [b"Unpacking lib%x (%d.%d) ..." % (build_id * 500 + number, number, build_id) for number in range(400)]
    for line in _STAMP.sub(b"", text).splitlines():
        if not _ONLY_IN_A_LOG_FILE.match(line):
            lines.append(b"\x1b[31m%b\x1b[0m" % line if b"rror" in line else line)
    if build_id % 3 == 0:
        return b"#5 [2/2] RUN ./build.sh\n" + b"".join(b"#5 %.3f %b\n" % (n / 50, it) for n, it in enumerate(lines))
    if build_id % 3 == 1:
        lines = [b"##[group]Run ./build.sh", b"##[endgroup]", *lines]
        return b"".join(b"2025-03-01T10:00:00.%07dZ %b\n" % numbered for numbered in enumerate(lines))
    return b"\r\n".join([b"Step 2/2 : RUN ./build.sh", *lines, b""])


def write_log(logs: Path, build_id: int, wrapped: bool = False) -> None:
    """Half succeed. Each has a package name and scratch folders of its own, so that no message about them recurs."""
    text, stem = random.Random(build_id).choice(samples()[build_id % 2 == 0])
    if len(stem) >= _SHORTEST_STEM:
        text = text.replace(stem, b"%bn%d" % (stem, build_id))
    day = FIRST_DAY + timedelta(build_id // BUILDS_A_DAY)
    text = text.replace(b"<day>", day.isoformat().encode()).replace(b"<scratch>", b"%08x" % build_id)
    text = as_a_job(text, build_id) if wrapped else text
    path = logs / f"0000/{build_id // 10_000:04}/{build_id % 10_000:04}.txt.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(deflate.gzip_compress(text, 6))


def grow(logs: Path, count: int, known: int = 0, wrapped: bool = False) -> None:
    """Add `count` logs to the `known` ones."""
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_log, logs, wrapped=wrapped), range(known + 1, known + count + 1), chunksize=500))
