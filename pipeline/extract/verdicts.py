"""One row for each run: when it ran, and how it ended by its own words or by the step around it."""

import polars as pl

from pipeline.dialects.loader import COMMON, DIALECTS, USUAL, expanded, starting
from pipeline.extract.columns import (
    LAST_OF_RUN,
    PROVES,
    has_event,
    has_role,
    has_verdict,
    inside,
    is_one_of,
    joined,
    last_by,
    of_dialects,
)
from pipeline.extract.frames import RUNS, Kind, Outcome, Verdict
from pipeline.scan.lines import Lines
from pipeline.scan.patterns import ascii_classes

_KEY, _TOP, _OUTER, _OUTCOME = pl.col("key"), pl.col("top"), ~pl.col("nested"), pl.col("outcome")
SUCCESS, FAILURE, INCOMPLETE = (pl.lit(name, Outcome) for name in ("success", "failure", "incomplete"))
_KINDS = pl.Series([dialect.kind for dialect in DIALECTS], dtype=Kind)
_FAREWELLS = pl.Series([starting(each.farewells) if each.farewells else None for each in DIALECTS], dtype=pl.String)
_STOPPED, _REFUSED, _GOES_ON = (
    ascii_classes(expanded(COMMON["last_line"][kind])) for kind in ("stopped", "refused", "unless")
)
# A builder's line and a blank one may follow the last stamp.
_TAIL_LINES = 3


def list_runs(lines: Lines, facts: pl.DataFrame, depth: int) -> pl.DataFrame:
    """RUNS, by their own words."""
    at, ts, is_banner = pl.col("at"), pl.col("ts"), has_event("pip")
    runs = (
        facts.select(
            "key",
            "log",
            "tool",
            "at",
            "ts",
            "run_end",
            word=pl.when(_TOP & (pl.col("verdict").is_not_null() | PROVES | pl.col("ends"))).then(at),
            tracked=has_role("start") & PROVES & ~is_banner,
        )
        .group_by("key", maintain_order=True)
        .agg(
            pl.col("log", "tool").first(),
            pl.col("tracked").any(),
            pl.col("word").max(),
            first=at.first(),
            end=pl.col("run_end").first(),
            started_at=ts.first(ignore_nulls=True),
            last_fact_at=ts.last(ignore_nulls=True),
        )
    )
    tail = runs.select("key", "end", first=pl.max_horizontal("first", pl.col("end").clip(_TAIL_LINES) - _TAIL_LINES))
    tail = lines.between(tail)
    ends = tail.select("key", tail_at=lines.times(tail["at"])).group_by("key").max()
    versions = facts.select("key", pip_version=pl.when(is_banner).then("version")).drop_nulls()
    runs = joined(runs, ends, versions.unique("key", keep="first"), _outcomes(facts))
    is_last = pl.lit(lines.body["line"]).shift(-1).gather(pl.col("end") - 1).fill_null(0) == 0
    # Some tools say nothing when all went well, which shows only if another command follows.
    is_over = (pl.col("quiet") & ~is_last) | _KEY.is_in(_took_leave(lines, runs).implode())
    broke_off = is_last & _KEY.is_in(_broke_off(runs, tail).implode())
    outcome = pl.coalesce(_OUTCOME, pl.when(broke_off).then(FAILURE).when(is_over).then(SUCCESS), INCOMPLETE)
    kind = pl.lit(_KINDS).gather(pl.col("tool").to_physical())
    runs = runs.with_columns(
        pl.col("firm").fill_null(False),
        ended_at=pl.max_horizontal("last_fact_at", "tail_at"),
        said_end=pl.when(_OUTCOME.is_not_null()).then(pl.col("word") + 1).fill_null(pl.col("end")),
        outcome=outcome,
        own_outcome=outcome,
        kind=kind,
        outcome_source=kind,
        depth=depth,
        survived=False,
        is_last=is_last,
    )
    return RUNS.of(runs.with_columns(cut=_cut(lines, runs)))


