"""Joins the lines that were broken at the edge of a window, or written in parts."""

from collections.abc import Mapping

import numpy as np

from pipeline.scan import loops
from pipeline.scan.draft import Draft
from pipeline.scan.loops import FLAGS, FOUND, NUMBER, RETURNED
from pipeline.scan.wording import DATA, MARK, regex

_RECORD, _CONTINUED = DATA["error_record"], DATA["continued"]
_NARROWEST, _WIDEST = 60, 300
_FEWEST_FOLDS = 3
_MOST_STREAMS_APART = 100


def starts_anew(log: Draft) -> str:
    """A pattern for the lines that are never the rest of another."""
    return f"{log.wording.tool}|{_RECORD['position']}|{_RECORD['quote']}|{_RECORD['field']}"


def join(log: Draft, glues: Mapping[int, str]) -> bool:
    """Each of those rows, in rising order, goes on in the next, after its glue."""
    parts: dict[int, list[str]] = {}
    whole: list[str] = []
    for row, glue in glues.items():
        if row not in parts:
            parts[row] = whole = [log.line(row)]
        whole += glue, log.line(row + 1)
        parts[row + 1] = []
    return log.replace((row, "".join(texts)) for row, texts in parts.items())


def unfold_window(log: Draft) -> None:
    """Text copied from a terminal has no line wider than the window, and lines of all kinds that just fill it."""
    width, count = loops.widest(log.text.data, log.rows, _WIDEST)
    if not _NARROWEST <= width <= _WIDEST or count < _FEWEST_FOLDS:
        return
    full = np.flatnonzero((log.rows[:-1, FOUND] == width) & (np.diff(log.rows[:, NUMBER]) == 1)).tolist()
    if len({_first_word(log.line(row)) for row in full}) < _FEWEST_FOLDS:
        return
    cut = [row for row in full if not regex(starts_anew(log)).match(log.line(row + 1))]
    # Padded lines and tables fill the window too, but end in blanks or go on alike.
    telling = [
        word
        for line, rest in ((log.line(row), log.line(row + 1)) for row in cut)
        if rest[0] != " " and not line.endswith("  ")
        if (word := _first_word(line)) and _first_word(rest) not in (word, "")
    ]
    if len(set(telling)) >= _FEWEST_FOLDS and 2 * len(telling) > len(cut):
        join(log, dict.fromkeys(cut, ""))


def join_continued(log: Draft) -> bool:
    """GitLab marks the rest of a line, which may follow lines of other streams."""
    prefix, parts = regex(_CONTINUED["prefix"]).match, dict[int, list[str]]()
    wholes: dict[int, list[str]] = {}
    redraws = not log.rows[0, FLAGS] & RETURNED  # or else every line ends in \r
    for row in log.having(MARK["continued"]):
        if not (rest := prefix(log.line(row))):
            continue
        for before in range(row - 1, max(row - _MOST_STREAMS_APART, -1), -1):
            if (first := prefix(log.line(before))) and first["stream"] == rest["stream"]:
                is_over = redraws and log.rows[before, FLAGS] & RETURNED
                if not (is_over or regex(_CONTINUED["whole"]).search(first.string) or _is_redrawn(log, before)):
                    wholes[row] = wholes.get(before) or parts.setdefault(before, [first.string])
                    wholes[row].append(rest.string[rest.end() :])
                    parts[row] = []
                break
    return log.replace((row, "".join(parts[row])) for row in sorted(parts))


def _is_redrawn(log: Draft, row: int) -> bool:
    return bool(log.rows[row, NUMBER] == log.rows[row + 1, NUMBER])


def _first_word(line: str) -> str:
    return found[0] if (found := regex("[A-Za-z]+").search(line)) else ""
