"""Takes off what another program put before each of a tool's lines."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from pipeline.scan import loops
from pipeline.scan.automata import Automaton, automaton
from pipeline.scan.draft import Draft
from pipeline.scan.loops import END, FLAGS, FOUND, INNER, MARGIN, MARKS, SETTLED, START
from pipeline.scan.patterns import any_of
from pipeline.scan.primitives import Array
from pipeline.scan.wording import DATA, MARK, regex

_FOUND = DATA["found_prefix"]
_WORDS = any_of(_FOUND["varying"])
_FURTHER_IN = "(.*?[^0-9])" + any_of(entry["pattern"] for entry in DATA["prefix"] if entry.get("nests")) + " *$"
_LONGEST_PREFIX = 200
_MOST_SHAPES = 8
_PADDED = 12


def _mark(entry: dict[str, Any], *keys: str) -> int:
    """Of the first of those patterns that the entry has."""
    return next((MARK[f"{entry['id']} {key}"] for key in keys if key in entry), 0)


_KNOWN = [
    (entry, _mark(entry, "sign", "pattern"), _mark(entry, "proof", "sign", "pattern")) for entry in DATA["prefix"]
]


def remove_known_prefix(log: Draft, seen: int, shifted: bool) -> bool:
    """The first of wrappers.toml that the log proves."""
    for entry, mark, proof in _KNOWN:
        if not (seen & mark and seen & proof):
            continue
        marks = log.rows[:, MARKS]
        if entry.get("before_a_tool") and not (shifted and (marks[marks & mark > 0] & (MARGIN | INNER)).any()):
            continue
        if "share" in entry and np.count_nonzero(marks & mark) < entry["share"] * len(marks):
            continue
        loops.measure(log.text.data, log.rows, _alone(entry["pattern"], mark), mark)
        starts = log.rows[:, START].copy()
        loops.take_off(log.text.data, log.rows)
        if (log.rows[:, START] > starts).any():
            if entry.get("streams"):
                _part_streams(log, entry, starts, seen)
            return True
    return False


@cache
def _alone(pattern: str, mark: int) -> Automaton:
    return automaton({mark: [pattern]})


def _part_streams(log: Draft, entry: dict[str, Any], old_starts: Array, seen: int) -> None:
    """Put each stream's lines together, where its first one stood."""
    rows, word = log.rows, log.rows[:, FOUND]
    stream = word + ((rows[:, MARKS] & _mark(entry, "restart") > 0).cumsum() << 44)
    _, firsts, streams = np.unique(stream, return_index=True, return_inverse=True)
    order = np.where(word > 0, firsts[streams], np.arange(len(rows))).argsort(kind="stable")
    if seen & _mark(entry, "pause"):
        paused, resumed = (rows[order, MARKS] & _mark(entry, key) > 0 for key in ("pause", "resume"))
        order = order[~(paused | (np.roll(paused, 1) & resumed))]
    log.rows = rows.take(order, axis=0)
    if entry.get("heading"):
        firsts = firsts[word[firsts] > 0]
        headings = rows[firsts]
        headings[:, START], headings[:, END], headings[:, FLAGS] = old_starts[firsts], rows[firsts, START], SETTLED
        log.rows = np.insert(log.rows, order.argsort()[firsts], headings, axis=0)


class _Before(NamedTuple):
    """What stands before one of a tool's own lines."""

    prefix: str
    gap: int  # the blanks after it
    at_margin: bool