def settled(runs: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """RUNS, in which the innermost step whose end is known decides for those that gave no verdict."""
    if steps.is_empty():
        return runs
    pairs = inside(runs.select("key", "tool", "first"), steps.drop_nulls("ended").with_row_index("step"))
    # Only the last run in a step can have made it fail. A packager or a runner may be followed by another kind.
    turn = pl.when(pl.col("tool").is_in([each.tool for each in DIALECTS if each.kind != "tool"])).then("tool")
    pairs = pairs.with_columns(is_last=pl.col("first") == pl.col("first").max().over("outer_step", turn))
    around = last_by(pairs, "key", "outer_depth").select(
        "key",
        "outer_kind",
        passed=pl.col("outer_ended") == "done",
        to_blame=(pl.col("outer_ended") == "error") & pl.col("is_last"),
        sure=pl.col("outer_install").is_not_null() | pl.col("outer_stopped"),
    )
    undecided = (_OUTCOME == "incomplete") & pl.col("passed").is_not_null()
    fails = pl.col("to_blame") & (undecided | (pl.col("sure") & (_OUTCOME == "success") & ~pl.col("firm")))
    runs = joined(runs, around).with_columns(
        outcome=pl.when(fails).then(FAILURE).when(undecided).then(SUCCESS).otherwise(_OUTCOME),
        outcome_source=pl.when(fails | undecided).then("outer_kind").otherwise("outcome_source"),
        survived=(~pl.col("to_blame")).fill_null(False),
    )
    return RUNS.of(runs)


def _took_leave(lines: Lines, runs: pl.DataFrame) -> pl.Series:
    """The keys of the runs without a verdict whose last line is one of their dialect's farewells."""
    undecided = runs.filter(_OUTCOME.is_null())
    if undecided.is_empty():
        return undecided["key"]
    last = lines.body[undecided["end"] - 1].hstack(undecided.select("key", "tool")).filter(pl.col("indent") <= 1)
    return last.filter(pl.col("said").str.contains(pl.lit(_FAREWELLS).gather(pl.col("tool").to_physical())))["key"]


def _broke_off(runs: pl.DataFrame, tail: pl.DataFrame) -> pl.Series:
    """The keys of the runs without a verdict that end in someone else's word that they are over."""
    undecided = runs.filter(_OUTCOME.is_null())
    if undecided.is_empty():
        return undecided["key"]
    said = pl.col("said")
    tail = tail.filter(said != "", pl.col("line") > 0).join(
        undecided.select("key", "tool"), on="key", maintain_order="left"
    )
    refused = LAST_OF_RUN & of_dialects(lambda dialect: dialect.fails_silently) & said.str.contains(_REFUSED)
    over = (said.str.contains(_STOPPED) | refused) & ~said.str.contains(_GOES_ON)
    return tail.filter(over, indent=0)["key"]


def _cut(lines: Lines, runs: pl.DataFrame) -> pl.Series:
    """Many whole logs lack the last newline, so that alone is no sign."""
    logs = lines.logs[runs["log"]]
    last_line = pl.lit(lines.body["said"].gather(runs["end"] - 1))
    last_stamp = pl.lit(pl.Series(lines.stamp_widths[runs["end"].to_numpy() - 1]))
    # A --log file goes on after its verdict. A console may end anywhere after one, in another program's words.
    in_log_file = pl.col("tracked") & (last_stamp > 0) & (pl.col("tool") == USUAL.tool)
    whole = pl.when(in_log_file).then(last_line.str.contains(starting(USUAL.last_lines))).otherwise("closed")
    return runs.select(
        pl.lit(logs["lost"]) | (pl.lit(logs["unterminated"]) & pl.col("is_last") & ~whole.fill_null(False))
    ).to_series()


def _outcomes(facts: pl.DataFrame) -> pl.DataFrame:
    """The last verdict decides. A nested run's does not count."""
    verdict, said = pl.col("verdict"), pl.col("said")
    says = (
        # Without stderr, or without stdout, a step that failed may be the last word.
        pl.when(_OUTER & (is_one_of("ended", "error") | (has_verdict("failed") & PROVES)))
        .then(pl.lit("failed", Verdict))
        .when(_TOP | (_OUTER & pl.col("within").is_null() & has_verdict("ok")))
        .then(verdict)
        # After a release that failed, another is tried.
        .when(_OUTER & has_event("download") & ~pl.col("deep"))
        .then(pl.lit("going", Verdict))
    )
    stop = _TOP & has_role("stop")
    marked = facts.select("key", "top", said=says, died=stop & has_verdict("doubt"), stopped=stop & PROVES)
    idle = said == "idle"
    ends = (
        marked.drop_nulls("said")
        .with_columns(
            idle=idle,
            final=said == "final",
            last=pl.when(~idle).then(said),
            plain=pl.when(~idle & (said != "doubt")).then(said),
        )
        .group_by("key")
        .agg(
            pl.col("idle", "final", "died", "stopped").any(),
            pl.col("last", "plain").last(ignore_nulls=True),
            closed=_TOP.last(),
        )
    )
    last, plain = pl.col("last"), pl.col("plain")
    # An error in no known wording that follows a success is a later command's.
    declared = pl.col("final") | plain.eq_missing("ok")
    outcome = (
        pl.when(~pl.col("stopped") & (declared | (plain.is_null() & pl.col("idle"))))
        .then(SUCCESS)
        .when(pl.col("stopped") | pl.col("died") | (last == "failed") | (last == "doubt"))
        .then(FAILURE)
    )
    return ends.select(
        "key",
        outcome=outcome,
        firm=declared | (outcome == "failure"),
        quiet=last == "quiet",
        closed=pl.col("closed") & outcome.is_not_null(),
    )
