"""A log's keys: what its rows in builds get from the lake, and not from its text."""

from collections.abc import Callable
from typing import Any

import polars as pl

from pipeline.farm.merge import with_farm_rows
from pipeline.identity.labels import Labels, PathPattern, from_json
from pipeline.identity.seen import A_STEP
from pipeline.lake.tables import Tables, among
from pipeline.lake.writer import Writer
from pipeline.schema import polars_schema

_TYPES = polars_schema("builds") | polars_schema("logs")
LOG_KEYS = pl.Schema(
    {
        name: _TYPES[name]
        for name in ("log_id", "build_id", "path", "month", "labels", "verdict", "farm_row", "mtime_ns")
    }
)
FILE_DATE = pl.col("mtime_ns").cast(pl.Datetime("ns")).dt.date()


def stored_keys(lake: Tables, logs: pl.DataFrame) -> pl.DataFrame:
    """With archive and ingest_id, for the logs that these rows name by log_id and month."""
    files = lake.scan("logs", set(logs["month"].unique())).filter(among("log_id", logs["log_id"])).collect()
    files = files.remove(reason=A_STEP).sort(pl.col("status") != "ingested", -pl.col("ingest_id"), "path")
    keys = files.with_columns(pl.col("build_id", "farm_row").first(ignore_nulls=True).over("log_id"))
    keys = keys.filter(status="ingested")
    patterns = {archive: PathPattern(text) for archive, text in lake.manifest.path_patterns.items()}
    from_paths: dict[int, Labels] = {}
    # As in identity: the labels of the plainest path that has any.
    with_pattern = files.filter(pl.col("archive").is_in(list(patterns)))
    plainest_first = with_pattern.sort(pl.col("bundle").is_not_null(), pl.col("path").str.len_chars(), "path")
    for log_id, archive, path in plainest_first.select("log_id", "archive", "path").iter_rows():
        from_paths[log_id] = from_paths.get(log_id) or patterns[archive].labels(path)
    labels = _labels(keys, "log_id", lambda log_id: from_paths.get(log_id, {}), bool(from_paths))
    return keys.with_columns(labels).select(*LOG_KEYS, "archive", "ingest_id")


def labels_of(rows: pl.DataFrame, pattern: PathPattern) -> pl.Expr:
    """The column `labels`, for rows with a path and given_labels."""
    return _labels(rows, "path", pattern.labels, bool(pattern))


def _labels(rows: pl.DataFrame, key: str, from_path: Callable[[Any], Labels], any_from_path: bool) -> pl.Expr:
    if not any_from_path and rows["given_labels"].null_count() == rows.height:
        return pl.lit(None, LOG_KEYS["labels"]).alias("labels")
    given = {text: from_json(text) for text in rows["given_labels"].unique()}
    return pl.lit(as_map([from_path(each) | given[text] for each, text in rows[key, "given_labels"].rows()]))


def as_map(labels: list[Labels]) -> pl.Series:
    """NULL for none. From flat lists, since Polars is far slower to convert dicts."""
    entries = [(row, key, value) for row, each in enumerate(labels) for key, value in sorted(each.items())]
    flat = pl.DataFrame(entries, {"row": pl.Int64, "key": pl.String, "value": pl.String}, orient="row")
    by_row = flat.group_by("row").agg(labels=pl.struct("key", "value"))
    rows = pl.select(row=pl.int_range(len(labels))).join(by_row, on="row", how="left", maintain_order="left")
    return rows["labels"].cast(LOG_KEYS["labels"])


def with_keys(lake: Tables, builds: pl.DataFrame, keys: pl.DataFrame, on: str) -> pl.DataFrame:
    """The rows of builds that `keys` names, in their order, with those keys and all that the farm says."""
    builds = builds.drop(set(keys.columns) - {on}, strict=False).join(keys, on=on, maintain_order="left")
    file_date = pl.coalesce(*(name for name in ("own_date", "file_date") if name in builds), FILE_DATE)
    return with_farm_rows(lake, builds.with_columns(file_date=file_date))


def merge_again(lake: Writer, archive: str, may_change: Callable[[pl.Series], bool] = lambda _: True) -> dict[str, int]:
    """After a change to the archive's table or settings. Reads no log, and counts the changed `builds` and `labels`.

    `may_change` is asked for each file, with its build ids.
    """
    changed = {"builds": 0, "labels": 0}
    for file in lake.files("builds"):
        builds = lake.scan_files("builds", [file])
        ids = builds.filter(archive=archive).select("build_id").collect().to_series()
        if ids.is_empty() or not may_change(ids.drop_nulls()):
            continue
        ours, others = builds.filter(archive=archive).collect(), builds.remove(archive=archive)
        after = with_keys(lake, ours, stored_keys(lake, ours).drop("ingest_id"), "log_id")
        # Filling in a column that an older lake left empty is no change to the build.
        differs = pl.DataFrame(ours[name].ne_missing(after[name]) for name in ours.columns)
        if count := int(differs.drop("log_platform", "file_date").select(pl.any_horizontal(pl.all()).sum()).item()):
            lake.replace("builds", [file], pl.concat([others, after.lazy()]), file.rows)
            changed["builds"] += count
            changed["labels"] += int(differs["labels"].sum())
    return changed
