"""Moves the stored rows when a log gets another file, id, labels or verdict."""

import polars as pl

from pipeline.identity.labels import PathPattern
from pipeline.identity.seen import A_STEP
from pipeline.ingest.known_logs import LakeChanges, find_changes
from pipeline.ingest.log_keys import FILE_DATE, with_keys
from pipeline.ingest.pending import DETAIL_TABLES
from pipeline.ingest.rotation import grown_from
from pipeline.lake.file_checks import FileChecks
from pipeline.lake.tables import among, empty
from pipeline.lake.writer import Writer

_RECHECKED_AT_ONCE = 16_000


class LogMover:
    def __init__(self, lake: Writer, archive: str, pattern: PathPattern, files: FileChecks) -> None:
        self._lake, self._archive, self._pattern, self._files = lake, archive, pattern, files

    def recheck(self, logs: pl.DataFrame) -> None:
        """Decide again which log these stored rows hold, because their files, labels or `farm_row` have changed."""
        for rows in logs.iter_slices(_RECHECKED_AT_ONCE):
            self.rearrange(self.changes(empty("logs").with_row_index("log"), rows))

    def with_origins(self, logs: pl.DataFrame) -> pl.DataFrame:
        return logs.with_columns(grown_from(self._lake, self._archive, self._pattern, self._files, logs))

    def changes(self, fresh: pl.DataFrame, to_recheck: pl.DataFrame) -> LakeChanges:
        no_origin = pl.lit(None, pl.Int64).alias("grown_from")
        both = (rows if "grown_from" in rows else rows.with_columns(no_origin) for rows in (fresh, to_recheck))
        return find_changes(self._lake, self._archive, self._pattern, self._files, *both)

    def rearrange(self, changes: LakeChanges) -> None:
        lake, outdated, moved, dropped = self._lake, changes.outdated, changes.moved, changes.dropped
        at_those_paths = (pl.col("archive") == self._archive) & among("path", outdated["path"])
        lake.remove("logs", at_those_paths, set(outdated["month"]))
        # The files of a job's steps go with its log, and are read again.
        steps = among("log_id", dropped["log_id"]) & (pl.col("reason") == A_STEP).fill_null(False)
        lake.remove("logs", steps, set(dropped["month"]))
        lake.append("logs", changes.logs.remove(steps))
        if moved.is_empty() and dropped.is_empty():
            return
        for table in DETAIL_TABLES:
            # Only builds has more keys than the id.
            changed = moved if table == "builds" else moved.filter(pl.col("stored_id") != pl.col("log_id"))
            leaving = pl.concat([dropped, changed.select("log_id", "month")])
            rows = lake.scan(table, set(changed["month"])).filter(among("log_id", changed["stored_id"])).collect()
            rows = rows.rename({"log_id": "stored_id"})
            if table == "builds":
                # A log that is parted from another has a file, and a day, of its own.
                is_parted = pl.col("stored_id") != pl.col("log_id")
                rows = with_keys(
                    lake, rows, changed.with_columns(own_date=pl.when(is_parted).then(FILE_DATE)), "stored_id"
                )
            else:
                rows = rows.join(changed.select("stored_id", "log_id"), on="stored_id", maintain_order="left")
            lake.remove(table, among("log_id", leaving["log_id"]), set(leaving["month"]))
            lake.append(table, rows)
