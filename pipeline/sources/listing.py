"""Walks the sources, a piece at a time, so that each file is met once."""

import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import polars as pl

from pipeline.errors import PiplakeError, UsageError
from pipeline.secrets import masked_text
from pipeline.sources.entries import File, FileFields, Folder, cause_of
from pipeline.sources.names import as_bytes, as_text
from pipeline.sources.stores import store_of

_ENTRIES_A_PIECE, _SECONDS_A_PIECE = 10_000, 1
_FILES = pl.Schema({"path": pl.String, "size": pl.Int64, "mtime_ns": pl.Int64, "problem": pl.String})
# What `piplake fetch` keeps beside the logs.
_SCRATCH = r"/\.(?:fetch-retry|[^/]*\.part)$"


class Listing(NamedTuple):
    files: pl.DataFrame  # the fields of File
    folders: list[Folder]  # still to walk


def as_frame(files: Sequence[FileFields]) -> pl.DataFrame:
    return pl.DataFrame(files, schema=_FILES, orient="row")


def as_files(frame: pl.DataFrame) -> list[File]:
    return list(map(File._make, frame.select(*File._fields).iter_rows()))


def walk(folders: list[Folder], elsewhere: frozenset[str]) -> Listing:
    """Depth first, until the piece is full or due. Links to folders are handed back, and those `elsewhere` left out."""
    files: list[FileFields] = []
    stack, links, entries = folders[::-1], [], 0
    due = time.monotonic() + _SECONDS_A_PIECE
    while stack and entries < _ENTRIES_A_PIECE and time.monotonic() < due:
        for found, inside in _list_next(stack):
            files += found
            links += [child for child in inside if child.linked]
            stack += sorted((each for each in inside if not each.linked and each.real not in elsewhere), reverse=True)
            entries += len(found) + len(inside)
    return Listing(as_frame(files).remove(pl.col("path").str.contains(_SCRATCH)).sort("path"), stack[::-1] + links)


def _list_next(stack: list[Folder]) -> list[tuple[Sequence[FileFields], list[Folder]]]:
    """Takes as many folders from the stack as their store lists side by side."""
    count = store_of(stack[-1].path).lists_at_once
    folders, stack[-count:] = stack[-count:], []
    if len(folders) == 1:
        return [_entries(folders[0])]
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(_entries, folders))


def _entries(folder: Folder) -> tuple[Sequence[FileFields], list[Folder]]:
    try:
        return store_of(folder.path).entries(folder)
    except OSError as error:
        return [File(folder.path, None, None, f"cannot list this folder: {cause_of(error)}")], []


class Roots:
    """The folders that are walked, each from its own top: the sources, and the targets of links out of them."""

    def __init__(self, sources: Iterable[str], lake: Path) -> None:
        named = sorted({entry for source in sources for entry in _resolved(source)}, key=lambda entry: entry.path)
        self.folders = [entry for entry in named if isinstance(entry, Folder)]
        self._lake = as_text(os.fsencode(lake))
        if any(folder.real == self._lake for folder in self.folders):
            raise UsageError(f"{lake} is both a source and the lake\nNothing was written. Give --lake another folder.")
        self.real = frozenset(folder.real for folder in self.folders) | {self._lake}
        self.files = [entry for entry in named if isinstance(entry, File) and not self._walks(entry.path)]
        self.paths = {entry.path for entry in named}

    def follow(self, link: Folder) -> File | Folder | None:
        """A new root; or a file to set aside, if the link is a loop; or nothing, if its target is walked anyway."""
        home = os.path.realpath(os.path.dirname(as_bytes(link.path)))
        if link.real in ancestors(as_text(home)):
            return File(link.path, None, None, f"a link loop: it leads back to {link.real}")
        if self.real.intersection(ancestors(link.real)):
            return None
        self.real |= {link.real}
        return link._replace(linked=False)

    def _walks(self, path: str) -> bool:
        nearest = next((folder for folder in ancestors(path)[1:] if folder in self.real), self._lake)
        return nearest != self._lake


def ancestors(path: str) -> list[str]:
    """The path itself first."""
    parts = path.split("/")
    return ["/".join(parts[:count]) or "/" for count in range(len(parts), 0, -1)]


def _resolved(source: str) -> list[File | Folder]:
    try:
        return store_of(source).resolve(source)
    except (FileNotFoundError, NotADirectoryError):
        raise PiplakeError(
            f"{masked_text(source)} does not exist\n"
            "Nothing was written. Give the folder that holds the logs, such as the mirror's logs/ folder."
        ) from None
    except OSError as error:
        raise PiplakeError(f"cannot read {masked_text(source)}: {cause_of(error)}\nNothing was written.") from None
