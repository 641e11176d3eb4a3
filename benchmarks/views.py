"""Times connect() and every view on a lake of ten million builds, with two threads.

The lake is the demo archive, ingested and then copied row by row under other names, versions and dates.
Each query runs in a process of its own and computes every column of every row. Exit status 1 means a missed mark.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pipeline
from pipeline.lake.views import literal
from pipeline.query.reference import views

RATIO_MARK, SECONDS_MARK, MIB_MARK, CONNECT_MARK = 2, 10, 2048, 1
# These build on other views, and have so many seconds for each million builds.
CURE_MARKS = dict.fromkeys(["fixes", "incidents", "recoveries"], 5)
SLOTS = 48  # Copies are spread over this many stretches of 60 days: eight years.
COUNTS = "count(*), count(*) FILTER (outcome = 'success'), count(*) FILTER (outcome = 'failure') AS failures"
BY_HAND = {
    "failure_rate_by_package": f"SELECT package, {COUNTS} FROM {{files}} GROUP BY package ORDER BY failures DESC",
    "failure_rate_by_python": f"SELECT python, {COUNTS} FROM {{files}} GROUP BY python ORDER BY python",
    "failure_rate_by_date": f"SELECT date, {COUNTS} FROM {{files}} GROUP BY date ORDER BY date",
    "failure_rate_by_error_class": (
        f"SELECT error_class, {COUNTS}, count(DISTINCT package) FILTER (outcome = 'failure') "
        "FROM {files} GROUP BY error_class ORDER BY failures DESC"
    ),
}

# A family of packages has a copy in every twelfth slot, each with higher versions. One family in four has signatures
# and versions of its own, for the long tail of a real farm. Twelve builders share the work.
_ID = "(hash(log_id, copy) >> 1)::BIGINT AS log_id"
_BUILD_ID = "build_id + copy * 10000 AS build_id"
_PACKAGE = "package || '-' || family"
_VERSION = "(slot // 12) || '.' || version || if(family % 4 = 0, '.' || family, '')"
CHANGES = {
    "builds": f"""{_ID}, {_BUILD_ID}, {_PACKAGE} AS package, {_PACKAGE} AS log_package,
        {_VERSION} AS version, {_VERSION} AS log_version, started_at - shift AS started_at, date - shift AS date,
        path || '.' || copy AS path, replace(wheel, '-', '_' || family || '-') AS wheel,
        evidence || ' ' || package || family AS evidence,
        MAP {{'builder': 'pi' || hash(log_id, copy) % 12}} AS labels,
        signature || if(family % 4 = 0, '-' || family, '') AS signature""",
    "events": f"{_ID}, ts - shift AS ts",
    "requirements": f"{_ID}, slot || '.' || version AS version",
    "farm_builds": f"{_BUILD_ID}, {_PACKAGE} AS package, {_VERSION} AS version, built_at - shift AS built_at",
}


class Measure(NamedTuple):
    rows: int
    seconds: float
    cpu_seconds: float
    connect_seconds: float
    peak_mib: float


def copies(table: str, slot: int, count: int) -> str:
    """SQL for those of `count` copies of the table that lie in the slot."""
    return f"""
        SELECT {table}.* REPLACE (
            {CHANGES[table]}, strftime((month || '-01')::DATE - shift, '%Y-%m') AS month
        )
        FROM {table}, (
            SELECT range AS copy, {slot} AS slot, copy // {SLOTS} * 12 + slot % 12 AS family,
                to_days({(SLOTS - 1 - slot) * 60}) AS shift
            FROM range({slot}, {count}, {SLOTS})
        )
    """


def build_lake(lake: Path, builds: int) -> None:
    from pipeline.lake.tables import conform
    from pipeline.lake.writer import open_writer

    with tempfile.TemporaryDirectory() as scratch:
        demo = Path(scratch)
        subprocess.run([sys.executable, Path(__file__).parents[1] / "data/make_demo.py", demo], check=True)
        pipeline.ingest([demo / "logs"], demo / "lake")
        command: list[str | Path] = [Path(sys.executable).with_name("piplake"), "import-builds", demo / "builds.csv"]
        subprocess.run([*command, "--lake", demo / "lake"], check=True)
        with pipeline.connect(demo / "lake") as source, open_writer(lake, "ingest") as writer:
            count = -(-builds // source.sql("SELECT count(*) FROM builds").fetchall()[0][0])
            for slot in range(min(SLOTS, count)):
                for table in CHANGES:
                    writer.append(table, conform(table, source.sql(copies(table, slot, count)).pl()))
            writer.commit()


def run_here(lake: Path, query: str, repeats: int) -> Measure:
    began = time.perf_counter()
    connection = pipeline.connect(lake)
    connect_seconds = time.perf_counter() - began
    connection.execute("SET threads = 2")
    timings = []
    for _ in range(repeats):
        began, cpu_began = time.perf_counter(), time.process_time()
        rows = sum(batch.num_rows for batch in connection.sql(query).to_arrow_reader(100_000))
        timings.append((time.perf_counter() - began, time.process_time() - cpu_began))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measure(rows, *min(timings), connect_seconds, peak)


def in_child(*arguments: object) -> str:
    """A child's peak memory starts at its parent's, so the parent does no work itself."""
    return subprocess.check_output([sys.executable, __file__, *map(str, arguments)], text=True)


def benchmark(lake: Path) -> bool:
    def measure(query: str, repeats: int = 1) -> Measure:
        return Measure(*json.loads(in_child("--lake", lake, "--query", query, "--repeats", repeats)))

    files = f"read_parquet({literal(str(lake / 'builds/*/*.parquet'))}, hive_partitioning = false)"
    builds = measure("SELECT run FROM builds").rows
    print(f"{builds:,} builds")
    print(f"{'view':34}{'rows':>11}{'seconds':>9}{'CPU s':>8}{'peak MiB':>10}{'x by hand':>11}")
    met, connects = [], []
    for view in views():
        quick = view.name in BY_HAND
        call = view.name if view.columns else f"{view.name}(['python', 'month', 'error_class'])"
        got = measure(f"FROM {call}", 5 if quick else 1)
        ratio = got.seconds / measure(BY_HAND[view.name].format(files=files), 5).seconds if quick else 0
        seconds_mark = CURE_MARKS[view.name] * max(builds / 1e6, 1) if view.name in CURE_MARKS else SECONDS_MARK
        met.append(ratio <= RATIO_MARK and got.seconds <= seconds_mark and got.peak_mib <= MIB_MARK)
        connects.append(got.connect_seconds)
        print(
            f"{view.name:34}{got.rows:11,}{got.seconds:9.2f}{got.cpu_seconds:8.2f}{got.peak_mib:10.0f}"
            f"{f'{ratio:.2f}' if quick else '':>11}{'' if met[-1] else '  MISSED'}",
            flush=True,
        )
    typical = sorted(connects)[len(connects) // 2]
    met.append(typical <= CONNECT_MARK)
    print(f"{'connect(), median':45}{typical:9.2f}{'' if met[-1] else '  MISSED'}")
    print(f"Marks: {RATIO_MARK} x by hand, {SECONDS_MARK} s, {MIB_MARK} MiB; connect() {CONNECT_MARK} s.")
    print(*(f"{name}: {mark} s a million builds." for name, mark in CURE_MARKS.items()))
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=10_000_000)
    parser.add_argument("--lake", type=Path, help="Keep the lake here, and use it again if it exists.")
    parser.add_argument("--build-only", action="store_true", help="Write the lake, and time nothing.")
    parser.add_argument("--query", help="Time this query alone, and print JSON.")
    parser.add_argument("--repeats", type=int, default=1, help="With --query: keep the best of so many runs.")
    options = parser.parse_args()
    if (options.query or options.build_only) and not options.lake:
        parser.error("--query and --build-only need --lake")
    if options.query:
        print(json.dumps(run_here(options.lake, options.query, options.repeats)))
    elif options.build_only:
        build_lake(options.lake, options.builds)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            lake = options.lake or Path(scratch, "lake")
            if not lake.exists():
                in_child("--lake", lake, "--builds", options.builds, "--build-only")
            sys.exit(0 if benchmark(lake) else 1)


if __name__ == "__main__":
    main()
