"""The lines of a batch of logs, and ways to get at some of them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from pipeline.scan.loops import ENDED, INDENTED, NO_SUCH_TIME
from pipeline.scan.primitives import Array
from pipeline.scan.text import Text

TEXT = pl.col("text")


class Lines(NamedTuple):
    """A line's address is its `log` and `line`. `at` is its row in `body`, and a span is the rows `first` to `end`.

    Each log's lines are together, after an empty line 0. Other empty lines and the index's links are not in `body`.
    """

    body: pl.DataFrame  # log, line, indent, and `said`: what follows stamp and indent, without trailing blanks
    links: pl.DataFrame  # the same for the few links that can matter, and the `at` of the body's line before each
    logs: pl.DataFrame  # by log: `unterminated` (no newline ends it), `lost` (it shows lost lines), `thinned`,
    # and `unwrapped` (it is no clean --log file)
    text: Text
    stamp_widths: Array  # by `at`: 1 if the line had a stamp, else 0,
    links_before: Array  # and how many links the batch has had before it

    def between(self, spans: pl.DataFrame) -> pl.DataFrame:
        """The lines from `first` up to but without `end` of each span, with its `key` and their `at`."""
        return rows_between(self.body, spans)

    def links_between(self, spans: pl.DataFrame) -> pl.DataFrame:
        """The links that follow the lines of each span, with its `key`."""
        at = self.links["at"]
        bounds = spans.select("key", first=at.search_sorted(spans["first"]), end=at.search_sorted(spans["end"]))
        return rows_between(self.links.rename({"at": "after"}), bounds).drop("at").rename({"after": "at"})

    def search(self, spans: pl.DataFrame, found: pl.Expr) -> pl.Series:
        """What is `found` in each span's `text`, with indents and newlines. Quick if a literal leads the pattern."""
        places = self._places(spans["first"].to_numpy(), spans["end"].to_numpy() - 1)
        # One more row, or Polars would take a single giant span for a scalar, and copy it four times.
        texts = self.text.strings(*(np.append(some, 0) for some in places))
        return texts.to_frame("text").select(found).to_series().head(spans.height)

    def indented(self, at: pl.Series) -> pl.Series:
        """Those lines with their indents."""
        return self.text.strings(*self._places(at.to_numpy(), at.to_numpy()))

    def times(self, at: pl.Series) -> pl.Series:
        """The stamps of those lines, in UTC if they name their offset; NULL for none."""
        times = pl.Series(self.text.times[at.to_numpy()])
        return times.set(times <= NO_SUCH_TIME, None).cast(pl.Datetime("us"))

    def _places(self, first: Array, last: Array) -> tuple[Array, Array]:
        starts = self.text.columns[INDENTED][first]
        return starts, self.text.columns[ENDED][last].clip(min=starts)


def rows_between(rows: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """The rows from `first` up to but without `end` of each span, with its `key` and their position `at`."""
    at, sizes = positions(spans["first"], spans["end"]), _sizes(spans["first"], spans["end"])
    key = pl.Series("key", spans["key"].to_numpy().repeat(sizes))
    return pl.DataFrame([key, at]).hstack(rows[at])


def positions(first: pl.Series, end: pl.Series) -> pl.Series:
    """Each `at` from `first` up to but without `end`, span by span."""
    sizes = _sizes(first, end)
    shifts = (first.fill_null(0).to_numpy() - (sizes.cumsum() - sizes)).astype(np.uint32)
    at = shifts.repeat(sizes)
    at += np.arange(len(at), dtype=np.uint32)
    return pl.Series("at", at)


def _sizes(first: pl.Series, end: pl.Series) -> Array:
    """0 for a span that is empty, or lacks an end."""
    sizes: Array = np.nan_to_num(end.to_numpy().astype(float) - first.to_numpy()).clip(min=0).astype(np.int64)
    return sizes


def merged(rows: pl.DataFrame, more: pl.DataFrame, order: pl.Series) -> pl.DataFrame:
    """Both frames' rows, sorted by `order`, which is nearly sorted. Those with NULL are left out."""
    wanted = order.is_not_null().arg_true().to_numpy()
    sources = pl.Series(wanted[order.drop_nulls().to_numpy().argsort(kind="stable")])
    # Gathering from two chunks is slow, and to join them for all columns at once would hold a third copy.
    return pl.DataFrame([pl.concat([column, more[column.name]], rechunk=True)[sources] for column in rows])


def first_and_last(chosen: pl.Expr, count: int) -> pl.Expr:
    """Whether a row is among the first or the last `count` of the chosen."""
    rank = chosen.cum_sum()
    return chosen & ((rank <= count) | (rank + count > chosen.sum()))
