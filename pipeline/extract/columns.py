"""The expressions and joins that the engine is written in. Rows are in the order of the lines."""

from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from pipeline.dialects.loader import DIALECTS, MESSAGES
from pipeline.dialects.syntax import Dialect, Message
from pipeline.scan.lines import Lines, rows_between

_CUT = " [...] "
_KEY = pl.col("key")
_ROW = pl.int_range(pl.len(), dtype=pl.UInt32)
FIRST_OF_RUN, LAST_OF_RUN = _KEY.ne_missing(_KEY.shift()), _KEY.ne_missing(_KEY.shift(-1))


@cache
def is_one_of(column: str, *values: str) -> pl.Expr:
    """Never NULL, and quicker on an Enum than is_in."""
    return pl.any_horizontal(pl.col(column).eq_missing(value) for value in values)


def has_role(*roles: str) -> pl.Expr:
    return is_one_of("role", *roles)


def has_verdict(*verdicts: str) -> pl.Expr:
    return is_one_of("verdict", *verdicts)


def has_event(*events: str) -> pl.Expr:
    return is_one_of("event", *events)


PROVES = is_one_of("proves", "run")
INSTALLS_REQUIREMENTS = is_one_of("phase", "build_dependencies", "backend_dependencies")


def of_dialects(chosen: Callable[[Dialect], object]) -> pl.Expr:
    """Whether a row's `tool` is one of those."""
    return _has_tool(tuple(bool(chosen(dialect)) for dialect in DIALECTS))


@cache
def _has_tool(chosen: tuple[bool, ...]) -> pl.Expr:
    return pl.lit(pl.Series(chosen)).gather(pl.col("tool").to_physical()).fill_null(False)


def of_messages(chosen: Callable[[Message], object]) -> pl.Expr:
    """Whether a fact is one of those."""
    return _has_wording(tuple(map(bool, map(chosen, MESSAGES))))


@cache
def _has_wording(chosen: tuple[bool, ...]) -> pl.Expr:
    return pl.lit(pl.Series(chosen)).gather("wording").fill_null(False)


@cache
def dialect_says(key: str) -> pl.Expr:
    """The text under that key in the dialect of a row's `tool`."""
    values = pl.Series([getattr(dialect, key) for dialect in DIALECTS], dtype=pl.String)
    return pl.lit(values).gather(pl.col("tool").to_physical())


def latest(condition: pl.Expr, value: pl.Expr, since: pl.Expr) -> pl.Expr:
    """The value at the last row, this one included, that met the condition since a row that met `since`."""
    return pl.when(condition).then(value).gather(pl.when(condition | since).then(_ROW).forward_fill())


def upcoming(condition: pl.Expr, value: pl.Expr, until: pl.Expr) -> pl.Expr:
    """The value at the next row that meets the condition, if that comes before any row that meets `until`."""
    source = pl.when(condition | until).then(_ROW).shift(-1).backward_fill()
    return pl.when(condition & ~until).then(value).gather(source)


def key_in(rows: pl.DataFrame) -> pl.Expr:
    return _KEY.is_in(rows["key"].implode())


def joined(rows: pl.DataFrame, *others: pl.DataFrame, on: str = "key") -> pl.DataFrame:
    for other in others:
        rows = rows.join(other, on=on, how="left", maintain_order="left")
    return rows


def inside(inner: pl.DataFrame, outer: pl.DataFrame) -> pl.DataFrame:
    """Each row of `inner` once for each span of `outer` in which it starts, with that one's columns as outer_NAME."""
    inner = inner.sort("first", maintain_order=True)
    bounds = {edge: inner["first"].search_sorted(outer[edge]) for edge in ("first", "end")}
    pairs = rows_between(inner.rename({"key": "own_key"}), pl.DataFrame(bounds).with_row_index("key"))
    around = outer[pairs["key"]].rename(lambda name: f"outer_{name}")
    return pairs.drop("key", "at").rename({"own_key": "key"}).hstack(around)


def last_by(rows: pl.DataFrame, group: str, *order: str | pl.Expr) -> pl.DataFrame:
    """The last row of each group."""
    return rows.sort(group, *order, maintain_order=True).filter(pl.col(group).ne_missing(pl.col(group).shift(-1)))


def log_spans(lines: Lines) -> pl.DataFrame:
    """`log`, `first` and `end` of each log, in the order of the lines."""
    bounds = lines.body["log"].to_numpy().searchsorted(np.arange(lines.logs.height + 1, dtype=np.uint32))
    edges = bounds.astype(np.uint32)
    return pl.DataFrame({"first": edges[:-1], "end": edges[1:]}).with_row_index("log")


def shortened(text: pl.Expr, longest: int) -> pl.Expr:
    """Both ends of a text that is too long, with a mark between them."""
    long = pl.when(text.str.len_bytes() > longest).then(text)
    long = pl.when(long.str.len_chars() > longest).then(long)
    tail = longest // 3
    return pl.coalesce(long.str.head(longest - tail - len(_CUT)) + _CUT + long.str.tail(tail), text)


def seconds(duration: pl.Expr) -> pl.Expr:
    """NULL if the clock stepped back. Rounded, since Polars divides one row and many in ways that differ slightly."""
    milliseconds = duration.dt.total_milliseconds()
    return pl.when(milliseconds >= 0).then((milliseconds / 1000).round(3))
