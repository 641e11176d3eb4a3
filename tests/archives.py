"""Writes small archives, and reads lakes back."""

import gzip
import io
import itertools
import os
import re
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import polars as pl
import zstandard as zstd
from piplogs import failed_build, good_build, traceback

from pipeline.schema import LOG_TABLES

REPOSITORY = Path(__file__).parents[1]
SAMPLE = REPOSITORY / "data/sample"
PACKERS = {"plain": bytes, "gzip": lambda content: gzip.compress(content, 1, mtime=0), "zstd": zstd.compress}
# File times must differ however coarse the file system's clock is.
_clock = itertools.count(time.time_ns(), 10**6)


def log(number=1, day="2025-03-01", fails=False):
    """The log of package pkgNUMBER."""
    text = failed_build(traceback("ModuleNotFoundError: No module named 'numpy'")) if fails else good_build()
    return text.replace("demo", f"pkg{number}").replace("k2v8", f"{number:04}").replace("2025-03-01", day).encode()


def undated(content):
    return re.sub(rb"(?m)^\S+ ", b"", content)


def id_path(build_id, extension=".txt.gz"):
    digits = f"{build_id:012}"
    return f"{digits[:4]}/{digits[4:8]}/{digits[8:]}{extension}"


def put(path, content, packing="plain"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(PACKERS[packing](content))
    os.utime(path, ns=(now := next(_clock), now))
    return path


def put_many(folder, ids):
    for build_id in ids:
        put(folder / id_path(build_id), log(build_id, f"2025-{build_id // 4000 + 1:02}-01", build_id % 2), "gzip")
    return folder


def tarred(members, format=tarfile.GNU_FORMAT):
    bundle = io.BytesIO()
    with tarfile.open(fileobj=bundle, mode="w", format=format) as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return bundle.getvalue()


def table(lake, name):
    return pl.scan_parquet(lake / name, glob=False).collect()


def rows(lake, name, *columns):
    return table(lake, name).select(columns).sort(pl.all()).rows()


def contents(lake, ignoring=(), tables=LOG_TABLES):
    """Every row, apart from which run wrote it."""
    return {name: table(lake, name).drop("ingest_id", *ignoring, strict=False).sort(pl.all()).rows() for name in tables}


def stock_cli(database, query, **options):
    command = [Path(sys.executable).with_name("duckdb"), "-csv", "-noheader", database, query]
    return subprocess.run(command, capture_output=True, text=True, **options)


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
