"""Undoes what Windows PowerShell does to a command's stderr: it adds an error record, and wraps every line."""

import polars as pl

from pipeline.scan.draft import Draft
from pipeline.scan.folds import join, starts_anew
from pipeline.scan.loops import NUMBER
from pipeline.scan.patterns import ascii_classes
from pipeline.scan.wording import DATA, regex

_TEXT, _LENGTH, _NEXT = pl.col("text"), pl.col("length"), pl.col("next")
_AT_BLANK, _ANEW, _REACH = pl.col("at_blank"), pl.col("starts_anew"), _LENGTH + pl.col("next_word")
_RECORD = DATA["error_record"]
_LONGEST_RECORD = 40
_USUAL_WIDTH = 79


def remove_error_records(log: Draft) -> bool:
    is_joined = join(log, dict(_glues(log).iter_rows()))
    quote_follows = _TEXT.shift(-1).str.contains(_starting(_RECORD["quote"]))
    opens = (_TEXT.str.contains(_starting(_RECORD["position"])) & quote_follows).fill_null(False)
    after_last = _TEXT.shift().str.contains(_RECORD["last"]) | (_TEXT.str.strip_chars() == "")
    row, is_field = pl.int_range(pl.len()), _TEXT.str.contains(_starting(_RECORD["field"]))
    opened = pl.when(opens).then(row).when(after_last | (row == 0)).then(-_LONGEST_RECORD).forward_fill()
    inside = (row - opened < _LONGEST_RECORD) | is_field
    # A command that is not PowerShell's own has no position if it ran in a job or another process.
    named = (opens | is_field).shift(-1)
    rows = (
        log.lines()
        .to_frame("text")
        .select(row=row, inside=inside, named=named)
        .filter(pl.col("inside") | pl.col("named"))
    )
    unnamed = regex(f"^(?:{_RECORD['command']})").sub
    return log.replace((row, "" if gone else unnamed("", log.line(row))) for row, gone, _ in rows.rows()) or is_joined


def _glues(log: Draft) -> pl.DataFrame:
    """The rows that go on in the next, and what was lost between them. Only stderr is broken."""
    lines = pl.DataFrame({"text": log.lines(), "line": log.rows[:, NUMBER]}).lazy().with_row_index()
    lines = lines.with_columns(
        length=_TEXT.str.len_chars().cast(pl.Int32), next=pl.when(pl.col("line").diff(-1) == -1).then(_TEXT.shift(-1))
    ).with_columns(
        starts_anew=_NEXT.str.contains(_starting(starts_anew(log))).fill_null(True),
        at_blank=_TEXT.str.contains("[^ ] +$") & _NEXT.str.contains("^[^ ]"),
        last_word=_TEXT.str.extract("([^ ]*)$").str.len_chars(),
        next_word=_NEXT.str.extract("^ ?([^ ]*)").str.len_chars(),
        recorded=_TEXT.str.contains(_starting(f"{_RECORD['quote']}|{_RECORD['field']}")),
        own=_TEXT.str.contains(_starting(log.wording.tool)),
    )
    # The width lies between a broken line's length and where its next word would reach.
    lines = lines.with_columns(fits=(_LENGTH - _REACH.filter(_AT_BLANK).median() <= 0).fill_null(True)).with_columns(
        width=(_LENGTH.filter(_AT_BLANK & pl.col("fits")).max() - 1).fill_null(_USUAL_WIDTH),
        longest=_LENGTH.filter(~pl.col("own") & ~pl.col("recorded")).max(),
    )
    return lines.select("index", glue=pl.coalesce(_glue_as_written(), _glue_as_copied())).collect().drop_nulls()


def _glue_as_written() -> pl.Expr:
    """A line is broken after a blank, which stays, or else inside a word that is longer than the console is wide."""
    width = pl.col("width")
    in_word = (_LENGTH - width >= 0) & (pl.col("last_word") + pl.col("next_word") > _LENGTH) & ~_ANEW
    goes_on = pl.when(_AT_BLANK).then(_REACH - width >= 0).otherwise(in_word) & pl.col("fits")
    # The command's name can fill the first line alone.
    return pl.when(goes_on | _TEXT.str.contains(_starting(_RECORD["command"] + " *$")) & ~_ANEW).then(pl.lit(""))


def _glue_as_copied() -> pl.Expr:
    """Text from the console's window is cut at its edge, and an editor may have removed the blanks of a file."""
    longest, free = pl.col("longest"), ~_ANEW & ~pl.col("recorded")
    cut = free & (longest == _LENGTH)
    broken = free & (longest > _LENGTH) & (longest <= _REACH) & ~_NEXT.str.contains(_starting(r" |\w+: |\[\w+\] "))
    has_blanks = (_AT_BLANK & (longest > _LENGTH) & ~pl.col("recorded")).sum() >= 2
    is_first = _TEXT.str.contains(_starting(_RECORD["command"]))
    cuts, breaks = (kind.sum() + (kind & is_first).sum() for kind in (cut, broken))
    by_words = (breaks >= 2) & (breaks >= cuts)
    return (
        pl.when(has_blanks)
        .then(None)
        .when(by_words)
        .then(pl.when(broken | cut & _NEXT.str.contains("^[^ ]")).then(pl.lit(" ")))
        .when(cut & (cuts >= 2))
        .then(pl.lit(""))
    )


def _starting(pattern: str) -> str:
    return ascii_classes(f"^(?:{pattern})")
