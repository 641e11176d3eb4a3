"""How the whole job of each log ended, and which of a runner's steps failed."""

import polars as pl

from pipeline.dialects.syntax import Dialect
from pipeline.extract.columns import inside, key_in, last_by, of_dialects, shortened
from pipeline.extract.frames import JOBS, Tree

LONGEST_STEP = 500
_OUTCOME, _KIND, _DEPTH = pl.col("outcome"), pl.col("kind"), pl.col("depth")


def _has_a_last_word(dialect: Dialect) -> bool:
    return any(message.verdict in ("ok", "final", "idle") for message in dialect.messages)


# A script's trace never says that all went well, and alone it is no job.
_RUNS_A_JOB = (_KIND == "runner") & of_dialects(_has_a_last_word)


def with_a_job(tree: Tree) -> pl.Series:
    """The logs that show a runner or a packager at work, on whatever package."""
    return tree.runs.filter(_RUNS_A_JOB | (_KIND == "packager"))["log"].unique()


def find_jobs(tree: Tree, builds: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    """JOBS, for the logs that have BUILDS or show a job."""
    logs = pl.concat([builds["log"], with_a_job(tree)]).unique().sort().to_frame()
    ends = last_words(tree).select("log", _OUTCOME.cast(pl.String).replace("incomplete", None), last_at="said_end")
    # A pasted error is no run.
    ends = pl.concat(
        [ends, builds.filter(pl.col("tool").is_null()).select("log", _OUTCOME.cast(pl.String))], how="diagonal"
    )
    jobs = logs.join(ends.unique("log", keep="first"), on="log", how="left", maintain_order="left")
    jobs = jobs.update(verdicts.select("log", "outcome"), on="log")
    steps = _failed_steps(tree, jobs.filter(outcome="failure"))
    return JOBS.of(jobs.join(steps, on="log", how="left", maintain_order="left"))


def last_words(tree: Tree) -> pl.DataFrame:
    """For each log, the RUNS row that ends its job: the outermost runner's that gave a verdict, else the last."""
    runs = tree.runs
    if runs.select((_KIND == "tool").all()).item():
        return last_by(runs, "log", "said_end")
    nested = _in_packagers(runs, tree)
    # What fails inside a packager that has said nothing is the last thing known.
    runs = runs.filter(~key_in(nested) | (_OUTCOME == "failure"))
    decided, own = pl.col("own_outcome") != "incomplete", ~key_in(nested)
    is_failure = (pl.col("own_outcome") == "failure") & (_KIND != "tool") & ~_RUNS_A_JOB
    builds = pl.col("kind").is_in(["tool", "packager"])
    last_steps = tree.steps.group_by("key").agg(last_step=pl.col("first").max())
    # One that breaks off is only as late as its last step.
    at = pl.when(decided | (_KIND == "tool")).then("said_end").otherwise(pl.coalesce("last_step", "first"))
    runs = runs.join(last_steps, on="key", how="left").filter(builds | _RUNS_A_JOB | is_failure)
    rank = pl.when(_RUNS_A_JOB & decided & own).then(-_DEPTH.cast(pl.Int8)).otherwise(-127)
    return last_by(runs, "log", rank, at, -_DEPTH.cast(pl.Int8)).drop("last_step")


def _in_packagers(rows: pl.DataFrame, tree: Tree) -> pl.DataFrame:
    packagers = tree.runs.filter(kind="packager").select("depth", "first", end="said_end")
    return inside(rows, packagers).filter(pl.col("outer_depth") < _DEPTH)


def _failed_steps(tree: Tree, jobs: pl.DataFrame) -> pl.DataFrame:
    """The innermost step in the first that failed. If no runner says, the one in which the job's last word lies."""
    steps = tree.steps.filter(kind="runner").drop_nulls("title").join(jobs.select("log", "last_at"), on="log")
    steps = steps.join(_in_packagers(steps, tree), on=["key", "first"], how="anti")
    failed = steps.filter(pl.col("ended").eq_missing("error"))
    holds_last_word = pl.col("ended").is_null() & pl.col("last_at").is_between("first", "end", closed="right")
    steps = pl.concat([failed, steps.filter(holds_last_word).join(failed, on="log", how="anti")])
    outermost = steps.sort("log", "depth", "first").unique("log", keep="first").select("first", "end")
    innermost = last_by(inside(steps, outermost), "log", "depth", -pl.col("first").cast(pl.Int64))
    return innermost.select("log", failed_step=shortened(pl.col("title").str.replace_all(r"\s+", " "), LONGEST_STEP))
