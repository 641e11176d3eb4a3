"""How every file of a lake is encoded."""

from collections import defaultdict
from pathlib import Path
from typing import IO

import polars as pl

_ROW_GROUP_ROWS = defaultdict(lambda: 50_000, events=200_000, requirements=200_000)


def write_parquet(table: str, rows: pl.LazyFrame, target: Path | IO[bytes]) -> None:
    rows.sink_parquet(target, compression="zstd", row_group_size=_ROW_GROUP_ROWS[table])
