"""The demo archive through a real ingest, made once for all the tests that want it."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import pipeline

REPOSITORY = Path(__file__).parents[1]


def demo_lake(tmp_path_factory, *options):
    return _ingested(tmp_path_factory.getbasetemp() / "".join(["made-up-farm", *options]), *options)


@cache
def _ingested(folder, *options):
    subprocess.run([sys.executable, REPOSITORY / "data/make_demo.py", folder, *options], check=True)
    pipeline.ingest([folder / "logs"], folder / "lake")
    return folder / "lake"
