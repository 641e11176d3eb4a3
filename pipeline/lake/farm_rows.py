"""Finds the farm's row for a log."""

import polars as pl

from pipeline.lake.tables import Tables, among, beside, conform
from pipeline.schema import polars_schema

LABEL_ENTRIES = pl.List(pl.Struct({"key": pl.String, "value": pl.String}))
_ROW = {name: dtype for name, dtype in polars_schema("farm_builds").items() if name not in ("archive", "month")}
_ROW |= {"built_at": pl.Int64(), "labels": LABEL_ENTRIES}
# For logs.farm_row. A log keeps the row that named it, since a path can be used again, and its row with it.
AS_JSON = pl.struct(pl.col(name).cast(dtype) for name, dtype in _ROW.items()).struct.json_encode()

# A farm stores its row when the build is over. A day with no time is the build's own.
_ENDED = pl.col("built_at")
_TOOK = pl.when(_ENDED.dt.truncate("1d") != _ENDED).then("duration").fill_null(0)
FARM_DATE = (_ENDED - pl.duration(seconds=_TOOK)).dt.date()


def farm_rows_of(lake: Tables, logs: pl.DataFrame) -> pl.DataFrame:
    """Row for row, by their `farm_row`, or else their `archive` and `build_id`; all null where there is none."""
    key = ["archive", "build_id"]
    by_id = lake.scan("farm_builds").filter(among("build_id", logs["build_id"])).collect()
    rows = beside(logs.select(key), by_id, key).select(*_ROW)
    if logs["farm_row"].null_count() < logs.height:
        by_path = conform("farm_builds", logs["farm_row"].str.json_decode(pl.Struct(_ROW)).struct.unnest())
        rows = by_path.select(pl.when(pl.col("path").is_not_null()).then(name).otherwise(rows[name]) for name in _ROW)
    return rows.with_columns(date=FARM_DATE)
