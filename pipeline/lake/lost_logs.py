"""Tells which of the logs that a repair drops no ingest can bring back."""

import os
from pathlib import Path

import polars as pl

from pipeline.lake.file_checks import FileChecks
from pipeline.lake.tables import Tables, among
from pipeline.sources.entries import S3_PREFIX
from pipeline.sources.names import as_bytes

_PLACE = ["archive", "path"]


def lost_for_good(lake: Tables, log_ids: pl.Series) -> list[str]:
    """The last path of each of these logs that no file holds any more. In doubt, as on S3, a file does."""
    touched = among("log_id", log_ids)
    files = lake.scan("logs").filter(touched).collect()
    main_files = files.filter(status="ingested")
    # A whole copy will do. A row with no time is of a path that has been used again.
    whole = files.join(main_files, on=["log_id", "content_hash"], how="semi").drop_nulls("mtime_ns")
    found = set(whole.filter(FileChecks(reaches_s3=False).hold_their_logs(whole))["log_id"])

    # Where the row of `logs` is lost, `builds` has the path. That holds one log at most, and none if another is there.
    unlisted = lake.scan("builds").filter(touched).select("log_id", "ingest_id", *_PLACE).collect()
    unlisted = unlisted.join(main_files, on="log_id", how="anti").sort("ingest_id")
    others = lake.scan("logs").filter(among("path", unlisted["path"])).drop_nulls("mtime_ns").select(_PLACE).collect()
    latest = unlisted.join(others, on=_PLACE, how="anti", maintain_order="left").unique(_PLACE, keep="last")
    found |= {log_id for log_id, path in latest.select("log_id", "path").iter_rows() if _is_there(path)}

    paths = dict(pl.concat(rows.select("log_id", "path") for rows in (unlisted, main_files)).iter_rows())
    return [path for log_id, path in paths.items() if log_id not in found]


def _is_there(path: str) -> bool:
    """As a file, or as a member of one."""
    file = Path(os.fsdecode(as_bytes(path)))
    return path.startswith(S3_PREFIX) or os.path.isfile(file) or any(map(os.path.isfile, file.parents))
