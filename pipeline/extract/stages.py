"""Narrows a packager's failed stage to the lines that hold its cause."""

import polars as pl

from pipeline.dialects.loader import COMMON
from pipeline.extract.columns import inside, is_one_of, joined, key_in, last_by, of_dialects
from pipeline.extract.files import alike
from pipeline.extract.frames import SPANS, Tree
from pipeline.scan.lines import TEXT, Lines
from pipeline.scan.patterns import ascii_classes

_KIND, _PACKAGE, _OUTCOME = (pl.col(name) for name in ("kind", "package", "outcome"))
_TESTS_FAILED = ascii_classes(COMMON["tests_failed"])
_STREAMS_APART = of_dialects(lambda dialect: dialect.streams_apart)


def deepest_failures(
    lines: Lines, tree: Tree, packagers: pl.DataFrame, spans: pl.DataFrame, turns: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The packagers' SPANS, each narrowed to the deepest run that failed in it, and the keys of those that have one."""
    own = _in_their_turns(spans.join(packagers.select("key", "depth", "tool"), on="key"), turns)
    runs = joined(tree.runs.select("key", "kind", "depth", "said_end", "outcome", "firm", "survived"), tree.failures)
    runs = runs.with_columns(first=pl.coalesce("first", pl.col("said_end") - 1))
    runs = inside(runs, own.select("key", "depth", "first", "end")).filter(pl.col("outer_depth") < pl.col("depth"))
    failed = runs.filter(~pl.col("survived"), outcome="failure")
    # A stage inside a section says more than the section does.
    stages = last_by(failed.filter(kind="packager"), "outer_key", "depth", "first")
    own = joined(own, stages.select(key="outer_key", stage="failed_phase"))
    # A tail may not show in which stage its tests ran.
    tested = pl.lit(lines.search(own, TEXT.str.contains(_TESTS_FAILED)))
    own = own.with_columns(failed_phase=pl.coalesce("stage", "failed_phase", pl.when(tested).then(pl.lit("test"))))
    testing = is_one_of("failed_phase", "test") | tested
    checking = pl.when(is_one_of("failed_phase", "package")).then(pl.lit("artifact_rejected"))
    own = own.with_columns(testing=testing, otherwise=pl.when(testing).then(pl.lit("test_failure")).otherwise(checking))

    # Tests may run a tool, and may fail after one that never said it was done.
    last_ending = pl.when(_KIND == "ending").then("said_end").max().over("outer_key")
    in_tests = pl.col("outer_key").is_in(own.filter("testing")["key"].implode())
    by_tests = in_tests & (_KIND == "tool") & (~pl.col("firm") | (last_ending > pl.col("said_end")).fill_null(False))
    deepest = last_by(failed.filter(_KIND != "ending", ~by_tests), "outer_key", "depth", "first")
    by_tools = _of_tools(spans, deepest.filter("firm", kind="tool"), own)

    # What a tool got past on its way to a wheel is no cause.
    passed = runs.filter(_KIND == "tool", _OUTCOME == "success", pl.col("said_end") < pl.col("outer_end"), "firm")
    starts = pl.concat([deepest.select("outer_key", "first"), passed.select("outer_key", first="said_end")])
    own = joined(own.filter(~key_in(by_tools)), starts.group_by(key="outer_key").agg(narrower=pl.max("first")))
    own = own.with_columns(
        first=pl.when((pl.col("narrower") < pl.col("end")) & ~_STREAMS_APART).then("narrower").otherwise("first"),
        otherwise=pl.col("otherwise").fill_null("recipe_error"),
    )
    return pl.concat([SPANS.of(by_tools), SPANS.of(own)]), failed.select(key="outer_key")


def _in_their_turns(spans: pl.DataFrame, turns: pl.DataFrame) -> pl.DataFrame:
    """SPANS, each cut where another build takes its turn."""
    later = turns.join(spans.select("key", start="first"), on="key").filter(pl.col("first") >= pl.col("start"))
    stops = later.filter(pl.col("turn_end").ne_missing(pl.col("first").shift(-1).over("key")))
    cut = joined(spans, stops.group_by("key").agg(pl.min("turn_end")))
    return cut.with_columns(end=pl.min_horizontal("end", "turn_end"))


def _of_tools(spans: pl.DataFrame, tools: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    """The SPANS of those failed tools, under the keys of their packagers."""
    rows = spans.join(tools.select("key", "outer_key"), on="key").with_columns(key="outer_key")
    outer = own.select("key", "tool", "testing", "otherwise", stage="failed_phase", whose="package", step_first="first")
    requirement = pl.when(~alike(pl.col("whose"), _PACKAGE)).then(_PACKAGE)
    lacks = requirement.is_not_null() & is_one_of("failed_phase", "resolve")
    return joined(rows.drop("testing", "otherwise"), outer).with_columns(
        first=pl.when(_STREAMS_APART).then("step_first").otherwise("first"),
        run_first=pl.when(_STREAMS_APART).then("step_first").otherwise("run_first"),
        # What a tool cannot find is a requirement of the packager's package.
        package=pl.when(lacks).then("whose").otherwise(_PACKAGE),
        release_unresolved=pl.col("release_unresolved") & ~lacks,
        failed_phase=pl.when(is_one_of("stage", "test", "package")).then("stage").otherwise("failed_phase"),
        failed_requirement=pl.coalesce("failed_requirement", requirement),
    )
