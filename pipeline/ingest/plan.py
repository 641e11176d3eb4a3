"""Turns listings into tasks for the files that are new or changed."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from pipeline.extract.reader_id import READER_ID
from pipeline.farm.paths import NamedFiles
from pipeline.ingest.reading import BatchRows, Settings
from pipeline.ingest.tasks import BATCH_FILES, ListFolders, ReadBundle, ReadFiles
from pipeline.lake.tables import Tables, is_in_sorted
from pipeline.schema import UNDATED
from pipeline.sources.entries import File, Folder
from pipeline.sources.listing import Listing, Roots, as_frame
from pipeline.workers.pool import Pool

# Reading comes before listing, or the listing of a whole archive would wait in memory.
_BUNDLES_FIRST, _FILES_NEXT, _LISTING_LAST = range(3)
_BATCH_STORED_BYTES = 192 << 20
_FEWEST_FILES_TO_SHARE = 100
# Of listing with nothing being read. Then the files found so far are read, however few.
_PATIENCE_S = 2
# Never stored, so Polars' own hash will do.
_STAMP = pl.struct("path", "size", "mtime_ns").hash()
BY_OLDER_READER = pl.col("reader").ne_missing(READER_ID)


class Planner:
    def __init__(self, roots: Roots, lake: Tables, settings: Settings, pool: Pool) -> None:
        self.unchanged = 0
        self.forgotten = 0
        self._roots, self._settings, self._pool = roots, settings, pool
        self._bundles = dict(lake.manifest.bundles.get(settings.archive, {}))
        self._listings_awaited = self._to_read = 0
        self._found_a_bundle = False
        self._waiting = as_frame([])
        self._wait_until = 0.0  # the first files found do not wait
        self._list(roots.folders)
        self._named = NamedFiles(lake, settings.archive)
        self._known = self._known_stamps(lake)
        self._forgotten = _sorted_stamps(rows.filter(archive=settings.archive) for rows in lake.scan_each("forgotten"))
        self._read(as_frame(roots.files))

    @property
    def is_listing(self) -> bool:
        return self._listings_awaited > 0

    @property
    def total(self) -> int | None:
        """The files to read. Nobody knows how many a bundle holds."""
        return None if self.is_listing or self._found_a_bundle else self._to_read

    def add_listing(self, listing: Listing) -> None:
        self._listings_awaited -= 1
        found = [self._roots.follow(folder) if folder.linked else folder for folder in listing.folders]
        self._list([folder for folder in found if isinstance(folder, Folder)])
        self._read(pl.concat([listing.files, as_frame([loop for loop in found if isinstance(loop, File)])]))

    def add_batch(self, batch: BatchRows) -> None:
        self._wait_until = time.monotonic() + _PATIENCE_S
        for bundle in batch.bundles:
            self._read_bundle(bundle)

    def _read_bundle(self, bundle: File) -> None:
        self._found_a_bundle = True
        progress = self._bundles.get(bundle.path)
        same = (bundle.size, bundle.mtime_ns, self._settings.limit, READER_ID)
        resumes = progress and (progress.size, progress.mtime_ns, progress.limit, progress.reader) == same
        settings = replace(self._settings, farm_rows=self._named.rows_in(bundle.path))
        submit_bundle(self._pool, bundle, settings, progress.members if progress and resumes else 0)

    def _known_stamps(self, lake: Tables) -> pl.Series:
        """Of the files that need not be read again. One that may be readable by now is not among them."""
        archive, limit = self._settings.archive, self._settings.limit
        finished = {path: each for path, each in self._bundles.items() if each.finished and each.limit == limit}
        if older := {path for path, progress in finished.items() if progress.reader != READER_ID}:
            set_aside = lake.scan("logs", [UNDATED]).filter(pl.col("log_id").is_null(), archive=archive)
            with_set_aside = set(set_aside.select("bundle").unique().collect()["bundle"])
            for path in older & with_set_aside:
                del finished[path]
        bundles = as_frame([File(path, progress.size, progress.mtime_ns) for path, progress in finished.items()])
        done = pl.col("log_id").is_not_null() | ((pl.col("status") == "not_a_log") & ~BY_OLDER_READER)
        files = (logs.filter(done, pl.col("bundle").is_null(), archive=archive) for logs in lake.scan_each("logs"))
        return _sorted_stamps([bundles.lazy(), *files])

    def _list(self, folders: list[Folder]) -> None:
        share = -(-len(folders) // self._pool.width)
        for start in range(0, len(folders), share or 1):
            self._listings_awaited += 1
            task = ListFolders(folders[start : start + share], self._roots.real)
            self._pool.submit(task, (_LISTING_LAST, folders[start].path))

    def _read(self, listed: pl.DataFrame) -> None:
        unknown = _without(listed, self._known)
        files = _without(unknown, self._forgotten)
        self.unchanged += listed.height - unknown.height
        self.forgotten += unknown.height - files.height
        self._to_read += files.height
        self._waiting = pl.concat([self._waiting, files])
        # Each batch has a fixed cost, so files wait until there is a full one for every worker, if that is soon.
        # The task that has just given its listing still counts as unfinished.
        may_wait = self.is_listing and self._pool.unfinished > self._pool.width and time.monotonic() < self._wait_until
        left_over = self._waiting.height % (BATCH_FILES * self._pool.width) if may_wait else 0
        if ready := self._waiting.height - left_over:
            files = self._waiting.head(ready)
            submit_files(self._pool, files, replace(self._settings, farm_rows=self._named.rows_of(files["path"])))
            self._waiting = self._waiting.tail(left_over)
            self._wait_until = time.monotonic() + _PATIENCE_S


def submit_bundle(pool: Pool, bundle: File, settings: Settings, done: int = 0) -> None:
    pool.submit(ReadBundle(settings=settings, bundle=bundle, done=done), (_BUNDLES_FIRST, bundle.path))


def submit_files(pool: Pool, files: pl.DataFrame, settings: Settings) -> None:
    for batch in _batches(files, pool.width):
        pool.submit(ReadFiles(settings=settings.for_only(batch["path"]), files=batch), (_FILES_NEXT, batch["path"][0]))


def _sorted_stamps(files: Iterable[pl.LazyFrame]) -> pl.Series:
    """Eight bytes for each file."""
    stamps = [rows.select(_STAMP).collect().to_series() for rows in files]
    return pl.concat([pl.Series(dtype=pl.UInt64), *stamps], rechunk=True).sort()


def _without(files: pl.DataFrame, stamps: pl.Series) -> pl.DataFrame:
    if stamps.is_empty() or files.is_empty():
        return files
    return files.filter(~is_in_sorted(files.select(_STAMP).to_series(), stamps))


def _batches(files: pl.DataFrame, workers: int) -> Iterator[pl.DataFrame]:
    if files.is_empty():
        return
    rounds = -(-files.height // (BATCH_FILES * workers))
    count = max(1, min(rounds * workers, files.height // _FEWEST_FILES_TO_SHARE))
    for rows in files.iter_slices(-(-files.height // count)):
        part = pl.col("size").fill_null(0).cum_sum() // _BATCH_STORED_BYTES
        yield from rows.with_columns(part=part).partition_by("part", include_key=False)
