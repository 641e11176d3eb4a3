"""Times piplake ingest where the logs are slow to come by, in turn with another install.

cold  local files that were dropped from the page cache; needs Linux, and --scratch on the disk to be measured
warm  the same files from the cache, which reading ahead must not slow
s3    a local S3 server that waits before each answer; it runs on the same cores
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from archive import grow

from pipeline.workers.process import usable_cores

SERVER = Path(__file__).parents[1] / "tests/sources/s3_server.py"
COUNTS = {"cold": 10_000, "warm": 10_000, "s3": 3_000}


def evict(logs: Path) -> None:
    os.sync()  # pages that are not yet written would stay
    for path in logs.rglob("*.gz"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def s3_settings(logs: Path, delay_ms: float) -> Iterator[dict[str, str]]:
    """An environment in which s3://farm/logs is that folder, and AWS is out of reach."""
    command = [sys.executable, SERVER, logs, str(delay_ms / 1000)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        if not (address := server.stdout and server.stdout.readline().strip()):
            sys.exit("the S3 server did not start")
        yield {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ENDPOINT_URL": address,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "piplake",
            "AWS_SECRET_ACCESS_KEY": "for-tests-only",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }


def race(
    programs: list[Path], source: str, lake: Path, rounds: int, prepare: Callable[[], None], env: dict[str, str] | None
) -> list[list[float]]:
    """Seconds for each program. A first round, which compiles and fills the caches, is not counted."""
    seconds: list[list[float]] = [[] for _ in programs]
    for _ in range(rounds + 1):
        for program, times in zip(programs, seconds, strict=True):
            prepare()
            began = time.perf_counter()
            command = [program, "ingest", source, "--lake", lake, "--strict"]
            subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - began)
            shutil.rmtree(lake)
    return [times[1:] for times in seconds]


def measure(case: str, programs: list[Path], scratch: Path, options: argparse.Namespace) -> None:
    logs, lake, count = scratch / "logs", scratch / "lake", options.count or COUNTS[case]
    grow(logs, count)
    if case == "s3":
        with s3_settings(logs, options.delay_ms) as env:
            own, *others = race(programs, "s3://farm/logs", lake, options.rounds, lambda: None, env)
    else:
        prepare = (lambda: evict(logs)) if case == "cold" else lambda: None
        own, *others = race(programs, str(logs), lake, options.rounds, prepare, None)
    against = "".join(
        f"{median(other):9.1f}{median(mine / its for mine, its in zip(own, other, strict=True)):7.2f}"
        for other in others
    )
    print(f"{case:6}{count:9,}{median(own):9.1f}{against}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--case", action="append", choices=COUNTS, help="Default: all.")
    parser.add_argument("--against", type=Path, metavar="PATH", help="The piplake program of another install.")
    parser.add_argument("--count", type=int, help=f"How many logs. Default: {COUNTS}.")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--scratch", type=Path, help="Where the logs are put. Default: the temporary folder.")
    options = parser.parse_args()
    programs = [Path(sys.executable).with_name("piplake"), *filter(None, [options.against])]
    print(f"{usable_cores()} cores; medians of {options.rounds} rounds")
    print(f"{'':6}{'logs':>9}{'seconds':>9}" + (f"{'against':>9}{'share':>7}" if options.against else ""))
    for case in options.case or COUNTS:
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            measure(case, programs, Path(scratch), options)


if __name__ == "__main__":
    main()
