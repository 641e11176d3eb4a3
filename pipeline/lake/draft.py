"""A draft of the next snapshot. A change writes new files, and never touches one that exists."""

import secrets
from collections.abc import Collection
from pathlib import Path

import polars as pl

from pipeline.lake.damage import checksum
from pipeline.lake.manifest import DataFile, Manifest
from pipeline.lake.parquet import LIMITS, encode
from pipeline.lake.tables import Tables, conform, empty
from pipeline.schema import TABLES, UNDATED


class Draft(Tables):
    def __init__(self, manifest: Manifest, snapshot: Path | None, staging: Path) -> None:
        super().__init__(manifest, snapshot)
        self._staging = staging

    def append(self, table: str, rows: pl.DataFrame) -> None:
        for (month,), part in conform(table, rows).partition_by("month", as_dict=True).items():
            self.append_encoded(table, month, encode(table, part.lazy()), part.height)

    def append_encoded(self, table: str, month: str, parquet: bytes, count: int) -> None:
        """`parquet` is a file of `count` rows of one month."""
        path = self._staging / f"{self.manifest.ingest_id:06d}-{secrets.token_hex(6)}.parquet"
        path.write_bytes(parquet)
        self.manifest.tables[table].append(DataFile(month, path.name, count, checksum(parquet)))
        self.locations[path.name] = path
        self._checked.add(path.name)

    def remove(self, table: str, unwanted: pl.Expr, months: Collection[str] | None = None) -> None:
        for file in self.files(table, months):
            rows = self.scan_files(table, [file])
            if count := rows.filter(unwanted).select(pl.len()).collect().item():
                self.replace(table, [file], rows.remove(unwanted), file.rows - count)

    def replace(self, table: str, files: list[DataFile], rows: pl.LazyFrame, count: int) -> None:
        """Put `count` rows in place of files of one month."""
        self.check(files)
        if count:
            self.append_encoded(table, files[0].month, encode(table, rows), count)
        self.drop_files(table, files)

    def drop_files(self, table: str, files: list[DataFile]) -> None:
        for file in files:
            self.manifest.tables[table].remove(file)
            if (path := self.locations.pop(file.name)).parent == self._staging:
                path.unlink()

    def merge_small_files(self, slack: int = 4) -> None:
        """Where a month has more than `slack` times its limit of small files, merge all but the largest.

        During a run some slack saves merging the same rows again and again.
        """
        for table in TABLES:
            for month in self.months(table):
                small = [file for file in self.files(table, [month]) if file.rows < LIMITS[table].full_file_rows]
                if len(small) > slack * LIMITS[table].small_files_a_month:
                    small.remove(max(small, key=lambda file: file.rows))
                    self.replace(table, small, self.scan_files(table, small), sum(file.rows for file in small))

    def keep_one_file_for_each_empty_table(self) -> None:
        """So that any reader finds its columns."""
        for table, files in self.manifest.tables.items():
            if not files:
                self.append_encoded(table, UNDATED, encode(table, empty(table).lazy()), 0)
            elif len(files) > 1:
                self.drop_files(table, [file for file in files if not file.rows])
