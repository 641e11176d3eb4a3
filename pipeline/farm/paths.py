"""Pairs the paths in a farm's table with those in the lake, however links spell either."""

import os
import posixpath
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

import polars as pl

from pipeline.lake.farm_rows import AS_JSON
from pipeline.lake.tables import Tables
from pipeline.sources.entries import S3_PREFIX
from pipeline.sources.names import as_bytes, as_text


def as_named(cells: pl.Series, start: Path) -> pl.Series:
    """Absolute, with the links among their folders resolved. Two links to one file stay two names."""
    if cells.null_count() == len(cells):
        return cells
    real, top = cache(_real), as_text(os.fsencode(start))

    def named(cell: str) -> str:
        if cell.startswith(S3_PREFIX):
            return cell
        # A table that was written on Windows has only backslashes.
        path = os.path.expanduser(cell if "/" in cell else cell.replace("\\", "/"))
        return _in_real_folder(posixpath.join(top, as_text(os.fsencode(path))), real)

    return pl.Series(list(map(named, cells)), dtype=pl.String)


class NamedFiles:
    """The rows of an archive's table that name a file by its path, each as it is kept in logs.farm_row."""

    def __init__(self, lake: Tables, archive: str) -> None:
        rows = lake.scan("farm_builds").filter(pl.col("path").is_not_null(), archive=archive)
        self._rows = rows.select("path", farm_row=AS_JSON).sort("path").collect()
        self._real = cache(_real)

    def __bool__(self) -> bool:
        return not self._rows.is_empty()

    def rows_of(self, paths: pl.Series) -> dict[str, str]:
        """By those of these paths in the lake that a row names."""
        found: dict[str, str] = {}
        left = paths.to_list() if self else []
        spellings: tuple[Callable[[str], str], ...] = (
            str,
            lambda path: _in_real_folder(path, self._real),
            self._target,
            lambda path: self._links.get(self._target(path), path),
        )
        for spelled in spellings:
            if left:
                rows = self._exactly(pl.Series(list(map(spelled, left)), dtype=pl.String))
                found |= {path: row for path, row in zip(left, rows, strict=True) if row}
                left = [path for path in left if path not in found]
        return found

    def rows_in(self, bundle: str) -> dict[str, str]:
        """By the paths of its members."""
        prefix = f"{self._target(bundle)}/"
        inside = self._rows.filter(pl.col("path").str.starts_with(prefix))
        return {f"{bundle}/{path.removeprefix(prefix)}": row for path, row in inside.iter_rows()}

    def _exactly(self, paths: pl.Series) -> pl.Series:
        nearest = self._rows[self._rows["path"].search_sorted(paths).clip(0, self._rows.height - 1)]
        return nearest.select(pl.when(pl.col("path") == paths).then("farm_row")).to_series()

    @cached_property
    def _links(self) -> dict[str, str]:
        """By the file that it leads to, the path of a row that names a link."""
        targets = ((self._target(path), path) for path in self._rows["path"].reverse())
        return {target: path for target, path in targets if target != path}

    def _target(self, path: str) -> str:
        path = _in_real_folder(path, self._real)
        return _real(path) if os.path.islink(as_bytes(path)) else path


def _in_real_folder(path: str, real: Callable[[str], str]) -> str:
    folder, name = posixpath.split(path)
    return path if path.startswith(S3_PREFIX) else posixpath.join(real(folder), name)


def _real(path: str) -> str:
    return as_text(os.path.realpath(as_bytes(path)))
