"""Reads lines by a list of messages: which one each line is, and what it captures."""

from collections.abc import Iterable
from functools import cache, reduce
from operator import or_

import numpy as np
import polars as pl

from pipeline.extract.files import file_name, normalised, release_of, size_in_bytes
from pipeline.extract.grammar import ERROR, MESSAGES, WARNING, Message, starting, without_level
from pipeline.scan.compiled import with_pattern
from pipeline.scan.jit import Array
from pipeline.scan.keywords import START_LENGTH, starts
from pipeline.scan.lines import Lines
from pipeline.scan.patterns import ascii_classes, group_names
from pipeline.scan.text import first_four

CAPTURES = ("name", "version", "file", "size", "count", "status", "over", "parent", "python", "backend", "nothing")
_LOWER_CASE = 0x20202020  # the bit of each byte by which ASCII's cases differ


def _enum(values: Iterable[str | None]) -> pl.Enum:
    return pl.Enum(list(dict.fromkeys(filter(None, values))))


# `log` stands before each log's first line, and `other` is a line with nothing but a level.
Role = _enum(["log", "other", *(message.role for message in MESSAGES)])
Phase = _enum(phase for message in MESSAGES for phase in ("resolve", message.phase, message.fails_in))
Event = _enum(["phase_start", "phase_end", *(message.event for message in MESSAGES)])
Tool = _enum(message.tool for message in MESSAGES)
_MEANING = {
    "tool": Tool,
    "role": Role,
    "event": Event,
    "phase": Phase,
    "fails_in": Phase,
    "verdict": pl.Enum(["going", "quiet", "ok", "final", "doubt", "failed"]),
    "signs_off": pl.Enum(["anything", "a_command", "a_search"]),
} | dict.fromkeys(("proves", "asks", "ends", "streams", "in_phase"), pl.Boolean())


@cache
def has_role(*roles: str) -> pl.Expr:
    return pl.any_horizontal(pl.col("role") == role for role in roles)


def read_lines(lines: Lines, at: pl.Series, messages: list[Message]) -> pl.DataFrame:
    """Those lines, each with its time and the meaning and captures of its message. The role is NULL for none.

    `file` is only the last part of its path, and `project` the normalised name that `name` or else `file` gives.
    `size` and `count` are numbers, and `over` and `nothing` only say whether they were captured.
    """
    said, name, file = pl.col("said"), pl.col("name"), pl.col("file")
    rows = lines.body[at].with_columns(pl.when(pl.col("line") > 0).then(pl.col("said", "indent")), at=at)
    # Many lines recur within a batch, and are read once.
    first = rows.with_row_index().select(pl.col("index").first().over("said", "indent")).to_series().to_numpy()
    is_first = first == np.arange(len(first))
    distinct = rows.filter(is_first).select(
        "indent",
        is_error=said.str.starts_with(ERROR),
        is_warning=said.str.starts_with(WARNING),
        message=without_level(said),
    )
    read = (
        distinct.hstack(read_messages(distinct["message"], distinct["indent"], messages))
        .with_columns(
            pl.col("over", "nothing").is_not_null(),
            file=file_name(file),
            size=size_in_bytes(pl.col("size")),
            count=pl.col("count").cast(pl.Int32, strict=False),
        )
        .with_columns(project=normalised(pl.coalesce(name, release_of(pl.when(name.is_null()).then(file), "name"))))
    )
    place = (is_first.cumsum(dtype=np.uint32) - 1).take(first)
    return rows.select("log", "line", "at", ts=lines.times(at)).hstack(read[pl.Series(place)])


def sieved(rows: pl.DataFrame, messages: list[Message]) -> pl.Series:
    """The `at` of those rows of the body that may be one of the messages."""
    patterns = tuple(message.pattern for message in messages)
    return rows["at"].filter(with_pattern(f"^(?:{ERROR})*" + _any_anchored(patterns)[1:], rows["said"].str.contains))


def read_messages(texts: pl.Series, indents: pl.Series, messages: list[Message]) -> pl.DataFrame:
    """For each text, the meaning and captures of the first message that it matches and that may have its indent."""
    heads, indent = first_four(texts) | _LOWER_CASE, indents.fill_null(0).to_numpy()
    unread = texts.is_not_null().to_numpy(writable=True)
    numbers = np.full(len(texts), len(messages), np.uint32)
    captured: dict[str, list[tuple[Array, pl.Series]]] = {name: [] for name in CAPTURES}
    for number, message in enumerate(messages):
        may_match = unread & _any(heads & bits == value for bits, value in _heads(message.pattern))
        if message.indents:
            may_match &= _any(indent == allowed for allowed in message.indents)
        if not len(rows := may_match.nonzero()[0].astype(np.uint32)):
            continue
        matches, groups = _matched(texts[pl.Series(rows)], message.pattern)
        numbers[rows[matches]], unread[rows[matches]] = number, False
        for group in groups:
            captured[group.name].append((rows[matches], group))
    meanings = [[getattr(message, name) for name in _MEANING] for message in messages]
    nothing = [False if dtype == pl.Boolean else None for dtype in _MEANING.values()]
    meaning = pl.DataFrame([*meanings, nothing], schema=_MEANING, orient="row")[pl.Series(numbers)]
    return meaning.hstack([_spread(pieces, len(texts)).alias(name) for name, pieces in captured.items()])


def _matched(texts: pl.Series, pattern: str) -> tuple[Array, list[pl.Series]]:
    """Which texts match, and what each group captures in those."""
    if not group_names(pattern):
        return with_pattern(_anchored(pattern), texts.str.contains).to_numpy(), []
    # A match may capture nothing, but for this empty group.
    proof, *groups = with_pattern(_anchored(f"(?P<proof>)(?:{pattern})"), texts.str.extract_groups).struct.unnest()
    matches = proof.is_not_null()
    return matches.to_numpy(), [group.filter(matches) for group in groups]


def _any(masks: Iterable[Array]) -> Array:
    return reduce(or_, masks)


@cache
def _heads(pattern: str) -> set[tuple[int, int]]:
    """For each way in which a match may start: which bits of its first four bytes are known, and their values."""
    texts = [start.encode()[:START_LENGTH] for start in starts(pattern)]
    known = [((1 << 8 * len(text)) - 1, int.from_bytes(text, "little")) for text in texts]
    return {(bits, (value | _LOWER_CASE) & bits) for bits, value in known}


_any_anchored = cache(starting)


@cache
def _anchored(pattern: str) -> str:
    return ascii_classes(f"^(?:{pattern})")


def _spread(pieces: list[tuple[Array, pl.Series]], height: int) -> pl.Series:
    """One column from pieces that say at which rows their values lie."""
    values = pl.concat([pl.Series([None], dtype=pl.String), *(values for _, values in pieces)], rechunk=True)
    place = np.zeros(height, np.uint32)
    if pieces:
        place[np.concatenate([rows for rows, _ in pieces])] = np.arange(1, len(values))
    return values[pl.Series(place)]
