"""Tells whether two paths differ only by compression, rotation or a bundle."""

import posixpath
import re
from functools import cached_property

_COMPRESSION = re.compile(r"\.(?:gz|zstd?|xz|bz2)$")
# As logrotate and people do it: pip.log.1, pip.log-20250301, pip.log.2025-03-01, pip.log.old.
_ROTATION = re.compile(r"(?<=[A-Za-z])\.\d{1,3}$|(\.[A-Za-z]+)[-._](?:\d{4}-?\d\d-?\d\d[\d_T-]*|old|bak)$")
BUNDLE_EXTENSION = r"\.(?:tar(?:\.\w+)?|t[gx]z|tzst|tbz2?|zip)"
BUNDLE_IN_PATH = re.compile(rf"{BUNDLE_EXTENSION}(?=/|$)")
_DAY_FOLDER = re.compile(r"/(\d{4}[-/]?\d\d[-/]?\d\d[^/]*)")


def is_rotated(path: str) -> bool:
    return bool(_ROTATION.search(_COMPRESSION.sub("", path)))


def unrotated(path: str) -> str:
    return _ROTATION.sub(r"\1", _COMPRESSION.sub("", path))


def unpacked(path: str) -> str:
    """Where a member lay before its folder was packed, if the bundle's name says that it is one."""
    if not (found := re.search(rf"([^/]+?){BUNDLE_EXTENSION}/", path)):
        return path
    folder, member = path[: found.start()], path[found.end() :]
    return folder + (member if member.startswith(f"{found[1]}/") else f"{found[1]}/{member}")


class Place:
    """Where a file lies. `bundle` and `source` are as in logs."""

    def __init__(self, path: str, bundle: str | None, source: str | None = None, *, rotation: bool = True) -> None:
        self._path = unrotated(path) if rotation else _COMPRESSION.sub("", path)
        self._bundle = bundle
        self._member = self._path.removeprefix(f"{bundle}/")
        self._source = posixpath.dirname(source) if source and source == bundle else source

    def is_repacked(self, other: "Place") -> bool:
        """Is one the other, packed or unpacked where it lay?"""
        return not self._paths_beside(other).isdisjoint(other._paths_beside(self))

    def is_akin(self, other: "Place") -> bool:
        """As is_repacked, or the same below their sources, as in a mirror. One day's folder is no mirror of another."""
        if self.is_repacked(other):
            return True
        if self._source is None or other._source is None or self._source == other._source:
            return False
        days, other_days = _DAY_FOLDER.findall(self._source), _DAY_FOLDER.findall(other._source)
        if days and other_days and days != other_days:
            return False
        is_backup = self._is_backup_of(other) or other._is_backup_of(self)
        return is_backup or not self._below(self._paths_beside(other)).isdisjoint(
            other._below(other._paths_beside(self))
        )

    @cached_property
    def ends(self) -> set[str]:
        """Two places that are akin have one of these in common."""
        return {"/".join(path.split("/")[-2:]) for path in self._paths | self._below(self._paths)}

    @cached_property
    def _paths(self) -> set[str]:
        """Where the file may have lain before it was packed. tar names a member from any folder above it."""
        if not self._bundle:
            return {self._path}
        folders = posixpath.dirname(self._bundle).split("/")
        starts = range(1 if "/" in self._member else len(folders), len(folders) + 1)
        return self._likeliest_paths | {"/".join([*folders[:count], self._member]) for count in starts}

    @cached_property
    def _likeliest_paths(self) -> set[str]:
        """Where a number tells two bundles apart, as a day's does, it also tells their members apart."""
        assert self._bundle
        folder, name = posixpath.split(self._bundle)
        stem, inner = BUNDLE_IN_PATH.sub("", name), posixpath.dirname(self._member)
        stands_alone = inner and (re.search(r"\d", inner) or not re.search(r"\d", stem))
        return {f"{folder}/{stem}/{self._member}", *([f"{folder}/{self._member}"] if stands_alone else [])}

    def _paths_beside(self, other: "Place") -> set[str]:
        return self._likeliest_paths if self._bundle and other._bundle else self._paths

    def _below(self, paths: set[str]) -> set[str]:
        top = f"{self._source}/"
        return {path[len(top) - 1 :] for path in paths if path.startswith(top)}

    def _is_backup_of(self, other: "Place") -> bool:
        in_a_folder = bool(self._bundle) and "/" in self._member
        return in_a_folder and not other._bundle and other._path.endswith(f"/{self._member}")
