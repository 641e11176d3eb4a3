"""The next snapshot in the making. A change writes new files, and never touches one that exists."""

import secrets
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import polars as pl

from pipeline.frames import conform, empty
from pipeline.lake.manifest import DataFile, Manifest, checksum
from pipeline.lake.tables import Tables
from pipeline.schema import TABLES, UNDATED

# A file with this many rows is merged no further, which bounds the cost of changing one row.
_FULL_ROWS = defaultdict(lambda: 250_000, events=2_000_000, requirements=2_000_000)
_ROW_GROUP_ROWS = defaultdict(lambda: 50_000, events=200_000, requirements=200_000)


class Draft(Tables):
    def __init__(self, manifest: Manifest, snapshot: Path | None, staging: Path) -> None:
        super().__init__(manifest, snapshot)
        self._staging = staging

    def append(self, table: str, rows: pl.DataFrame) -> None:
        for (month,), part in conform(table, rows).partition_by("month", as_dict=True).items():
            self._write(table, month, part.lazy(), part.height)

    def remove(self, table: str, unwanted: pl.Expr, months: Collection[str] | None = None) -> None:
        for file in self.files(table, months):
            rows = self.scan_files(table, [file])
            if count := rows.filter(unwanted).select(pl.len()).collect().item():
                self.replace(table, [file], rows.remove(unwanted), file.rows - count)

    def replace(self, table: str, files: list[DataFile], rows: pl.LazyFrame, count: int) -> None:
        """Put `count` rows in place of files of one month."""
        if count:
            self._write(table, files[0].month, rows, count)
        for file in files:
            self.manifest.tables[table].remove(file)
            if (path := self.locations.pop(file.name)).parent == self._staging:
                path.unlink()

    def compact(self, most_files: int) -> None:
        """Where a month has more than `most_files` that are not full, merge all but the largest."""
        for table in TABLES:
            for month in self.months(table):
                small = [file for file in self.files(table, [month]) if file.rows < _FULL_ROWS[table]]
                if len(small) > most_files:
                    small.remove(max(small, key=lambda file: file.rows))
                    self.replace(table, small, self.scan_files(table, small), sum(file.rows for file in small))

    def stand_in_for_empty_tables(self) -> None:
        """An empty table is one file with its schema, so that any reader can open it."""
        for table, files in self.manifest.tables.items():
            if not files:
                self._write(table, UNDATED, empty(table).lazy(), 0)
            elif len(files) > 1:
                self.replace(table, [file for file in files if not file.rows], empty(table).lazy(), 0)

    def _write(self, table: str, month: str, rows: pl.LazyFrame, count: int) -> None:
        path = self._staging / f"{self.manifest.ingest_id:06d}-{secrets.token_hex(6)}.parquet"
        rows.sink_parquet(path, compression="zstd", row_group_size=_ROW_GROUP_ROWS[table])
        self.manifest.tables[table].append(DataFile(month, path.name, count, checksum(path)))
        self.locations[path.name] = path
