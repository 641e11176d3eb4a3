"""A log of which the farm gives the verdict is one build, whatever ran in it."""

import polars as pl

from pipeline.extract import environment
from pipeline.extract.columns import joined, key_in, last_by, log_spans
from pipeline.extract.frames import BUILDS, OWNERS, SPANS, Builds, Tree
from pipeline.extract.jobs import last_words
from pipeline.scan.lines import Lines

_PACKAGE, _OUTCOME = pl.col("package"), pl.col("outcome")
_OF_THE_PACKAGE = ("version", "from_source", "wheel", "wheel_size", "backend")
_OF_THE_LOG = ("tool", "pip_version", "python", "python_source", "platform")


def as_the_farm_tells(lines: Lines, tree: Tree, builds: Builds, verdicts: pl.DataFrame, first_key: int) -> Builds:
    if verdicts.is_empty():
        return builds
    told = verdicts.join(log_spans(lines), on="log").with_row_index("key", first_key)
    own = builds.rows.join(told.select("log", new_key="key", asked="package", told="outcome"), on="log")
    ends = last_words(tree).select("log", job="outcome", job_end="said_end")
    last = last_by(own.filter(~pl.col("further")), "log", "first")
    last = last.select("log", last_outcome="outcome", last_first="first", last_end="said_end", last_key="key")
    told = joined(told, ends, last, on="log")
    blamed = _blamed(own, told)
    # The run that the row is about: the one that asked for the farm's package, failed, or came last.
    is_asked, agrees = pl.col("asked").eq_missing(_PACKAGE), pl.col("told") == _OUTCOME.cast(pl.String)
    own = own.sort(is_asked, key_in(blamed), agrees, ~pl.col("further"), "first")
    is_it = (pl.col("asked") == _PACKAGE).fill_null(pl.col("asked").is_null())
    shown = own.group_by("log").agg(
        pl.when(is_it).then(pl.col(_OF_THE_PACKAGE)).last(),
        pl.col(_OF_THE_LOG).last(ignore_nulls=True),
        pl.col("started_at").min(),
        pl.col("ended_at").max(),
        pl.col("cut").any(),
        named=_PACKAGE.last(),
    )
    rows = joined(told, shown, on="log").with_columns(
        package=pl.coalesce(_PACKAGE, "named"),
        log_outcome=pl.coalesce(pl.when(pl.col("last_key").is_not_null()).then("job"), "last_outcome"),
        outcome_source=pl.lit("farm"),
        cut=pl.col("cut").fill_null(False),
    )
    unknown = rows.filter(pl.col("python").is_null()).with_columns(said_end="end")
    in_text = environment.pythons(lines, tree.facts.clear(), unknown)
    rows = rows.update(in_text, on="key")
    owners = builds.owners.join(own.select("new_key", owner="key"), on="owner", how="left")
    return Builds(
        pl.concat([builds.rows.filter(~key_in(own)), BUILDS.filled(rows)]),
        pl.concat([builds.spans.filter(~key_in(own)), _spans(tree, builds.spans, rows, blamed)]),
        OWNERS.of(owners.with_columns(owner=pl.coalesce("new_key", "owner"))),
    )


def _blamed(own: pl.DataFrame, told: pl.DataFrame) -> pl.DataFrame:
    """`log` and `key` of the build in the log that holds the cause: the last that failed, or that broke off.

    None does if the job got past it, and then failed in something else.
    """
    own = joined(own, told.select("log", "job", "job_end", "last_outcome", "last_key", "last_end"), on="log")
    got_past = (
        (pl.col("last_outcome") == "success") & (pl.col("job") == "failure") & (pl.col("job_end") > pl.col("last_end"))
    )
    failed = (_OUTCOME == "failure") & ~got_past.fill_null(False)
    broke_off = (_OUTCOME == "incomplete") & (pl.col("key") == pl.col("last_key"))
    candidates = own.filter(failed | broke_off)
    return last_by(candidates, "log", "said_end", failed, ~pl.col("further")).select("log", "key", was=_OUTCOME)


def _spans(tree: Tree, spans: pl.DataFrame, rows: pl.DataFrame, blamed: pl.DataFrame) -> pl.DataFrame:
    """SPANS: the blamed build's, or else all that follows the last command."""
    timeout = pl.when(pl.col("timed_out") & pl.col("was").ne_missing("failure")).then(pl.lit("timeout"))
    asked = rows.select("log", "timed_out", new_key="key", asked="package")
    of_builds = spans.join(blamed, on="key").join(asked, on="log")
    of_builds = of_builds.with_columns(
        key="new_key",
        stated=timeout,
        failed_requirement=pl.coalesce("failed_requirement", pl.when(pl.col("asked") != _PACKAGE).then(_PACKAGE)),
    )
    steps = last_by(tree.steps.filter(ended="error"), "log", "first").select("log", step_first="first", step_end="end")
    after = pl.min_horizontal(pl.coalesce("last_end", "first"), "end")
    in_step = pl.col("step_end") > after
    rest = joined(rows.join(blamed, on="log", how="anti"), steps, on="log").with_columns(was=pl.lit(None, pl.String))
    rest = rest.with_columns(
        run_first="first",
        run_end="end",
        first=pl.max_horizontal(after, pl.when(in_step).then("step_first")),
        end=pl.when(in_step).then("step_end").otherwise("end"),
        testing=True,
        stated=timeout,
    )
    return pl.concat([SPANS.of(of_builds), SPANS.filled(rest)])
