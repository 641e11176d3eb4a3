"""Takes off the margins that a tool puts before quoted output, and joins the lines that it wrapped."""

from typing import NamedTuple

import polars as pl

from pipeline.dialects.loader import starting
from pipeline.dialects.syntax import Dialect, Wrapping
from pipeline.extract.signs import rows_by_dialect
from pipeline.scan.lines import Lines

_SAID, _INDENT, _LOG = pl.col("said"), pl.col("indent"), pl.col("log")
# An emptied line keeps its row. So deep an indent ends no traceback.
_EMPTIED_INDENT = 1 << 20
# A line that starts so is no continuation, however full the one before it is.
_FRESH = starting(
    [
        r"File(?: \x22|$)|Traceback \(|[\w.]*(?:Error|Exception|Warning): ",
        r"(?:error|warning|hint|help|note|ERROR|WARNING): ",
        r"(?:running|copying|creating|writing|reading|adding|building) \S",
        r"[^\s:]+:\d+:(?:\d+:)? (?:fatal|error|warn|note|ERR)",
        r"-- |\*\*\* |\[std|compilation terminated|collect2: |CMake (?:Error|Warning)|And because |Because |[\^~]+$",
    ]
)
# To even out a paragraph, a wrapper may break a line so much earlier than it must.
_SLACK = 14


class Unboxed(NamedTuple):
    lines: Lines  # as the builds printed them
    readable: list[tuple[Dialect, pl.Series]]  # the dialects that some log shows, and the `at` of what each may read


def unboxed(lines: Lines) -> Unboxed:
    printed, readable = lines.body, []
    for dialect, at in rows_by_dialect(lines):
        # What another has quoted behind its margin is output, and no run of this one.
        own = at if lines.body is printed else at.filter((lines.body["indent"] == printed["indent"]).gather(at))
        readable.append((dialect, own))
        if dialect.margin or dialect.wrapping:
            lines = _with_rows(lines, at, _without_margins(lines.body[at], dialect))
    return Unboxed(lines, readable)


def _with_rows(lines: Lines, at: pl.Series, rows: pl.DataFrame) -> Lines:
    differs = (lines.body["said"][at] != rows["said"]) | (lines.body["indent"][at] != rows["indent"])
    if not differs.any():
        return lines
    return lines._replace(body=_scattered(lines.body, at.filter(differs), rows.filter(differs)))


def _scattered(rows: pl.DataFrame, at: pl.Series, new: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(rows[name].clone().scatter(at, new[name]) for name in ("said", "indent"))


def _without_margins(rows: pl.DataFrame, dialect: Dialect) -> pl.DataFrame:
    """The same rows of the body. A wrapped line is whole in its first row, and its other rows are empty."""
    plain = rows
    # Replacing copies the text, so only the lines that have a margin go through it.
    if dialect.margin and len(at := rows["said"].str.contains(margin := starting([dialect.margin])).arg_true()):
        bare = _SAID.str.replace(margin + " *", "")
        taken = (_SAID.str.len_chars() - bare.str.len_chars()).cast(pl.Int32)
        plain = _scattered(rows, at, rows[at].with_columns(said=bare, indent=_INDENT + taken))
    return _joined(rows, plain, dialect.wrapping, dialect.margin) if dialect.wrapping else plain


def _joined(rows: pl.DataFrame, plain: pl.DataFrame, wrapping: Wrapping, margin: str | None) -> pl.DataFrame:
    opens = pl.lit(rows["said"].str.contains(starting([wrapping.box])))
    if not rows.select(opens.any()).item():
        return plain
    edge = pl.when(opens).then(pl.lit(rows["indent"])).when(pl.col("line") == 0).then(_EMPTIED_INDENT).forward_fill()
    beside_rule = _SAID.str.starts_with("│")
    as_printed = rows.select(
        # A margin that is more than a rule and blanks starts an item.
        item=_SAID.str.contains(starting([margin or "$^"])) & ~beside_rule,
        length=_INDENT + _SAID.str.len_chars().cast(pl.Int32),
        printed_indent="indent",
        beside_rule=beside_rule,
    )
    marked = plain.hstack(as_printed).with_columns(edge=edge, opens=opens)
    edge, length = pl.col("edge"), pl.col("length")
    outside = (pl.col("printed_indent") <= edge) & (edge >= _INDENT) & (_SAID != "")
    boxed = pl.when("opens").then(True).when(outside).then(False)
    marked = marked.with_columns(boxed=boxed.forward_fill().fill_null(False))
    # A terminal may be wider. One long word can overstep any width.
    widest = pl.when(pl.col("boxed") & _SAID.str.contains(" ", literal=True)).then(length).max().over(_LOG)
    # The rest of a headline stands nearer to the rule. Once that is broken, the box is no wider than its lines.
    in_headline = pl.col("boxed") & pl.col("beside_rule") & (edge + 2 == _INDENT) & (edge == pl.col("printed_indent"))
    width = pl.when(in_headline.any().over(_LOG)).then(widest).otherwise(pl.max_horizontal(widest, wrapping.width))
    with_word = length.shift() + 1 + _SAID.str.extract("^([^ ]*)").str.len_chars()
    sentence = _SAID.str.contains("^[A-Z][a-z][^ <>=]*(?: |$)")
    full = (with_word > width) | (
        (with_word > width - _SLACK) & (length.shift() + 1 + _SAID.str.len_chars() > width) & ~sentence
    )
    continues = (
        pl.col("boxed")
        & ~pl.col("opens")
        & ~pl.col("item")
        & (edge + wrapping.indent == _INDENT)
        & ~(sentence & (pl.col("line") > pl.col("line").shift() + 1))
        & (_SAID != "")
        & full
        & ~_SAID.str.contains(_FRESH)
        & ~(sentence & _SAID.shift().str.ends_with("."))
        & ~_SAID.shift().str.contains(r"^[\^~| ]*$")
    ).fill_null(False)
    marked = marked.with_columns(continues=continues | in_headline.fill_null(False))
    # A line may be broken after a hyphen.
    glue = (
        pl.when(pl.col("continues") & ~_SAID.shift().str.contains("[A-Za-z0-9]-$"))
        .then(pl.lit(" "))
        .otherwise(pl.lit(""))
    )
    marked = marked.with_columns(piece=glue + _SAID, whole=(~pl.col("continues")).cum_sum())
    whole = marked.group_by("whole", maintain_order=True).agg(pl.col("piece").str.join(""))["piece"]
    return marked.with_columns(
        said=pl.when("continues").then(pl.lit("")).otherwise(pl.lit(whole).gather(pl.col("whole") - 1)),
        indent=pl.when("continues").then(_EMPTIED_INDENT).otherwise(_INDENT),
    ).select(rows.columns)
