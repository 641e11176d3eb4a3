"""Reads lines by a list of messages: which one each line is, and what it captures."""

from collections.abc import Iterable
from functools import cache, reduce
from operator import or_

import numpy as np
import polars as pl

from pipeline.compiled_patterns import with_pattern
from pipeline.dialects.loader import COMMON, ERROR, MESSAGES, WARNING, starting
from pipeline.dialects.syntax import FLAG_CAPTURES, TEXT_CAPTURES, Message
from pipeline.extract.files import file_name, normalised, release_of, size_in_bytes
from pipeline.extract.frames import FACTS, MEANINGS, Event, Role, Verdict
from pipeline.scan.keywords import START_LENGTH, starts
from pipeline.scan.lines import Lines
from pipeline.scan.patterns import ascii_classes, group_names
from pipeline.scan.primitives import Array
from pipeline.scan.text import first_four
from pipeline.secrets import masked_series

_LOWER_CASE = 0x20202020  # the bit of each byte by which ASCII's cases differ
_SLICE_LINES = 200_000
_NUMBERS = {id(message): number for number, message in enumerate(MESSAGES)}


def read_lines(lines: Lines, at: pl.Series, messages: list[Message], nesting_indent: int | None) -> pl.DataFrame:
    """Those lines as FACTS. One that is no message has no `wording`, and line 0 is a start."""
    said, name, file, indent = pl.col("said"), pl.col("name"), pl.col("file"), pl.col("indent")
    rows = lines.body[at].with_columns(pl.when(pl.col("line") > 0).then(pl.col("said", "indent")), at=at)
    # Many lines recur within a batch, and are read once.
    first = rows.with_row_index().select(pl.col("index").first().over("said", "indent")).to_series().to_numpy()
    is_first = first == np.arange(len(first))
    distinct = rows[["said", "indent"]].filter(is_first)
    distinct = distinct.select(
        "indent",
        is_error=said.str.starts_with(ERROR),
        is_warning=said.str.starts_with(WARNING),
        # Masked here, so that no capture, name or step's title can hold a credential.
        message=masked_series(_without_level(distinct["said"])),
    )
    top = ~pl.col("in_phase") & (indent.is_not_null() if nesting_indent is None else indent.eq_missing(0))
    read = (
        distinct.hstack(read_messages(distinct["message"], distinct["indent"], messages))
        .with_columns(
            pl.col(FLAG_CAPTURES).is_not_null(),
            file=file_name(file),
            size=size_in_bytes(pl.col("size")),
            count=pl.col("count").cast(pl.Int32, strict=False),
            role=pl.when(indent.is_null()).then(pl.lit("start", Role)).otherwise(pl.col("role").fill_null("remark")),
            event=pl.when("is_warning")
            .then(pl.lit("warning", Event))
            .when("is_error")
            .then(pl.lit("error", Event))
            .otherwise("event"),
            # An error in no known wording may be a tool's last word. A warning never is.
            verdict=pl.when(~pl.col("is_warning")).then(
                pl.coalesce("verdict", pl.when(top & pl.col("is_error")).then(pl.lit("doubt", Verdict)))
            ),
            top=top,
            deep=pl.lit(False) if nesting_indent is None else (indent > nesting_indent).fill_null(False),
        )
        .with_columns(project=normalised(pl.coalesce(name, release_of(pl.when(name.is_null()).then(file), "name"))))
        .drop("indent", "is_error", "is_warning")
    )
    place = (is_first.cumsum(dtype=np.uint32) - 1).take(first)
    return FACTS.of(rows.select("log", "line", "at", ts=lines.times(at)).hstack(read[pl.Series(place)]))


def without_level(said: pl.Expr) -> pl.Expr:
    return said.map_batches(_without_level, pl.String, is_elementwise=True)


def _without_level(said: pl.Series) -> pl.Series:
    """Stripping copies the text, and so does `when` or `coalesce`. So the few lines that need it go alone."""
    rows = (said.str.starts_with(ERROR) | said.str.starts_with(WARNING)).arg_true()
    labels = *COMMON["levels"]["warning"], *COMMON["levels"]["error"]
    return said.clone().scatter(rows, reduce(lambda text, label: text.str.strip_prefix(label), labels, said[rows]))


def may_be(said: pl.Series, messages: Iterable[Message]) -> pl.Series:
    """Whether each line starts as one of the messages does, at whatever indent."""
    sieves = _sieves(tuple(message.pattern for message in messages))
    return reduce(or_, (with_pattern(sieve, said.str.contains) for sieve in sieves))


def starting_like(lines: Lines, at: pl.Series, messages: list[Message]) -> pl.Series:
    """Those of the lines that `may_be` one of the messages. In slices, to spare memory."""
    slices = (at.slice(start, _SLICE_LINES) for start in range(0, len(at) or 1, _SLICE_LINES))
    return pl.concat((some.filter(may_be(lines.body["said"][some], messages)) for some in slices), rechunk=True)


def read_messages(texts: pl.Series, indents: pl.Series, messages: list[Message]) -> pl.DataFrame:
    """For each text, the MEANINGS and captures of the first message that it matches and that may have its indent."""
    heads, indent = first_four(texts) | _LOWER_CASE, indents.fill_null(0).to_numpy()
    unread = texts.is_not_null().to_numpy(writable=True)
    numbers = np.full(len(texts), len(MESSAGES), np.uint32)
    captured: dict[str, list[tuple[Array, pl.Series]]] = {name: [] for name in TEXT_CAPTURES + FLAG_CAPTURES}
    for message in messages:
        may_match = unread & _any(heads & bits == value for bits, value in _heads(message.pattern))
        if message.indents:
            may_match &= _any(indent == allowed for allowed in message.indents)
        if not len(rows := may_match.nonzero()[0].astype(np.uint32)):
            continue
        matches, groups = _matched(texts[pl.Series(rows)], message.pattern)
        numbers[rows[matches]], unread[rows[matches]] = _NUMBERS[id(message)], False
        for group in groups:
            captured[group.name].append((rows[matches], group))
    meaning = _meanings()[pl.Series(numbers)]
    return meaning.hstack([_spread(pieces, len(texts)).alias(name) for name, pieces in captured.items()])


@cache
def _meanings() -> pl.DataFrame:
    """A row for each message, and a last one for a line that is none."""
    keys = [name for name in MEANINGS.schema if name != "wording"]
    rows = pl.DataFrame({key: [getattr(message, key) for message in MESSAGES] for key in keys})
    none = MEANINGS.filled(pl.DataFrame({"names": ["nothing"]}))
    return pl.concat([MEANINGS.of(rows.with_row_index("wording")), none], rechunk=True)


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


@cache
def _sieves(patterns: tuple[str, ...]) -> list[str]:
    """With a pattern that starts with `.*`, the others too would have every line read to its end."""
    loose = [pattern for pattern in patterns if pattern.startswith(".*") and "|" not in pattern]
    others = [pattern for pattern in patterns if pattern not in loose]
    anchored = [f"^(?:{ERROR})*" + starting(others)[1:]] if others else []
    return anchored + [ascii_classes(pattern.removeprefix(".*")) for pattern in loose]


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
