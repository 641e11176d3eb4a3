"""Tells whether two paths differ only by compression, rotation or a bundle."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

_COMPRESSION = re.compile(r"\.(?:gz|zstd?|xz|bz2)$")
# As logrotate and people do it: pip.log.1, pip.log-20250301, pip.log.2025-03-01, pip.log.old.
_ROTATION = re.compile(r"(?<=[A-Za-z])\.\d{1,3}$|(\.[A-Za-z]+)[-._](?:\d{4}-?\d\d-?\d\d[\d_T-]*|old|bak)$")
BUNDLE_EXTENSION = r"\.(?:tar(?:\.\w+)?|t[gx]z|tzst|tbz2?|zip)"
BUNDLE_IN_PATH = re.compile(rf"{BUNDLE_EXTENSION}(?=/|$)")
_DAY_FOLDER = re.compile(r"/(\d{4}[-/]?\d\d[-/]?\d\d[^/]*)")
Item = TypeVar("Item")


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
        self.is_member = bool(bundle)
        self.source = posixpath.dirname(source) if source and source == bundle else source

    def is_repacked(self, other: "Place") -> bool:
        """Is one the other, packed or unpacked where it lay?"""
        return not self.paths(other.is_member).isdisjoint(other.paths(self.is_member))

    def is_akin(self, other: "Place") -> bool:
        """As is_repacked, or the same below their sources, as in a mirror."""
        return self.is_repacked(other) or (
            _may_mirror(self.source, other.source)
            and not self.ends(other.is_member).isdisjoint(other.ends(self.is_member))
        )

    def paths(self, beside_a_member: bool) -> set[str]:
        """Two places are repacked if they have one of these in common."""
        return self._likeliest_paths if self.is_member and beside_a_member else self._paths

    def ends(self, beside_a_member: bool) -> set[str]:
        """What a mirror's path has in common with this one. A backup's member may be named from any folder."""
        top = f"{self.source}/"
        below = {path[len(top) - 1 :] for path in self.paths(beside_a_member) if path.startswith(top)}
        if self.is_member == beside_a_member:
            return below
        parts = self._member.split("/")
        starts = range(len(parts) - 1)
        return below | {"*/" + "/".join(parts[start:]) for start in (starts[:1] if self.is_member else starts)}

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


class PlaceIndex(Generic[Item]):
    """Thousands of builds may print the same, which is too many to compare in pairs."""

    def __init__(self) -> None:
        # Keyed by whether the place is a member, whether the one that looks for it is, and the path.
        self._by_path: dict[tuple[bool, bool, str], list[Item]] = defaultdict(list)
        self._by_end: dict[tuple[bool, bool, str], dict[str | None, list[Item]]] = defaultdict(dict)

    def add(self, place: Place, item: Item) -> None:
        for other in (False, True):
            for path in place.paths(other):
                self._by_path[place.is_member, other, path].append(item)
            for end in place.ends(other):
                self._by_end[place.is_member, other, end].setdefault(place.source, []).append(item)

    def repacked(self, place: Place) -> Iterator[Item]:
        for other in (False, True):
            for path in sorted(place.paths(other)):
                yield from self._by_path.get((other, place.is_member, path), [])

    def akin(self, place: Place) -> Iterator[Item]:
        yield from self.repacked(place)
        for other in (False, True):
            for end in sorted(place.ends(other)):
                for source, items in self._by_end.get((other, place.is_member, end), {}).items():
                    if _may_mirror(place.source, source):
                        yield from items


def _may_mirror(source: str | None, other: str | None) -> bool:
    """One day's folder is no mirror of another's."""
    if source is None or other is None or source == other:
        return False
    days, other_days = _days_in(source), _days_in(other)
    return not days or not other_days or days == other_days


@lru_cache(maxsize=1 << 16)
def _days_in(source: str) -> list[str]:
    return _DAY_FOLDER.findall(source)
