"""Decides which log each file holds, among files that share a path, a build id or their content.

A file's name is its build id, or else its path. Of the files that hold one log, the main file has the status
ingested, and the others are duplicates. Any sequence of runs finds the logs that one run would.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pipeline.identity import fingerprint, stand_ins
from pipeline.identity.labels import Labels, as_json, from_json
from pipeline.identity.same_bytes import Group, logs_among
from pipeline.identity.seen import A_STEP, OF_THE_LOG, Files, SeenFile, grouped, parted_by_keys
from pipeline.identity.verdicts import verdict_of
from pipeline.schema import UNDATED


@dataclass
class Log:
    main: SeenFile
    build_id: int | None
    labels: Labels
    farm_row: str | None
    # Where its builds and events are to be had: in a file just read, in the lake under an id, or nowhere yet.
    source: SeenFile | int | None
    shares_name: bool  # with another log


def identify(archive: str, seen_files: list[SeenFile], files: Files) -> dict[int, Log]:
    """The logs, by id. `seen_files` come oldest first, and include all that are related to each."""
    stored = {s.log_id: replace(s) for s in seen_files if not s.fresh and s.status == "ingested"}
    at_place = {(s.path, s.content_hash): s for s in stored.values()}
    # For a file that is a log's main file, or is read again at its path: that log's row in the lake.
    own = {s: main for s in seen_files if (main := at_place.get((s.path, s.content_hash)))}
    stored_by_content = {s.content_hash: s for s in stored.values()}
    usual_ids = {fingerprint.log_id(archive, s.build_id, s.content_hash) for s in seen_files if not s.fresh}
    for same_path in grouped(seen_files, lambda s: s.path):
        _supersede(same_path)
        _drop_spoilt(same_path)
    _drop_outgrown(seen_files)
    unread = stand_ins.make_logs(archive, seen_files)
    _drop_moved_junk(seen_files, files)

    whole_content: dict[SeenFile, int | None] = {}
    sharing_a_name: set[SeenFile] = set()
    holding_logs = (s for s in seen_files if s.is_log and s.reason != A_STEP)
    for same_name in grouped(holding_logs, lambda s: s.name):
        for part in parted_by_keys(same_name):
            whole_of = _whole_contents(part, files)
            whole_content |= {s: whole_of[s.content_hash] for s in part if s.kept}
            if len(set(whole_of.values())) > 1:
                sharing_a_name.update(part)

    logs = {}
    for same_content in grouped(whole_content, whole_content.get):
        content = whole_content[same_content[0]]
        mains = {s: own[s] for s in same_content if s in own and s.content_hash == content}
        for log_id, group in _with_ids(archive, content, logs_among(same_content, mains, files), mains, usual_ids):
            whole = [s for s in group if s.content_hash == content]
            had = sorted((mains[s] for s in whole if s in mains), key=lambda s: s.log_id != log_id)
            parted_from = [main for s in whole if (main := stored.get(s.log_id)) and main.content_hash == content]
            sources = [
                *had,
                *(s for s in whole if s.fresh or s in unread),
                *parted_from,
                stored_by_content.get(content),
            ]
            if (source := sources[0]) is None:
                # Taken for the start of a log until new labels parted the two. Without a row, it is read again.
                for seen in group:
                    seen.kept = False
                continue
            rows_from = None if source in unread else source if source.fresh else source.log_id
            main = _choose_main(group, whole, replace(source), files)
            logs[log_id] = _log(log_id, main, group, rows_from, main in sharing_a_name)
    return logs


def _log(log_id: int, main: SeenFile, group: Group, source: SeenFile | int | None, shares_name: bool) -> Log:
    given = _given_labels(group)
    for seen in group:
        seen.log_id, seen.given_labels = log_id, as_json(given)
    labels = next((s.path_labels for s in group if s.path_labels), {}) | given
    farm_row = next((s.farm_row for s in (main, *reversed(group)) if s.farm_row), None)
    main.verdict = verdict_of(farm_row, labels) or main.id_verdict
    return Log(main, _build_id(group), labels, farm_row, source, shares_name)


def _build_id(group: Group) -> int | None:
    return next((s.build_id for s in group if s.build_id is not None), None)


def _given_labels(oldest_first: Group) -> Labels:
    return {key: value for s in oldest_first for key, value in from_json(s.given_labels).items()}


def _with_ids(
    archive: str, content: int | None, groups: list[Group], mains: dict[SeenFile, SeenFile], usual_ids: set[int]
) -> Iterator[tuple[int, Group]]:
    """The logs that have one content, each with its id.

    Those that the farm's table names apart get ids made with their paths, in whatever order they came. Of the others,
    the first gets the usual id, and each keeps its id when the labels change.
    """
    ids: dict[int, Group] = {}
    new = []
    for group in groups:
        usual = fingerprint.log_id(archive, _build_id(group), content)
        had = {mains[s].log_id for s in group if s in mains}
        if len(groups) > 1 and (named := next((s.keys[1] for s in group if s.farm_row), None)):
            ids[fingerprint.twin_log_id(usual, f"row {named}")] = group
        elif (log_id := usual if usual in had else min(filter(None, had - usual_ids), default=None)) is None:
            new.append((usual, group))
        else:
            ids[log_id] = group
    for log_id, group in sorted(new, key=lambda pair: min(s.path for s in pair[1])):
        mark = max(s.keys[2] or "" for s in group)
        while log_id in ids:
            first_path = min(s.path for s in group)
            log_id, mark = fingerprint.twin_log_id(log_id, mark or first_path), first_path
        ids[log_id] = group
    return iter(ids.items())


def _supersede(same_path: list[SeenFile]) -> None:
    """A path holds what was last read there. A log that it held before is remembered."""
    latest = same_path[-1]
    if not latest.fresh:
        return
    latest.given_labels = as_json(_given_labels([s for s in same_path if s.content_hash == latest.content_hash]))
    contents = {latest.content_hash} if latest.is_log else set()
    for earlier in reversed(same_path[:-1]):
        earlier.mtime_ns = None
        earlier.kept = earlier.is_log and earlier.content_hash not in contents
        if earlier.kept:
            contents.add(earlier.content_hash)


def _drop_spoilt(same_path: list[SeenFile]) -> None:
    """Damage to a bundle may show only after the member that it spoilt, which keeps its name and its size."""
    latest = same_path[-1]
    for earlier in same_path[:-1] if latest.bundle and latest.is_log else []:
        same_start = earlier.month != UNDATED and (earlier.head_hashes or b"")[:4] == latest.head_hashes[:4]
        is_spoilt = earlier.size == latest.size and earlier.content_hash != latest.content_hash
        if earlier.kept and is_spoilt and (earlier.suspect or same_start):
            latest.given_labels = as_json(_given_labels([earlier, latest]))
            earlier.kept, earlier.log_id = False, None


def _drop_outgrown(seen_files: list[SeenFile]) -> None:
    """A log that grew and was then rotated goes on in the rotated file."""
    heirs: dict[int | None, SeenFile] = {s.grown_from: s for s in seen_files if s.grown_from is not None}
    for old in seen_files:
        if not old.fresh and (heir := heirs.get(old.log_id)) and old.content_hash != heir.content_hash:
            heir.given_labels, heir.farm_row = as_json(_given_labels([old, heir])), heir.farm_row or old.farm_row
            old.kept, old.log_id = False, None


def _drop_moved_junk(seen_files: list[SeenFile], files: Files) -> None:
    fresh_ids = {s.build_id for s in seen_files if s.fresh} - {None}
    fresh_contents = {s.content_hash for s in seen_files if s.fresh} - {None}
    for s in seen_files:
        if s.kept and not s.fresh and not s.is_log and (s.build_id in fresh_ids or s.content_hash in fresh_contents):
            s.kept = files.unchanged(s)


def _whole_contents(same_name: list[SeenFile], files: Files) -> dict[int | None, int | None]:
    """For each content, the longest that starts with it."""
    stored_ids = {s.content_hash: s.log_id for s in same_name if not s.fresh}
    latest = {s.content_hash: s for s in sorted(same_name, key=lambda s: (s.mtime_ns is not None, s.fresh))}
    longest_first = sorted(latest.values(), key=lambda s: (-s.unpacked_size, s.content_hash))
    whole_of: dict[int | None, int | None] = {}
    for position, shorter in enumerate(longest_first):
        whole_of[shorter.content_hash] = shorter.content_hash
        for longer in longest_first[:position]:
            # An earlier run may have had files that are gone now, so its verdict on a pair stands.
            if shorter.content_hash in stored_ids and longer.content_hash in stored_ids:
                is_cut = stored_ids[shorter.content_hash] == stored_ids[longer.content_hash]
            else:
                is_cut = _is_start_of(longer, shorter, files)
            if is_cut:
                whole_of[shorter.content_hash] = whole_of[longer.content_hash]
                break
    return whole_of


def _is_start_of(longer: SeenFile, shorter: SeenFile, files: Files) -> bool:
    if shorter.unpacked_size == longer.unpacked_size or not longer.head_hashes.startswith(shorter.head_hashes):
        return False
    if (proven := files.starts_with(longer, shorter)) is not None:
        return proven
    # Only the heads are left to go by. Without timestamps, two runs for one package begin alike.
    return shorter.build_id is not None or shorter.month != UNDATED or not shorter.finished


def _choose_main(group: Group, whole: Group, source: SeenFile, files: Files) -> SeenFile:
    """Gives each file of a log its status, and drops those that are gone and tell nothing more."""
    alone = len(group) == 1
    there = {s for s in group if s.mtime_ns is not None and (s.fresh or alone or files.unchanged(s))}

    def rank(s: SeenFile) -> tuple[bool | str, ...]:
        return s not in there, s.build_id is None, s.keys[1] != s.path, not s.path_labels, s.mtime_ns is None, s.path

    main = min(whole, key=rank)
    main.status = "ingested"
    names_of_cuts = {s.name for s in there if s.content_hash != main.content_hash}
    for seen in group:
        seen.month, seen.verdict = source.month, None
        for name in OF_THE_LOG:
            if seen is main or name != "reader":
                setattr(seen, name, getattr(source, name) if seen is main else None)
        if seen is main:
            continue
        is_whole = seen.content_hash == main.content_hash
        seen.status = "duplicate"
        seen.reason = "a copy of a known log" if is_whole else "the start of a known log"
        # It may be all that shows the log's build id, row or labels, or what a cut file of its name is the start of.
        tells_more = seen.name != main.name and (seen.build_id is not None or seen.name in names_of_cuts)
        tells_row = bool(seen.farm_row) and not main.farm_row
        tells_labels = seen.lends_labels or (bool(seen.path_labels) and not main.path_labels)
        seen.kept = seen in there or tells_labels or tells_row or (is_whole and tells_more)
    return main
