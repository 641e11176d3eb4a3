"""Turns the bytes of many logs into one frame of lines."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from pipeline.extract.console import untangle
from pipeline.extract.grammar import LINK, SIEVE

# Small enough to be split while it is still in the processor's cache.
SLAB_BYTES = 8 << 20
LONGEST_LINE = 4000
# Past so many lines of one log, each further slab is thinned, so that memory follows bytes and not lines.
MOST_LINES = 1_000_000
_KEPT_AT_EACH_END = 5_000
TROUBLE = r"(?i)error|fatal|fail|not found|no such|cannot|killed|denied|no space"

# Stands before each log. Random, so that no log can hold it.
_SEPARATOR = f"#{secrets.token_hex(5)}"
_SEPARATOR_LINE = f"\n{_SEPARATOR}\n".encode()


@dataclass(frozen=True)
class Lines:
    """A `row` counts every line of the batch; an `at` is a position in `body`."""

    body: pl.DataFrame  # row, text; each log's lines are together, between two with no text
    links: pl.DataFrame  # row, text: the index's listing, half of all lines and seldom needed
    starts: pl.Series  # by log: the row before its first line; one more closes the last log

    def locate(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Add the log's number in the batch and the line's number in the log."""
        log = self.starts.search_sorted(lines["row"], side="right") - 1
        return lines.with_columns(log=log, line=pl.col("row") - self.starts.gather(log))

    def between(self, spans: pl.DataFrame) -> pl.DataFrame:
        """The lines from `first` up to but without `end`, for each `key`."""
        return _gather(self.body, spans)

    def links_between(self, spans: pl.DataFrame) -> pl.DataFrame:
        """The links after the line at `first` and before that at `end`, or the end of the same log."""
        first_row = self.body["row"].gather(spans["first"])
        following = self.body[spans["end"]]
        next_log = self.starts.gather(self.starts.search_sorted(first_row, side="right"))
        end_row = following["row"].zip_with(following["text"].is_not_null(), next_log)
        bounds = spans.select("key", first=self.links_before(first_row), end=self.links_before(end_row))
        return _gather(self.links, bounds)

    def links_before(self, rows: pl.Series) -> pl.Series:
        return self.links["row"].search_sorted(rows)


def _gather(lines: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    wanted = (
        spans.filter(pl.col("first") < pl.col("end"))
        .select("key", at=pl.int_ranges("first", "end", dtype=pl.UInt32))
        .explode("at")
    )
    return wanted.hstack(lines[wanted["at"]])


class LineSplitter:
    """Takes logs one by one, and keeps none of their bytes."""

    def __init__(self) -> None:
        self.size = 0
        self.rows = 0
        self._pending: list[bytes] = []
        self._pending_size = 0
        self._slabs: list[pl.DataFrame] = []

    def add(self, content: bytes) -> None:
        self.size += len(content)
        self._pending.append(_SEPARATOR_LINE)
        content = content.removeprefix(b"\xef\xbb\xbf")
        if len(content) > SLAB_BYTES:
            self._split_pending()
            kept = 0
            for piece in _pieces(content):
                slab = self._split(piece)
                kept += slab.height
                self._slabs.append(slab if kept <= MOST_LINES else _thinned(slab))
            return
        self._pending.append(content)
        self._pending_size += len(content)
        if self._pending_size >= SLAB_BYTES:
            self._split_pending()

    def finish(self) -> Lines:
        self._pending.append(_SEPARATOR_LINE)
        self._split_pending()
        lines = pl.concat(self._slabs)
        self._slabs = []
        links = lines.filter("is_link").drop("is_link")
        body = lines.filter(~pl.col("is_link")).drop("is_link")
        is_separator = body["text"] == _SEPARATOR
        starts = body["row"].filter(is_separator)
        body = body.with_columns(text=pl.when(~is_separator).then("text")).rechunk()
        return Lines(untangle(body, starts, LONGEST_LINE), links, starts)

    def _split_pending(self) -> None:
        self._slabs.append(self._split(b"".join(self._pending)))
        self._pending, self._pending_size = [], 0

    def _split(self, text: bytes) -> pl.DataFrame:
        # One call decodes, splits and drops the \r of CRLF. The leading newline keeps Polars from taking
        # the start of a piece for a BOM or a compressed stream.
        lines = pl.read_csv(
            text,
            has_header=False,
            separator="\n",
            quote_char=None,
            schema={"text": pl.String},
            encoding="utf8-lossy",
            raise_if_empty=False,
        ).slice(1)
        first_row, self.rows = self.rows, self.rows + lines.height
        is_link = pl.col("text").str.contains(LINK)
        return lines.with_row_index("row", first_row).drop_nulls().with_columns(is_link=is_link)


def _pieces(content: bytes) -> Iterator[bytes]:
    """Whole lines, each piece after a newline."""
    start = 0
    while start < len(content):
        end = content.find(b"\n", start + SLAB_BYTES) + 1 or len(content)
        yield b"\n" + content[start:end]
        start = end


def _thinned(slab: pl.DataFrame) -> pl.DataFrame:
    """The first and last of all lines, of the facts and of those that speak of trouble."""

    def outer(chosen: pl.Expr) -> pl.Expr:
        rank = chosen.cum_sum()
        return chosen & ((rank <= _KEPT_AT_EACH_END) | (rank + _KEPT_AT_EACH_END > chosen.sum()))

    text = pl.col("text")
    return slab.filter(outer(text.is_not_null()) | outer(text.str.contains(SIEVE)) | outer(text.str.contains(TROUBLE)))
