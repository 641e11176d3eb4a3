"""Parts the files that have one content into logs: copies of one build, or builds that printed the same."""

from collections import defaultdict
from collections.abc import Container, Hashable
from functools import cache

from pipeline.identity.places import Place
from pipeline.identity.seen import Files, SeenFile, parted_by_keys
from pipeline.identity.verdicts import say_the_same
from pipeline.schema import UNDATED

Group = list[SeenFile]


def logs_among(same_content: Group, main_files: Container[SeenFile], files: Files) -> list[Group]:
    """Each group in the order given. `main_files` are those that stand for a log in the lake."""
    if len(same_content) == 1:
        return [same_content]
    parting = _Parting(same_content, main_files, files)
    is_dated = any(seen.month != UNDATED for seen in same_content)
    parting.unname_those_that_moved(is_dated)
    _lend_labels(same_content)
    if is_dated:
        return parted_by_keys(same_content)
    position = {seen: at for at, seen in enumerate(same_content)}
    return [sorted(group, key=position.__getitem__) for group in parting.by_place()]


def _lend_labels(same_content: Group) -> None:
    """A pattern may read a packed file's path otherwise than the plain one's, whose labels then count."""
    labelled = sorted((s for s in same_content if s.path_labels), key=lambda s: (bool(s.bundle), len(s.path)))
    plainer: dict[str, list[tuple[SeenFile, Place]]] = defaultdict(list)
    for seen in labelled:
        place = Place(seen.path, seen.bundle, rotation=False)
        candidates = (pair for end in place.ends for pair in plainer[end])
        lender = next((s for s, its_place in candidates if not s.bundle and place.is_repacked(its_place)), None)
        if lender and lender.path_labels != seen.path_labels:
            seen.path_labels, lender.lends_labels = lender.path_labels, True
        for end in place.ends:
            plainer[end].append((seen, place))


class _Parting:
    def __init__(self, same_content: Group, main_files: Container[SeenFile], files: Files) -> None:
        self._files, self._main_files = same_content, main_files
        self._place = cache(lambda seen: Place(seen.path, seen.bundle, seen.source))
        self._is_there = cache(lambda seen: seen.mtime_ns is not None and (seen.fresh or files.holds(seen)))

    def unname_those_that_moved(self, is_dated: bool) -> None:
        """An archive that moves with its table has its rows imported under new paths, and is no second farm."""
        named = [seen for seen in self._files if seen.farm_row]
        copies = [seen for seen in named if seen not in self._main_files]
        main_file = {seen.log_id: [seen] for seen in named if seen in self._main_files}
        for old in named if copies else []:
            if self._is_there(old):
                continue
            # A copy that the lake had beside it all along is not where it moved to.
            found_later = (s for s in copies if s.status != "duplicate" or s.log_id != old.log_id)
            for heir in filter(
                self._is_there, found_later if old in self._main_files else main_file.get(old.log_id, [])
            ):
                is_same_row = is_dated and say_the_same(old.farm_row, heir.farm_row)
                if is_same_row or self._place(old).is_akin(self._place(heir)):
                    old.farm_row = None
                    break

    def by_place(self) -> list[Group]:
        """For bytes that hold no time: each place is a build, but a new file takes over the log of one that is gone."""
        groups: list[Group] = []
        by_sign: dict[Hashable, list[Group]] = defaultdict(list)
        by_log: dict[int | None, Group] = {}
        for seen in sorted(self._files, key=lambda s: (s not in self._main_files, s.fresh, bool(s.bundle), s.path)):
            signs = [*self._place(seen).ends, *(sign for sign in enumerate(seen.keys[:2]) if sign[1] is not None)]
            group = None if seen.fresh else by_log.get(seen.log_id)
            if not (group and self._stays(seen, group)):
                group = next((group for sign in signs for group in by_sign[sign] if self._fits(seen, group)), None)
            if group is None:
                groups.append(group := [])
            group.append(seen)
            if seen in self._main_files:
                by_log[seen.log_id] = group
            for sign in signs:
                by_sign[sign].append(group)
        return self._after_moves(groups)

    def _stays(self, copy: SeenFile, its_log: Group) -> bool:
        cannot_be_judged = copy.source is None or not self._is_there(copy)
        return _agree([copy], its_log) if cannot_be_judged else self._fits(copy, its_log)

    def _fits(self, seen: SeenFile, group: Group) -> bool:
        if not _agree([seen], group):
            return False
        if any(key is not None and key == other.keys[at] for other in group for at, key in enumerate(seen.keys[:2])):
            return True
        present = group if len(group) == 1 else list(filter(self._is_there, group)) or group[:1]
        return all(self._place(seen).is_akin(self._place(other)) for other in present)

    def _after_moves(self, groups: list[Group]) -> list[Group]:
        new = [group for group in groups if all(s.fresh and s not in self._main_files for s in group)]
        gone = [
            group for group in groups if new and group[0] in self._main_files and not any(map(self._is_there, group))
        ]
        for group in new:
            if (at := next((at for at, old in enumerate(gone) if _agree(group, old)), None)) is not None:
                gone.pop(at).extend(group)
                group.clear()
        return list(filter(None, groups))


def _agree(one: Group, other: Group) -> bool:
    return all(len(set(keys) - {None}) <= 1 for keys in zip(*(seen.keys for seen in one + other), strict=True))
