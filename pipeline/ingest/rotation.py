"""Finds the logs that grew after they were read, and were then rotated to another path."""

import posixpath
from collections import defaultdict

import polars as pl

from pipeline.identity import fingerprint
from pipeline.identity.labels import PathPattern
from pipeline.identity.places import is_rotated
from pipeline.lake.file_checks import FileChecks
from pipeline.lake.tables import Tables
from pipeline.schema import UNDATED


def grown_from(lake: Tables, archive: str, pattern: PathPattern, files: FileChecks, rows: pl.DataFrame) -> pl.Series:
    """For each row of `logs`, the id of an older log that its file starts with, and whose own path has lost it."""
    found = pl.repeat(None, rows.height, dtype=pl.Int64, eager=True).alias("grown_from")
    # A file with a build id is tied to its earlier contents by that.
    new = rows.with_row_index("row").filter(pl.col("build_id").is_null(), status="ingested")
    if new.is_empty() or (pairs := _alike_at_the_start(lake, archive, files, new)).is_empty():
        return found
    older: dict[str, list[tuple[int, int, int, int]]] = defaultdict(list)
    for pair in pairs.sort("unpacked_size_old", descending=True).iter_rows(named=True):
        labels, old_labels = pattern.labels(pair["path"]), pattern.labels(pair["path_old"])
        # Without a time in them, the same first bytes are weak evidence, so the paths must bear it out.
        is_weak = pair["month_old"] == UNDATED or pair["farm_row_old"]
        same_folder = posixpath.dirname(pair["path"]) == posixpath.dirname(pair["path_old"])
        is_likely = not is_weak or is_rotated(pair["path"]) or (same_folder and not pair["farm_row_old"])
        if is_likely and (not labels or not old_labels or labels == old_labels):
            older[pair["path"]].append(
                (pair["row"], pair["log_id_old"], pair["unpacked_size_old"], pair["content_hash_old"])
            )
    taken = set()
    for path, content in files.contents(new.filter(pl.col("path").is_in(list(older)))):
        for row, log_id, size, content_hash in older[path]:
            if log_id not in taken and fingerprint.content_hash(memoryview(content)[:size]) == content_hash:
                found[row] = log_id
                taken.add(log_id)
                break
    return found


def _alike_at_the_start(lake: Tables, archive: str, files: FileChecks, new: pl.DataFrame) -> pl.DataFrame:
    """Pairs of a new row and a lost log, whose columns end in _old."""
    earlier = pl.col("ingest_id") < new["ingest_id"].max()
    logs = lake.scan("logs").filter(earlier, pl.col("build_id").is_null(), archive=archive, status="ingested")
    starts = pl.concat(new.with_columns(start=pl.col("head_hashes").bin.head(n)) for n in fingerprint.HEAD_HASH_SIZES)
    starts = starts.unique(["row", "start"])
    old = logs.filter(pl.col("head_hashes").is_in(starts["start"].implode()), pl.col("unpacked_size") > 0).collect()
    # After an upgrade, `new` holds the old rows themselves. Only a later file shows that a log has merely moved.
    seen_again = new.group_by("content_hash").agg(seen_again=pl.max("ingest_id"))
    moved = old.join(seen_again, on="content_hash").filter(pl.col("seen_again") > pl.col("ingest_id"))
    old = old.join(moved, on="log_id", how="anti")
    old = old.remove(files.are_as_seen(old))
    old = old.remove(files.hold_their_logs(old)).with_columns(start="head_hashes")
    return starts.join(old, on="start", suffix="_old").filter(
        pl.col("unpacked_size") > pl.col("unpacked_size_old"),
        pl.col("ingest_id") > pl.col("ingest_id_old"),
        pl.col("path") != pl.col("path_old"),
        pl.col("farm_row").is_null() | pl.col("farm_row_old").is_null(),
    )
