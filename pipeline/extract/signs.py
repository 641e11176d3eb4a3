"""Finds which dialects each log shows, so that no other is looked for in it."""

from collections.abc import Iterator

import polars as pl

from pipeline.dialects.loader import DIALECTS
from pipeline.dialects.syntax import Dialect
from pipeline.extract.columns import log_spans
from pipeline.extract.messages import may_be, starting_like
from pipeline.scan.lines import Lines, positions

_SIGNS = [
    (dialect, [message for message in dialect.messages if message.proves == "run" or message.asks])
    for dialect in DIALECTS
    if not dialect.usual
]


def rows_by_dialect(lines: Lines) -> Iterator[tuple[Dialect, pl.Series]]:
    """Each dialect but the usual one, with the `at` of every line of the logs that show a sign of it."""
    # A clean --log file is the usual tool's alone.
    if not lines.logs["unwrapped"].any():
        return
    logs = log_spans(lines)
    at = _rows_of(logs.filter(lines.logs["unwrapped"]))
    rows = lines.body[starting_like(lines, at, [message for _, signs in _SIGNS for message in signs])]
    texts = rows.group_by("said", "indent").agg(pl.col("log").unique())
    for dialect, signs in _SIGNS:
        shown = texts
        if all(message.indents for message in signs):
            shown = texts.filter(pl.col("indent").is_in([indent for sign in signs for indent in sign.indents or ()]))
        if shown.height and (shown := shown.filter(may_be(shown["said"], signs))).height:
            yield dialect, _rows_of(logs.filter(pl.col("log").is_in(shown["log"].explode().implode())))


def _rows_of(spans: pl.DataFrame) -> pl.Series:
    return positions(spans["first"], spans["end"])
