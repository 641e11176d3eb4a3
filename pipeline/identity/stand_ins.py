"""A file that shows no tool's run is a log while the farm speaks of it."""

from pipeline.identity import fingerprint
from pipeline.identity.labels import from_json
from pipeline.identity.seen import A_STEP, SeenFile, grouped
from pipeline.identity.verdicts import BY_BUILD_ID, IMPORTED_BY_HAND, verdict_of


def make_logs(archive: str, seen_files: list[SeenFile]) -> set[SeenFile]:
    """Returns the files that are logs from now on. They have no rows until they are read again."""
    made = {s for s in seen_files if s.kept and _is_spoken_of(s)}
    for same_id in grouped((s for s in seen_files if s.kept and s.build_id is not None), lambda s: s.build_id):
        made |= _one_for_a_build_id(same_id, made)
    for seen in made:
        seen.log_id = fingerprint.log_id(archive, seen.build_id, seen.content_hash)
        seen.status, seen.reason, seen.verdict_read, seen.build_count = "ingested", None, None, 0
    return made


def _is_spoken_of(seen: SeenFile) -> bool:
    if seen.reason == A_STEP:
        return bool(seen.farm_row)
    was_read = seen.status == "not_a_log" and seen.content_hash is not None and seen.reason != IMPORTED_BY_HAND
    return was_read and bool(verdict_of(seen.farm_row, seen.path_labels | from_json(seen.given_labels)))


def _one_for_a_build_id(same_id: list[SeenFile], made: set[SeenFile]) -> set[SeenFile]:
    """A lock file or an error page beside a build's real log is no second build."""
    standing_in = [s for s in same_id if (s.verdict or "").startswith(BY_BUILD_ID)]
    has_a_log = any((s.is_log or s in made) and s not in standing_in for s in same_id)
    candidates = [] if has_a_log else [s for s in same_id if s.id_verdict]
    chosen = max(candidates, key=lambda s: (s.mtime_ns is not None, s.unpacked_size, s.fresh, s.path), default=None)
    for seen in same_id:
        if seen is not chosen:
            seen.id_verdict = None
            if seen in standing_in:
                seen.status, seen.reason, seen.kept = "not_a_log", "shows no build", seen.mtime_ns is not None
                seen.log_id = seen.verdict = seen.verdict_read = seen.outcome = seen.build_count = None
    return {chosen} if chosen and not chosen.is_log else set()
