"""A new path pattern for an archive: it is tried before anything is written, and then labels the stored builds."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from pipeline.errors import UsageError
from pipeline.identity.labels import PathPattern
from pipeline.identity.places import BUNDLE_EXTENSION
from pipeline.identity.verdicts import BY_LABEL
from pipeline.ingest.known_logs import is_related
from pipeline.ingest.log_keys import merge_again
from pipeline.ingest.moving import LogMover
from pipeline.lake import layout
from pipeline.lake.reader import open_snapshot
from pipeline.lake.tables import Tables
from pipeline.lake.writer import Writer
from pipeline.sources.contents import Bundle, read_bundle, read_files
from pipeline.sources.entries import File, Folder
from pipeline.sources.listing import Roots, as_files, walk

# Only its content shows that a file is a bundle. So many of the largest are opened to see, and all named like one.
_LARGEST_OPENED = 200
_BUNDLE_NAME = pl.col("path").str.contains(f"{BUNDLE_EXTENSION}$")


def require_a_match(pattern: PathPattern, sources: list[str], lake: Path, archive: str, limit: int) -> None:
    """Stops at the first path that matches, in the lake or under the sources."""
    example = None
    if layout.is_lake(lake) and layout.current_snapshot(lake):
        snapshot = open_snapshot(lake)
        if snapshot.manifest.path_patterns.get(archive) == pattern.text:
            return
        for logs in Tables(snapshot.manifest, snapshot.folder).scan_each("logs"):
            for example in logs.filter(archive=archive).select("path").collect()["path"]:
                if pattern.labels(example):
                    return
    for example in _paths(Roots(sources, lake), limit):
        if pattern.labels(example):
            return
    hint = f"It is searched in the whole path, such as {example}" if example else "The sources hold no file."
    raise UsageError(f"the path pattern {pattern.text} matches no file\nNothing was written. {hint}")


def relabel(lake: Writer, archive: str, pattern: PathPattern, mover: LogMover) -> int:
    """Reads no log. Returns the number of builds whose path now gives other labels."""
    before = PathPattern(lake.manifest.path_patterns.pop(archive, None))
    if pattern.text:
        lake.manifest.path_patterns[archive] = pattern.text
    relabelled = merge_again(lake, archive)["labels"]
    # The labels may part copies, or no longer part them. The label `outcome` bears on every file.
    for month in lake.months("logs"):
        files = lake.scan("logs", [month]).filter(archive=archive).drop_nulls("content_hash").collect()
        if not (before.gives_verdicts or pattern.gives_verdicts):
            files = files.drop_nulls("log_id").filter(is_related() | pl.col("verdict").str.starts_with(BY_LABEL))
        mover.recheck(files.sort("content_hash"))
    return relabelled


def _paths(roots: Roots, limit: int) -> Iterator[str]:
    """Of the files, and then of the members of bundles."""
    yield from (file.path for file in roots.files)
    folders, may_be_bundles = roots.folders, list(roots.files)
    largest: list[File] = []
    while folders:
        listing = walk(folders, roots.real)
        yield from listing.files["path"]
        may_be_bundles += as_files(listing.files.filter(_BUNDLE_NAME))
        largest += as_files(listing.files.remove(_BUNDLE_NAME).top_k(_LARGEST_OPENED, by="size"))
        largest = sorted(largest, key=lambda file: file.size or 0)[-_LARGEST_OPENED:]
        found = (roots.follow(folder) if folder.linked else folder for folder in listing.folders)
        folders = [folder for folder in found if isinstance(folder, Folder)]
    for file, content in read_files(may_be_bundles + largest, limit):
        if isinstance(content, Bundle):
            yield from (member.path for member, _ in read_bundle(file, 0, limit))
