"""Batches wait here until there are enough to be worth a file, and then become rows of the lake's tables."""

import time

import polars as pl

from pipeline.farm.merge import keeping_what_the_log_said
from pipeline.ingest.log_keys import with_keys
from pipeline.ingest.reading import BatchRows
from pipeline.ingest.tasks import BATCH_FILES
from pipeline.lake.tables import Tables

DETAIL_TABLES = ("builds", "events", "requirements")
# Events in files take next to no memory, and do not count.
_MOST_FILES, _MOST_EVENTS, _MOST_SECONDS = 2 * BATCH_FILES, 1_000_000, 20


class PendingRows:
    def __init__(self) -> None:
        self._batches: list[BatchRows] = []
        self._since = time.monotonic()

    def add(self, batch: BatchRows) -> None:
        self._batches.append(batch)

    @property
    def is_due(self) -> bool:
        return (
            sum(batch.logs.height for batch in self._batches) >= _MOST_FILES
            or sum(batch.events.height for batch in self._batches) >= _MOST_EVENTS
            or time.monotonic() - self._since >= _MOST_SECONDS
        )

    def take(self) -> BatchRows | None:
        """The rows of all as one batch."""
        batches, self._batches, self._since = self._batches, [], time.monotonic()
        if not batches:
            return None
        parts: dict[str, list[pl.DataFrame]] = {table: [] for table in DETAIL_TABLES}
        event_files, offset = [], 0
        for batch in batches:
            renumbered = pl.col("log") + offset
            for table, frames in parts.items():
                frames.append(getattr(batch, table).with_columns(renumbered))
            event_files += [
                event_file._replace(logs=event_file.logs.with_columns(renumbered)) for event_file in batch.event_files
            ]
            offset += batch.logs.height
        logs = pl.concat([batch.logs for batch in batches], rechunk=True)
        details = {table: pl.concat(frames) for table, frames in parts.items()}
        return BatchRows(logs, details["builds"], details["events"], details["requirements"], event_files, bundles=[])


def table_rows(lake: Tables, batch: BatchRows, log_keys: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The rows of the logs that `log_keys` names by `log`, with its other columns and the farm's facts."""
    wanted = log_keys.select("log", "log_id", "month")
    rows = {table: getattr(batch, table).join(wanted, on="log", maintain_order="left") for table in DETAIL_TABLES[1:]}
    return rows | {"builds": with_keys(lake, keeping_what_the_log_said(batch.builds), log_keys, "log")}
