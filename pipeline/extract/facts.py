"""Finds the lines that carry facts. Where dialects share a wording, a line has a reading in each."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from pipeline.compiled_patterns import with_pattern
from pipeline.dialects.loader import COMMON_MESSAGES, DEPTHS, ERROR, USUAL, WARNING, starting
from pipeline.dialects.syntax import Dialect, Message
from pipeline.extract.messages import may_be, read_lines, starting_like
from pipeline.extract.unboxing import Unboxed
from pipeline.scan.lines import Lines

_IN_EVERY_LOG = [message for message in USUAL.messages if not message.stands_in] + COMMON_MESSAGES
_STAND_INS = [message for message in USUAL.messages if message.stands_in]


def _sieve(messages: Iterable[Message]) -> str:
    # A wording that starts with `.*` would have every line read to its end. Without a level, one word must do for that.
    return starting([ERROR, WARNING, *(message.pattern for message in messages)]).replace("|.* ", "|[^ ]* ")


# These pass the lines that may carry a fact: at indent 0, and at any other.
_TOP_SIEVE = _sieve(_IN_EVERY_LOG)
_DEEPER_SIEVE = _sieve(message for message in _IN_EVERY_LOG if message.indents != [0])


def find_facts(text: Unboxed) -> dict[int, list[pl.DataFrame]]:
    """By depth, the FACTS of each dialect. The last of the tools' are the usual one's, and those that any may show."""
    found: dict[int, list[pl.DataFrame]] = {}
    for dialect, at in text.readable:
        if (facts := _of_dialect(text.lines, dialect, at)).height:
            found.setdefault(dialect.depth, []).append(facts)
    found.setdefault(DEPTHS["tool"], []).append(_usual_and_common(text.lines))
    return found


def find_stand_ins(lines: Lines, spans: pl.DataFrame) -> pl.DataFrame | None:
    """The FACTS that count only in a run that shows no step, each with the `key` of its span."""
    rows = lines.between(spans)
    if rows.is_empty() or (rows := rows.filter(may_be(rows["said"], _STAND_INS))).is_empty():
        return None
    facts = read_lines(lines, rows["at"], _STAND_INS, USUAL.nesting_indent)
    return facts.with_columns(rows["key"]).drop_nulls("wording")


def _of_dialect(lines: Lines, dialect: Dialect, at: pl.Series) -> pl.DataFrame:
    at = starting_like(lines, at, dialect.messages)
    return read_lines(lines, at, dialect.messages, dialect.nesting_indent).drop_nulls("wording")


def _usual_and_common(lines: Lines) -> pl.DataFrame:
    body = lines.body
    at_top = (body["indent"] == 0).to_numpy()
    # The sieve for the commoner kind of line goes first, so that few are read twice.
    if 2 * np.count_nonzero(at_top) > len(at_top):
        for_all, for_others, others = _TOP_SIEVE, _DEEPER_SIEVE, ~at_top
    else:
        for_all, for_others, others = _DEEPER_SIEVE, _TOP_SIEVE, at_top
    passed = with_pattern(for_all, body["said"].str.contains).to_numpy(writable=True)
    again = np.flatnonzero(others & (passed if for_all is _TOP_SIEVE else ~passed))
    passed[again] = with_pattern(for_others, body["said"].gather(again).str.contains).to_numpy()
    passed |= body["line"].to_numpy() == 0
    return read_lines(lines, pl.Series(np.flatnonzero(passed), dtype=pl.UInt32), _IN_EVERY_LOG, USUAL.nesting_indent)
