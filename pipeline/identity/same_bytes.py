"""Parts the files that have one content into logs: copies of one build, or builds that printed the same."""

from collections.abc import Container, Hashable
from functools import cache
from itertools import chain, islice

from pipeline.identity.places import Place, PlaceIndex
from pipeline.identity.seen import Files, SeenFile, parted_by_keys
from pipeline.identity.verdicts import say_the_same
from pipeline.schema import UNDATED

Group = list[SeenFile]
# Of a log's copies, so many are compared with one that may join them.
_COMPARED = 8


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
    plain = PlaceIndex[SeenFile]()
    for seen in labelled:
        place = Place(seen.path, seen.bundle, rotation=False)
        lender = next(plain.repacked(place), None)
        if lender and lender.path_labels != seen.path_labels:
            seen.path_labels, lender.lends_labels = lender.path_labels, True
        if not seen.bundle:
            plain.add(place, seen)


class _Copies:
    """The files of one log, and the keys that any of them has."""

    def __init__(self, first: SeenFile) -> None:
        self.files, self.keys = [first], tuple[Hashable, ...](first.keys)

    def add(self, other: "_Copies") -> None:
        self.files += other.files
        self.keys = tuple(its if own is None else own for own, its in zip(self.keys, other.keys, strict=True))

    def agrees_with(self, other: "_Copies") -> bool:
        return all(own is None or its in (None, own) for own, its in zip(self.keys, other.keys, strict=True))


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
        at_places = PlaceIndex[SeenFile]()
        for copy in copies:
            at_places.add(self._place(copy), copy)
        for old in named if copies else []:
            if self._is_there(old):
                continue
            candidates = copies if is_dated else at_places.akin(self._place(old))
            # A copy that the lake had beside it all along is not where it moved to.
            found_later = (s for s in candidates if s.status != "duplicate" or s.log_id != old.log_id)
            heirs = found_later if old in self._main_files else main_file.get(old.log_id, [])
            for heir in filter(self._is_there, heirs):
                is_same_row = is_dated and say_the_same(old.farm_row, heir.farm_row)
                if is_same_row or self._place(old).is_akin(self._place(heir)):
                    old.farm_row = None
                    break

    def by_place(self) -> list[Group]:
        """For bytes that hold no time: each place is a build, but a new file takes over the log of one that is gone."""
        logs: list[_Copies] = []
        at_places, by_name, by_id = PlaceIndex[_Copies](), dict[Hashable, _Copies](), dict[int | None, _Copies]()
        for seen in sorted(self._files, key=lambda s: (s not in self._main_files, s.fresh, bool(s.bundle), s.path)):
            one = _Copies(seen)
            names = [name for name in enumerate(one.keys[:2]) if name[1] is not None]
            log = None if seen.fresh else by_id.get(seen.log_id)
            if not (log and self._stays(one, log)):
                candidates = chain(at_places.akin(self._place(seen)), filter(None, map(by_name.get, names)))
                log = next((log for log in candidates if self._fits(one, log)), None)
            if log is None:
                logs.append(log := one)
            else:
                log.add(one)
            if seen in self._main_files:
                by_id[seen.log_id] = log
            at_places.add(self._place(seen), log)
            by_name |= dict.fromkeys(names, log)
        return self._after_moves(logs)

    def _stays(self, one: _Copies, its_log: _Copies) -> bool:
        [copy] = one.files
        cannot_be_judged = copy.source is None or not self._is_there(copy)
        return one.agrees_with(its_log) if cannot_be_judged else self._fits(one, its_log)

    def _fits(self, one: _Copies, log: _Copies) -> bool:
        if not one.agrees_with(log):
            return False
        if any(key is not None and key == log.keys[at] for at, key in enumerate(one.keys[:2])):
            return True
        present = [] if len(log.files) == 1 else list(islice(filter(self._is_there, log.files), _COMPARED))
        return all(self._place(one.files[0]).is_akin(self._place(other)) for other in present or log.files[:1])

    def _after_moves(self, logs: list[_Copies]) -> list[Group]:
        new = [log for log in logs if all(s.fresh and s not in self._main_files for s in log.files)]
        known = (log for log in logs if new and log.files[0] in self._main_files)
        gone = [log for log in known if not any(map(self._is_there, log.files))]
        for log in new:
            if (at := next((at for at, old in enumerate(gone) if log.agrees_with(old)), None)) is not None:
                gone.pop(at).add(log)
                log.files = []
        return [log.files for log in logs if log.files]
