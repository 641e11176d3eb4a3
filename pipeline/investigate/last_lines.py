"""The end of a build that was stopped or cut."""

import polars as pl

from pipeline.scan.lines import Lines
from pipeline.secrets import masked_text

_COUNT, _LONGEST, _LONGEST_MASKED = 10, 240, 4000


def last_lines(lines: Lines, own: range, log: int = 0) -> list[str]:
    """Of one log of the batch, among the line numbers `own`."""
    at = lines.body.with_row_index("at").filter(pl.col("line").is_between(own.start, own.stop - 1), log=log)["at"]
    # Masked together and uncut, since a key takes several lines and half a token is not recognised.
    text = masked_text("\n".join(lines.indented(at.tail(_COUNT)).str.head(_LONGEST_MASKED)))
    return [line[:_LONGEST] for line in text.split("\n")] if len(at) else []
