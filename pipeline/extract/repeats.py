"""Joins two runs that are one command: its output was printed twice, or its stderr before its stdout."""

import polars as pl

from pipeline.dialects.loader import COMMON
from pipeline.extract.columns import PROVES, has_event, has_role, is_one_of, joined, key_in
from pipeline.extract.frames import Tree
from pipeline.extract.tracks import AFRESH
from pipeline.scan.lines import TEXT, Lines
from pipeline.scan.patterns import ascii_classes

_KEY, _WORDS, _OUTER = pl.col("key"), pl.col("words"), ~pl.col("nested")
_SCRATCH = ascii_classes(COMMON["scratch_folder"])


def _before(column: str) -> pl.Expr:
    return pl.col(column).shift()


_FOLLOWS = (pl.col("log") == _before("log")) & (pl.col("tool") == _before("tool"))


def with_each_command_once(lines: Lines, tree: Tree) -> Tree:
    # A clean --log file has one stream, written once.
    runs = tree.runs.filter(pl.lit(lines.logs["unwrapped"]).gather("log"), kind="tool")
    runs = runs.filter(_FOLLOWS | _FOLLOWS.shift(-1))
    if runs.is_empty():
        return tree
    runs = joined(runs, _what_each_says(tree.facts.filter(key_in(runs))))
    failed = runs.filter(own_outcome="failure")
    runs = joined(runs, failed.select("key", scratch=lines.search(failed, TEXT.str.extract(_SCRATCH, 0))))
    runs = runs.with_columns(echo=_FOLLOWS & _is_echo(), stdout=_FOLLOWS & _is_stdout(), into=_before("key"))
    if (echoes := runs.filter("echo")).height:
        tree = tree._replace(runs=tree.runs.remove(key_in(echoes)), facts=tree.facts.remove(key_in(echoes)))
    halves = runs.filter("stdout").join(echoes, left_on="into", right_on="key", how="anti")
    return _with_halves_joined(tree, halves) if halves.height else tree


def _what_each_says(facts: pl.DataFrame) -> pl.DataFrame:
    return facts.group_by("key").agg(
        words=pl.col("message").filter(has_event("error", "exception", "installed")).str.join("\n"),
        asks=(pl.col("top") & (has_role("request") | is_one_of("names", "present"))).any(),
        complains=(_OUTER & PROVES & has_event("error")).any(),
        afresh=AFRESH.first(),
    )


def _is_echo() -> pl.Expr:
    """A retry may say the same, but at another time, in another scratch folder, and from its beginning."""
    same_words = (_WORDS != "") & _before("words").str.contains(_WORDS, literal=True)
    gap = (pl.col("started_at") - _before("started_at")).abs()
    same_time = (pl.col("started_at") < _before("ended_at")) & (gap < pl.duration(seconds=1))
    errors_alone = pl.col("complains") & _before("asks") & ~pl.col("asks") & ~pl.col("afresh")
    same_run = same_time | (pl.col("scratch") == _before("scratch")) | errors_alone
    return same_words & (pl.col("own_outcome") == _before("own_outcome")) & same_run


def _is_stdout() -> pl.Expr:
    """The run before has errors and no work, and this one has work that breaks off with no error."""
    broke_off = pl.col("asks") & ~pl.col("complains") & ~pl.col("afresh") & (pl.col("own_outcome") != "success")
    return broke_off & _before("complains") & ~_before("asks") & (_before("own_outcome") == "failure")


def _with_halves_joined(tree: Tree, halves: pl.DataFrame) -> Tree:
    """The errors hold the cause, and the work tells what it was about."""
    shown = halves.select("end", "said_end", "survived", "cut", key="into")
    about = tree.failures.join(halves.select("key", "into"), on="key").select(key="into", worked_on="culprit")
    failures = joined(tree.failures, about).with_columns(culprit=pl.coalesce("culprit", "worked_on"))
    return tree._replace(
        facts=tree.facts.with_columns(_KEY.replace(halves["key"], halves["into"])),
        runs=tree.runs.remove(key_in(halves)).update(shown, on="key"),
        failures=failures.drop("worked_on"),
    )
