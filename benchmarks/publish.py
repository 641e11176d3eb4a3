"""Times publish on a lake of 100,000 packages: into an empty folder, and again when nothing has changed.

The lake is the demo archive, ingested and then copied row by row under other names. One copy in four has signatures
of its own, for the long tail of a real farm. Exit status 1 means a missed mark.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SECONDS_MARK, MIB_MARK, FRONT_PAGE_MARK = 300, 1536, 1_000_000
_ID = "(hash(log_id, copy) >> 1)::BIGINT AS log_id"
CHANGES = {
    "builds": f"""{_ID}, build_id + copy * 10000 AS build_id, package || '-' || copy AS package,
        evidence || ' ' || copy AS evidence, excerpt || ' ' || copy AS excerpt,
        signature || if(copy % 4 = 0, '-' || copy, '') AS signature""",
    "requirements": _ID,
}


def build_lake(folder: Path, packages: int) -> None:
    import piplake
    from pipeline.lake.tables import conform
    from pipeline.lake.writer import open_writer

    subprocess.run([sys.executable, Path(__file__).parents[1] / "data/make_demo.py", folder / "demo"], check=True)
    piplake.ingest([folder / "demo/logs"], folder / "demo/lake")
    with piplake.connect(folder / "demo/lake") as demo, open_writer(folder / "lake", "ingest") as writer:
        copies = -(-packages // demo.sql("SELECT count(DISTINCT package) FROM builds").fetchall()[0][0])
        for table, changes in CHANGES.items():
            rows = demo.sql(f"SELECT {table}.* REPLACE ({changes}) FROM {table}, range({copies}) AS copies(copy)")
            writer.append(table, conform(table, rows.pl()))
        writer.commit()


def measure(name: str, lake: Path, site: Path) -> bool:
    command = [sys.executable, "-m", "piplake", "publish", str(site), "--lake", str(lake), "--json"]
    began = time.perf_counter()
    with subprocess.Popen([*command, "--log-url", "https://logs.example/{build_path}"], stdout=subprocess.PIPE) as run:
        assert run.stdout is not None
        summary = json.load(run.stdout)
        usage = os.wait4(run.pid, 0)[2]
    seconds, mib = time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    front_page = (site / "index.html").stat().st_size
    is_met = seconds <= SECONDS_MARK and mib <= MIB_MARK and front_page <= FRONT_PAGE_MARK
    print(
        f"{name:7}{summary['packages']:,} packages, {summary['written']:,} files written: {seconds:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {mib:,.0f} MiB, front page {front_page / 1000:.0f} kB"
        f"{'' if is_met else '  MISSED'}",
        flush=True,
    )
    return is_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="Keep the lake here, and use it again if it exists.")
    parser.add_argument("--build-only", action="store_true", help="With --folder: write the lake, and time nothing.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        if options.build_only:
            build_lake(folder, options.packages)
            return
        if not (folder / "lake").exists():
            # A child's peak memory starts at its parent's, so the parent does no work itself.
            build = ["--folder", str(folder), "--packages", str(options.packages), "--build-only"]
            subprocess.run([sys.executable, __file__, *build], check=True)
        met = [measure(name, folder / "lake", Path(scratch, "site")) for name in ("first", "again")]
    print(f"Marks: {SECONDS_MARK} s, {MIB_MARK:,} MiB, front page {FRONT_PAGE_MARK // 1000:,} kB.")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
