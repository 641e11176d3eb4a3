"""Times piplake ingest beside four other ways to read the same gzip logs, in turn, on all cores.

floor    reads and inflates each file with libdeflate, and keeps nothing
zcat     unpacks each file to /dev/null
DuckDB   counts the lines that match each of four patterns, in one read_csv query
re loop  does the same in Python, line by line
"""

import argparse
import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import deflate
import duckdb
import psutil
from archive import grow

from pipeline.workers.process import usable_cores

PATTERNS = (r"Collecting \S+", r"Successfully built \S+", r"ERROR: .+", r"Error: .+")


def paths(logs: Path) -> list[str]:
    return [os.path.join(folder, name) for folder, _, names in os.walk(logs) for name in names]


def summed(per_file: Callable[[str], int], logs: Path) -> int:
    with ProcessPoolExecutor(usable_cores()) as pool:
        return sum(pool.map(per_file, paths(logs), chunksize=500))


def unpacked_size(path: str) -> int:
    return len(deflate.gzip_decompress(Path(path).read_bytes()))


def matches(path: str) -> int:
    searches = [re.compile(pattern).search for pattern in PATTERNS]
    with gzip.open(path, "rt", errors="replace") as lines:
        return sum(1 for line in lines for search in searches if search(line))


def zcat(logs: Path) -> None:
    command = ["xargs", "-0", "-n", "1000", "-P", str(usable_cores()), "zcat"]
    subprocess.run(command, input="\0".join(paths(logs)).encode(), stdout=subprocess.DEVNULL, check=True)


def query(logs: Path) -> None:
    counts = ", ".join(f"count(*) FILTER (regexp_matches(line, '{pattern}'))" for pattern in PATTERNS)
    lines = """read_csv(?, columns = {line: 'VARCHAR'}, delim = e'\\n', quote = '', escape = '',
        header = false, auto_detect = false, ignore_errors = true, strict_mode = false)"""
    with duckdb.connect(config={"threads": usable_cores()}) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"SELECT {counts} FROM {lines}", [paths(logs)]).fetchall()


def ingest(logs: Path, lake: Path, *options: str) -> int:
    """Returns the peak of the memory of all its processes together."""
    command = [Path(sys.executable).with_name("piplake"), "ingest", logs, "--lake", lake, *options]
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while True:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children()]))
        with suppress(psutil.TimeoutExpired):
            if status := process.wait(0.1):
                raise subprocess.CalledProcessError(status, command)
            return peak


def benchmark(logs: Path, scratch: Path, rounds: int) -> None:
    count, size = len(paths(logs)), summed(unpacked_size, logs)  # which also fills the page cache
    peaks: list[int] = []
    runners: dict[str, Callable[[], object]] = {
        "floor": lambda: summed(unpacked_size, logs),
        "piplake": lambda: peaks.append(ingest(logs, scratch / f"lake{len(peaks)}")),
        "zcat": lambda: zcat(logs),
        "DuckDB": lambda: query(logs),
        "re loop": lambda: summed(matches, logs),
    }
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            began = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - began)

    print(f"{count:,} logs, {size / 1e9:.2f} GB unpacked, {usable_cores()} cores; medians of {rounds} rounds")
    print(f"{'':10}{'seconds':>9}{'MB/s':>8}{'x floor':>9}")
    for name, times in seconds.items():
        ratio = median(own / floor for own, floor in zip(times, seconds["floor"], strict=True))
        print(f"{name:10}{median(times):9.1f}{size / 1e6 / median(times):8.0f}{ratio:9.2f}")
    stored = sum(file.stat().st_size for file in (scratch / "lake0/current").rglob("*.parquet"))
    print(f"piplake: {max(peaks) / 2**20:,.0f} MiB at the peak, {stored / count:.0f} bytes of lake a log")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", nargs="?", type=Path, help="A folder of gzip logs. Default: grow data/sample.")
    parser.add_argument("--count", type=int, default=100_000, help="How many logs to grow.")
    parser.add_argument("--wrapped", type=int, default=30_000, help="How many to grow as CI jobs and docker builds.")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.logs:
        with tempfile.TemporaryDirectory() as folder:
            benchmark(options.logs, Path(folder), options.rounds)
        return
    for name, count, wrapped in ("Wrapped logs", options.wrapped, True), ("Clean --log files", options.count, False):
        if count:
            with tempfile.TemporaryDirectory() as folder:
                grow(Path(folder, "logs"), count, wrapped=wrapped)
                print(name, end=": ")
                benchmark(Path(folder, "logs"), Path(folder), options.rounds)


if __name__ == "__main__":
    main()
