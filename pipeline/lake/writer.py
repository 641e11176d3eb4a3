"""The one run that may change a lake: its lock, its commits and its row in `ingests`."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from pipeline.errors import PiplakeError
from pipeline.lake import layout, old_formats, publish
from pipeline.lake.damage import cause_and_cure
from pipeline.lake.draft import Draft
from pipeline.lake.duckdb_file import refresh_duckdb_file
from pipeline.lake.lock import writer_lock
from pipeline.lake.manifest import Manifest, read_manifest
from pipeline.lake.migration import migrate
from pipeline.lake.reader import open_snapshot
from pipeline.schema import FORMAT_VERSION
from pipeline.terminal import printable

_COUNTS = ("files", "set_aside", "builds", "farm_rows", "unpacked_bytes")
# A checkpoint links every file of the lake, so its cost sets how often one is taken.
_WORK_PER_CHECKPOINT = 40


class Writer(Draft):
    def __init__(self, lake: Path, manifest: Manifest, snapshot: Path | None, refresh_views: bool = True) -> None:
        super().__init__(manifest, snapshot, lake / layout.STAGING)
        self.lake = lake
        self.counts: Counter[str] = Counter()
        self._snapshot = snapshot
        self._next_checkpoint = 0.0
        self._views_are_due = refresh_views
        self._keeps_previous = True

    def begin(self, command: str, archive: str | None = None) -> None:
        """Start the run's row of `ingests`."""
        self.manifest.ingest_id += 1
        self.ingest_id = self.manifest.ingest_id
        self._started_at = _now()
        self._ingest = {"ingest_id": self.ingest_id, "command": command, "archive": archive}

    def checkpoint(self) -> None:
        """Commit the work so far, if one is due, so that a run that is stopped resumes from here."""
        self._refresh_views()
        self.merge_small_files()
        if (start := time.monotonic()) >= self._next_checkpoint:
            self._record(finished_at=None)
            self.publish()
            self._next_checkpoint = start + (time.monotonic() - start) * _WORK_PER_CHECKPOINT

    def commit(self) -> None:
        self._refresh_views()
        self._record(finished_at=_now())
        self.merge_small_files(slack=1)
        self.publish()

    def publish(self) -> None:
        """Make the draft the current snapshot."""
        self.keep_one_file_for_each_empty_table()
        previous, self._snapshot = self._snapshot, publish.publish(self.lake, self.manifest, self.locations)
        self.locate_in(self._snapshot)
        publish.delete_old_snapshots(self.lake, keep=[previous if self._keeps_previous else None, self._snapshot])
        self._keeps_previous = True
        publish.empty_staging(self.lake)

    def upgrade(self) -> None:
        """Bring the draft to the newest format, if it is not."""
        if (stored := self.manifest.format) < FORMAT_VERSION:
            note = f"Upgrading {self.lake} from lake format {stored} to {FORMAT_VERSION}. This happens once."
            print(printable(note), file=sys.stderr)
            migrate(self)
            self._keeps_previous = not old_formats.holds_credentials(stored)

    def _refresh_views(self) -> None:
        """With the first commit and not before, when workers would stand idle meanwhile."""
        if self._views_are_due:
            refresh_duckdb_file(self.lake)
            self._views_are_due = False

    def _record(self, finished_at: datetime | None) -> None:
        month = f"{self._started_at:%Y-%m}"
        row = {**self._ingest, "started_at": self._started_at, "finished_at": finished_at, "month": month}
        self.remove("ingests", pl.col("ingest_id") == self.ingest_id, [month])
        self.append("ingests", pl.DataFrame([row | {name: self.counts[name] for name in _COUNTS}]))


@contextmanager
def open_writer(lake: Path, command: str, archive: str | None = None) -> Iterator[Writer]:
    """Creates or upgrades the lake if need be. What is not committed when the block ends is dropped."""
    lake = layout.lake_path(lake)
    layout.require_lake_or_empty(lake)
    if layout.current_snapshot(lake):
        open_snapshot(lake)  # refuses a newer format, or a file that is missing or cut, before a byte is written
    with locked(lake, command):
        publish.restore_links(lake)
        snapshot = layout.current_snapshot(lake)
        writer = Writer(lake, read_manifest(snapshot) if snapshot else Manifest(), snapshot)
        if snapshot is None:
            writer.publish()
        elif writer.manifest.format < FORMAT_VERSION:
            # First, because views that name the old format's columns work on both sides of the commit.
            refresh_duckdb_file(lake, writer.manifest.format)
            writer.upgrade()
            writer.publish()
            refresh_duckdb_file(lake)
        writer.begin(command, archive)
        yield writer


@contextmanager
def locked(lake: Path, command: str) -> Iterator[None]:
    """Holds the lock, gives an empty staging folder, and explains what the operating system refuses."""
    try:
        lake.mkdir(parents=True, exist_ok=True)
        with writer_lock(lake, command):
            try:
                publish.empty_staging(lake)
                yield
            finally:
                publish.remove_staging(lake)
    except OSError as error:
        cause, cure = cause_and_cure(error, lake)
        raise PiplakeError(
            f"piplake {command} stopped: {cause}\nThe last snapshot of {lake} is whole. {cure}"
        ) from error


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
