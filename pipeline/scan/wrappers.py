"""Takes off what shells, CI systems and containers put around a tool's lines."""

import re
from functools import reduce

from pipeline.scan import loops
from pipeline.scan.draft import Draft
from pipeline.scan.folds import join_continued, unfold_window
from pipeline.scan.loops import FLAGS, SETTLED
from pipeline.scan.powershell import remove_error_records
from pipeline.scan.prefixes import remove_found_prefixes, remove_known_prefix
from pipeline.scan.streams import put_stdout_first, remove_summaries, unquote
from pipeline.scan.wording import DATA, GARBLED, MARK, regex

_MOST_ROUNDS = 16
_REWRITE = MARK["rewrite"] | MARK["rewrite at the start"]
_GARBLED = "|".join(map(re.escape, GARBLED))


def unwrap(log: Draft) -> bool:
    """Layer by layer, from the outside. Returns whether lines may be glued together.

    The parts of a line keep its number, and a line that was joined has that of its first part.
    """
    unfold_window(log)
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        seen, shifted = loops.survey(log.text.data, log.rows, log.wording.starts, log.wording.anywhere)
        if not (rounds_left and _peel(log, seen, shifted)):
            break
    if seen & MARK["stderr"]:
        put_stdout_first(log)
    return bool(seen & MARK["break"] or log.has_log_file)


def break_glued_lines(log: Draft) -> bool:
    def broken(line: str) -> str:
        for entry in DATA["break"]:
            line, count = regex(entry["pattern"]).subn(r"\1\n\2", line)
            log.lost |= count > 0 and entry["lost"]
        return line

    return log.replace((row, broken(log.line(row))) for row in log.having(MARK["break"]))


def _peel(log: Draft, seen: int, shifted: bool) -> bool:
    """Undo the first wrapper that shows, if any does. PowerShell measured its lines with the signs still garbled."""
    for marks, undo in _STEPS:
        if seen & marks and undo(log):
            return True
    return remove_known_prefix(log, seen, shifted) or (shifted and remove_found_prefixes(log))


def _settle_log_file(log: Draft) -> bool:
    """What follows pip's own stamp has met no wrapper."""
    log.rows[log.having(MARK["stamp"]), FLAGS] |= SETTLED
    log.has_log_file = True
    return True


def _rewrite(log: Draft) -> bool:
    def rewritten(line: str) -> str:
        return reduce(lambda text, entry: regex(entry["pattern"]).sub(entry["to"], text), DATA["rewrite"], line)

    return log.replace((row, rewritten(log.line(row))) for row in log.having(_REWRITE))


def _ungarble(log: Draft) -> bool:
    rows = log.having(MARK["garbled"])
    return log.replace((row, regex(_GARBLED).sub(lambda found: GARBLED[found[0]], log.line(row))) for row in rows)


_STEPS = (
    (MARK["opens"], _settle_log_file),
    (MARK["continued"], join_continued),
    (MARK["quoted"], unquote),
    (_REWRITE, _rewrite),
    (MARK["error record"], remove_error_records),
    (MARK["garbled"], _ungarble),
    (MARK["summary"], remove_summaries),
)
