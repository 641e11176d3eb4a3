"""Reads the Parquet files of a snapshot, or of one in the making, with Polars."""

from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

import polars as pl

from pipeline.lake.damage import require_intact
from pipeline.lake.manifest import DataFile, Manifest
from pipeline.schema import polars_schema


class Tables:
    def __init__(self, manifest: Manifest, snapshot: Path | None) -> None:
        self.manifest = manifest
        self.locations: dict[str, Path] = {}
        self._checked: set[str] = set()
        if snapshot is not None:
            self.locate_in(snapshot)

    def locate_in(self, snapshot: Path) -> None:
        tables = self.manifest.tables
        self.locations = {file.name: file.under(snapshot, table) for table in tables for file in tables[table]}

    def files(self, table: str, months: Collection[str] | None = None) -> list[DataFile]:
        """Those with rows."""
        return [file for file in self.manifest.tables[table] if file.rows and (months is None or file.month in months)]

    def months(self, table: str) -> list[str]:
        return sorted({file.month for file in self.files(table)})

    def scan(self, table: str, months: Collection[str] | None = None) -> pl.LazyFrame:
        return self.scan_files(table, self.files(table, months))

    def count(self, table: str, condition: pl.Expr) -> int:
        return int(self.scan(table).filter(condition).select(pl.len()).collect().item())

    def scan_each(self, table: str) -> Iterator[pl.LazyFrame]:
        """File by file, for work whose memory must not grow with the lake."""
        return (self.scan_files(table, [file]) for file in self.files(table))

    def scan_files(self, table: str, files: list[DataFile]) -> pl.LazyFrame:
        if not files:
            return empty(table).lazy()
        self.check(files)
        paths = [self.locations[file.name] for file in files]
        # An older format lacks the later columns.
        return pl.scan_parquet(
            paths, schema=polars_schema(table), missing_columns="insert", glob=False, hive_partitioning=False
        )

    def check(self, files: list[DataFile]) -> None:
        """Rows read from a damaged file would be written to a new one, whose checksum would then vouch for them."""
        for file in files:
            if file.name not in self._checked:
                require_intact(self.locations[file.name], file.checksum)
                self._checked.add(file.name)


def among(column: str, values: pl.Series) -> pl.Expr:
    """As is_in, with bounds that let a scan skip files by their statistics."""
    values = values.drop_nulls()
    if values.is_empty():
        return pl.lit(False)
    low, high = pl.lit(values.min(), values.dtype), pl.lit(values.max(), values.dtype)
    return pl.col(column).is_between(low, high) & pl.col(column).is_in(values.implode())


@cache
def empty(table: str) -> pl.DataFrame:
    return pl.DataFrame(schema=polars_schema(table))


def conform(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Exactly the table's columns, in its order and types; those that `rows` lacks are NULL."""
    present = set(rows.columns)
    return rows.select(
        (pl.col(name) if name in present else pl.repeat(None, pl.len())).cast(dtype).alias(name)
        for name, dtype in polars_schema(table).items()
    )


def beside(rows: pl.DataFrame, stored: pl.DataFrame, on: str | list[str]) -> pl.DataFrame:
    """A left join, in order. Polars 2.2 panics if the right side has a Map column in several chunks."""
    return rows.join(stored.rechunk(), on=on, how="left", maintain_order="left")


def is_in_sorted(values: pl.Series, ascending: pl.Series) -> pl.Series:
    """As is_in, which would hash all of a long `ascending` again for each call."""
    if ascending.is_empty():
        return pl.repeat(False, len(values), eager=True)
    return ascending.gather(ascending.search_sorted(values).clip(0, len(ascending) - 1)) == values