def remove_found_prefixes(log: Draft) -> bool:
    """What stands before a tool's own line is a prefix, and comes off every line that starts alike."""
    rows, text = log.rows, log.text.data.data
    own = np.flatnonzero(rows[:, MARKS] & (MARGIN | INNER))
    # Once a command has ended, what follows is not nested in it, so each part of a log is judged alone.
    edges = [0, *(own[rows[own, MARKS] & MARK["closing"] > 0] + 1).tolist(), len(rows)]
    ends = rows[:, START].copy()
    for (first, end), some in zip(pairwise(edges), np.split(own, own.searchsorted(edges[1:-1])), strict=True):
        befores: dict[tuple[bytes, bool], int] = defaultdict(int)
        for start, found, marks in rows[some][:, [START, FOUND, MARKS]].tolist():
            befores[bytes(text[start:found]), bool(marks & MARGIN)] += 1
        for pattern, fewest in _shapes(befores):
            matches = map(re.compile(pattern.encode()).match, repeat(text), *rows[first:end, [START, END]].T)
            hits = np.fromiter((found.end() if found else 0 for found in matches), np.int64)
            if np.count_nonzero(hits) >= min(fewest, end - first):
                np.copyto(ends[first:end], hits, where=hits > 0)
    rows[:, FOUND] = np.where(rows[:, FLAGS] & SETTLED, rows[:, START], ends)
    if is_found := bool((rows[:, FOUND] > rows[:, START]).any()):
        loops.take_off(log.text.data, rows)
    return is_found


def _shapes(befores: dict[tuple[bytes, bool], int]) -> Iterator[tuple[str, int]]:
    """A pattern for each kind of prefix, the longest first, and the fewest lines that must have it."""
    counted = [(_before(text.decode(errors="replace"), margin), count) for (text, margin), count in befores.items()]
    has_bare = any(not prefix and gap <= (0 if at_margin else 2) for (prefix, gap, at_margin), _ in counted)
    is_label, is_nested = regex(_FOUND["label"]).search, regex(rf"\s|(?:{_FOUND['nesting']})?$").match
    shapes: dict[str, list[_Before]] = defaultdict(list)
    for before, count in counted:
        prefix = before.prefix
        may_be = len(prefix) <= _LONGEST_PREFIX and (before.gap or is_label(prefix))
        if may_be and not (has_bare and is_nested(prefix)) and not regex(_FOUND["never"]).search(prefix):
            shapes[_generalised(prefix)] += [before] * count
    common = sorted(shapes, key=lambda shape: (len(shapes[shape]), shape))[-_MOST_SHAPES:]
    for shape in sorted(common, key=lambda shape: (min(len(it.prefix) for it in shapes[shape]), shape), reverse=True):
        gap = min(it.gap for it in shapes[shape])
        # Lines that may be indented tell where the margin is only if no other does.
        if not any(it.at_margin and it.gap == gap for it in shapes[shape]):
            gap = max(gap - 2, min(gap, 1))
        # Prose may quote a tool's line, so a prefix must recur, unless it is a label or was padded to the width.
        is_sure = all(it.gap >= _PADDED or is_label(it.prefix) for it in set(shapes[shape]))
        yield rf"{shape}(?:[ \t]{{{gap}}}|[ \t]*$)", 1 if is_sure else 2


def _before(text: str, at_margin: bool) -> _Before:
    # A known prefix further in is left for the next round.
    if outer := len(text) <= 2 * _LONGEST_PREFIX and regex(_FURTHER_IN).match(text):
        text, at_margin = outer[1], True
    prefix = text.rstrip(" \t")
    return _Before(prefix, len(text) - len(prefix), at_margin)


def _generalised(prefix: str) -> str:
    """A pattern for the prefix with other numbers, dates, levels and padding."""
    # A level at the very end stays as it is, since its padding cannot be told from the tool's indent.
    marked = regex(rf"\b{_WORDS}\b( *[^ \w]| +)").sub("\x01\\1", prefix)
    marked = regex(r" *(?:\b[0-9a-f]*\d[0-9a-f]*\b|\d+)").sub("\x02", marked)
    marked = regex(" +").sub(" ", marked).replace("\x01 ", "\x01")
    # A number takes all its digits, or a line of digits could be shared out among several in countless ways.
    general = {"\x01": f"{_WORDS} *", "\x02": " *[0-9a-f]+(?![0-9])", " ": " +"}
    return "".join(general.get(sign) or re.escape(sign) for sign in marked)
