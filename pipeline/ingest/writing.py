"""Puts batches into the next snapshot with each log exactly once."""

import time
from functools import cache

import polars as pl

from pipeline.extract.reader_id import READER_ID
from pipeline.identity.labels import PathPattern, as_json
from pipeline.ingest import forgotten
from pipeline.ingest.call import Call
from pipeline.ingest.event_files import store_events
from pipeline.ingest.known_logs import LakeChanges
from pipeline.ingest.moving import LogMover
from pipeline.ingest.pending import PendingRows, table_rows
from pipeline.ingest.reading import BatchRows
from pipeline.ingest.summary import IngestSummary
from pipeline.lake.moved_signatures import AcknowledgementMover
from pipeline.lake.tables import empty
from pipeline.lake.writer import Writer
from pipeline.sources.listing import ancestors

# A file that is unreadable and younger than this may still be being written.
_OVERDUE_NS = 3600 * 10**9


class BatchWriter:
    def __init__(self, lake: Writer, call: Call, pattern: PathPattern, mover: LogMover, sources: set[str]) -> None:
        self.summary = IngestSummary(lake.ingest_id)
        self._lake, self._archive, self._pattern, self._mover = lake, call.archive, pattern, mover
        self._given_labels, self._restore, self._sources = as_json(call.labels), call.restore, sources
        self._pending = PendingRows()
        self._acknowledgements = AcknowledgementMover(lake)

    def add(self, batch: BatchRows) -> None:
        self._pending.add(batch)
        if batch.progress:
            # Safe to note now: no commit comes before the next flush.
            path, progress = batch.progress
            self._lake.manifest.bundles.setdefault(self._archive, {})[path] = progress._replace(reader=READER_ID)

    def commit_if_due(self) -> None:
        if self._pending.is_due:
            self.commit()

    def commit(self) -> None:
        if self._flush():
            self._lake.checkpoint()

    def finish(self) -> None:
        self._flush()
        self._acknowledgements.drop_unused()

    def _flush(self) -> bool:
        if not (batch := self._pending.take()):
            return False
        lake = self._lake
        read = (
            with_sources(batch.logs, self._sources)
            .with_row_index("log")
            .with_columns(
                ingest_id=pl.lit(lake.ingest_id, pl.Int64),
                given_labels=pl.lit(self._given_labels, pl.String),
            )
        )
        fresh = forgotten.without_forgotten(lake, self._archive, self._pattern, read, self._restore)
        self.summary.forgotten += read.height - fresh.height
        changes = self._mover.changes(self._mover.with_origins(fresh), empty("logs"))
        replaced = self._acknowledgements.builds_of(changes.dropped)
        self._mover.rearrange(changes)

        log_keys = changes.new.with_columns(archive=pl.lit(self._archive), ingest_id=lake.ingest_id)
        details = table_rows(lake, batch, log_keys)
        for table, rows in details.items():
            lake.append(table, rows)
        store_events(lake, batch.event_files, log_keys)
        # A log that has grown has a new id, and is known by its name.
        self._acknowledgements.follow(replaced, details["builds"], pl.coalesce(pl.col("build_id").cast(str), "path"))
        self._count(changes, details["builds"])
        return True

    def _count(self, changes: LakeChanges, builds: pl.DataFrame) -> None:
        summary, status = self.summary, pl.col("status")
        read = changes.logs.filter("fresh")
        for counts, column in ((summary.files, read["status"]), (summary.builds, builds["outcome"])):
            for value, count in column.value_counts().iter_rows():
                counts[value] += count
        summary.unchanged += changes.unchanged
        summary.unpacked_bytes += int(read["unpacked_size"].sum())
        summary.same_name_other_content += changes.sharing_a_name
        if self._pattern:
            summary.unmatched += sum(not self._pattern.labels(path) for path in changes.new["path"])
        is_old = pl.col("mtime_ns").fill_null(0) < time.time_ns() - _OVERDUE_NS
        summary.overdue += read.filter((status == "too_large") | ((status == "unreadable") & is_old)).height
        self._lake.counts["files"] = sum(summary.files.values())
        self._lake.counts["set_aside"] = summary.set_aside
        self._lake.counts["builds"] = sum(summary.builds.values())
        self._lake.counts["unpacked_bytes"] = summary.unpacked_bytes


def with_sources(logs: pl.DataFrame, sources: set[str]) -> pl.DataFrame:
    """Gives each row that has no build id the outermost of the sources that holds its file."""

    @cache
    def holder(folder: str) -> str | None:
        return next((each for each in reversed(ancestors(folder)) if each in sources), None)

    paths = logs.filter(pl.col("build_id").is_null())["path"]
    found = {path: holder(path.rpartition("/")[0]) or path for path in paths}
    return logs.with_columns(source=pl.col("path").replace_strict(found, default=None, return_dtype=pl.String))
