"""Facts to the tree of steps: one engine for every dialect, from the outermost to the innermost."""

import polars as pl

from pipeline.dialects.loader import DEPTHS
from pipeline.extract.columns import LAST_OF_RUN, has_role, is_one_of, joined, key_in, of_dialects
from pipeline.extract.failures import failed_steps
from pipeline.extract.frames import FAILURES, RUNS, STEP_FACTS, STEPS, Ending, Tree
from pipeline.extract.installs import installs
from pipeline.extract.names import with_local_projects
from pipeline.extract.runs import mark_steps, split_runs, with_stand_ins
from pipeline.extract.tracks import own_tracks, shared_track
from pipeline.extract.verdicts import list_runs, settled
from pipeline.scan.lines import Lines

_AT, _ENDED = pl.col("at"), pl.col("ended")
_DONE, _ERROR = pl.lit("done", Ending), pl.lit("error", Ending)


def find_steps(lines: Lines, readings: dict[int, list[pl.DataFrame]]) -> Tree:
    """`readings` are FACTS by depth, and are used up."""
    of_builds, all_runs, all_failures, steps = [STEP_FACTS.empty()], [RUNS.empty()], [FAILURES.empty()], STEPS.empty()
    first_key = 0
    for depth in sorted(readings):
        is_of_tools = depth == DEPTHS["tool"]
        facts = (shared_track if is_of_tools else own_tracks)(lines, readings.pop(depth), steps)
        facts = split_runs(facts, lines.body.height, first_key)
        if facts.is_empty():
            continue
        first_key = facts["key"][-1]
        facts = mark_steps(with_local_projects(with_stand_ins(facts, lines)) if is_of_tools else facts)
        runs = settled(list_runs(lines, facts, depth), steps)
        if depth < DEPTHS["ending"]:
            failures = failed_steps(facts.filter(key_in(runs.filter(pl.col("outcome") != "success"))))
            all_failures.append(failures)
        if depth < DEPTHS["tool"]:
            steps = pl.concat([steps, _list_steps(lines, facts, runs, failures)])
            facts = facts.filter(of_dialects(lambda dialect: dialect.kind == "packager"))
        if depth <= DEPTHS["tool"] and facts.height:
            of_builds.append(facts)
        all_runs.append(runs)
    facts = of_builds[1] if len(of_builds) == 2 else pl.concat(of_builds, rechunk=True)
    return Tree(facts, pl.concat(all_runs, rechunk=True), steps, pl.concat(all_failures, rechunk=True))


def _list_steps(lines: Lines, facts: pl.DataFrame, runs: pl.DataFrame, failures: pl.DataFrame) -> pl.DataFrame:
    """STEPS. What a run says before its first step is one too, without a title."""
    opens, closes = pl.col("begins") | pl.col("starts"), _ENDED.is_not_null()
    steps = (
        facts.group_by(step=opens.cum_sum(), maintain_order=True)
        .agg(
            pl.col("key").first(),
            _ENDED.first(ignore_nulls=True),
            first=_AT.first(),
            last=_AT.last(),
            title=pl.when(has_role("step", "end")).then(pl.coalesce("name", "message")).first(ignore_nulls=True),
            closed_at=pl.when(closes).then(_AT).min(),
            tidying_at=pl.when(is_one_of("signs_off", "the_work")).then(_AT).min(),
            script_end=pl.when(has_role("detail")).then(_AT).min(),
        )
        .with_columns(next_at=pl.when(~LAST_OF_RUN).then(pl.col("first").shift(-1)))
    )
    stops = facts.filter(has_role("stop")).group_by("key").agg(stopped=pl.lit(True).first())
    about = runs.select("key", "log", "tool", "kind", "depth", "outcome", "said_end")
    blamed = failures.select("key", "step_at", blamed_end="end")
    steps = joined(steps, about, blamed, stops)
    failed = (pl.col("outcome") == "failure") & pl.col("step_at").is_between("first", "last")
    # In turn, a step starts only once the one before it has passed.
    followed = pl.col("next_at").is_not_null() & ~of_dialects(lambda dialect: dialect.side_by_side)
    ended = pl.coalesce(
        _ENDED, pl.when(failed).then(_ERROR).when(followed | (pl.col("outcome") == "success")).then(_DONE)
    )
    end = pl.coalesce(pl.col("closed_at") + 1, "tidying_at", "next_at", "said_end")
    steps = steps.with_columns(
        ended=ended,
        end=pl.when(failed & pl.col("stopped")).then(pl.max_horizontal(end, "blamed_end")).otherwise(end),
        stopped=(failed & pl.col("stopped")).fill_null(False),
    ).filter(pl.col("first") < pl.col("end"))
    return STEPS.of(steps.with_columns(install=installs(lines, steps)))
