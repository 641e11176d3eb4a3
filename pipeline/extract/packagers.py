"""A packager's build stands for all that ran inside it, and the deepest failure there is its cause."""

import polars as pl

from pipeline.dialects.loader import COMMON
from pipeline.extract.columns import inside, is_one_of, joined, key_in, last_by, of_dialects
from pipeline.extract.frames import BUILDS, OWNERS, SPANS, Builds, Kind, Tree
from pipeline.extract.python_packages import python_packages
from pipeline.extract.verdicts import FAILURE
from pipeline.scan.lines import Lines
from pipeline.scan.patterns import ascii_classes

_KEY, _KIND, _PACKAGE, _OUTCOME = (pl.col(name) for name in ("key", "kind", "package", "outcome"))
_DEEPER = pl.col("outer_depth") < pl.col("depth")
_TESTS_FAILED = ascii_classes(COMMON["tests_failed"])
_STREAMS_APART = of_dialects(lambda dialect: dialect.streams_apart)
_OF_THE_TOOL = ("from_source", "wheel", "wheel_size", "platform", "backend", "pip_version")


def under_packagers(lines: Lines, tree: Tree, builds: Builds) -> Builds:
    """One build for each Python package of a packager. The runs inside it get none."""
    rows, spans, owners = builds
    packagers = rows.filter(kind="packager")
    if packagers.is_empty():
        return builds
    # A version may stand in a line of its own.
    versions = tree.facts.filter(key_in(packagers), pl.col("project").is_null()).select("key", "version").drop_nulls()
    packagers = packagers.update(versions.unique("key", keep="first"), on="key")
    turns = _turns(tree, packagers)
    inner = last_by(inside(rows, turns).filter(_DEEPER), "key", -pl.col("outer_depth").cast(pl.Int8), "outer_first")
    # A frame's package is Python's if that of the packager inside it is.
    packagers = _with_what_tools_show(packagers, inner)
    of_python = python_packages(lines, tree, packagers, turns)
    packagers = packagers.filter(
        ~key_in(inner), key_in(of_python) | _KEY.is_in(inner.filter(key_in(of_python))["outer_key"].implode())
    )
    own_spans, failed_inside = _deepest_failures(lines, tree, packagers, spans, turns)
    # A log may end with the failure itself, and no word of the packager's.
    fails = (_OUTCOME == "incomplete") & key_in(failed_inside)
    packagers = packagers.with_columns(
        outcome_source=pl.when(fails).then(pl.lit("tool", Kind)).otherwise("outcome_source"),
        **dict.fromkeys(("outcome", "log_outcome"), pl.when(fails).then(FAILURE).otherwise(_OUTCOME)),
    )
    others = rows.filter(_KIND != "packager", ~key_in(inner))
    taken = inner.select("key", owner="outer_key", inner=True).filter(pl.col("owner").is_in(packagers["key"].implode()))
    return Builds(
        pl.concat([others, BUILDS.of(packagers)]),
        pl.concat([spans.filter(key_in(others)), own_spans]),
        pl.concat([owners.filter(key_in(others) | key_in(packagers)), OWNERS.of(taken)]),
    )


def _turns(tree: Tree, packagers: pl.DataFrame) -> pl.DataFrame:
    """The spans that each packager's build fills, one for each of its steps, with that step's `phase`.

    Builds that run side by side take turns, so a span ends where another of them speaks.
    """
    facts = tree.facts.filter(key_in(packagers)).select("key", "log", "tool", "at", "starts", "phase", "run_end")
    facts = facts.sort("tool", "at", maintain_order=True)
    turns = facts.filter(pl.col("starts") | _KEY.ne_missing(_KEY.shift()))
    turns = joined(turns, packagers.select("key", "depth", "package", "outcome", "said_end"))
    following = pl.col("at").shift(-1).over("tool")
    # What follows its last word is another program's, but a packager may quote a failed build there.
    quotes = of_dialects(lambda dialect: dialect.margin) & (_OUTCOME == "failure")
    end = pl.min_horizontal(following, "run_end")
    return turns.select(
        "key",
        "depth",
        "package",
        "phase",
        first="at",
        end=pl.min_horizontal(end, pl.when(~quotes).then("said_end")),
        turn_end=end,
    ).with_columns(end=pl.max_horizontal("first", "end"))


def _with_what_tools_show(packagers: pl.DataFrame, inner: pl.DataFrame) -> pl.DataFrame:
    """BUILDS, filled in from the run inside that built the package itself, and not a requirement."""
    is_tool = (_KIND == "tool") & ~of_dialects(lambda dialect: dialect.checks)
    builds = is_tool & ~is_one_of("outer_phase", "build_dependencies", "test")
    builds_it = builds & (pl.col("from_source").fill_null(False) | _PACKAGE.is_null())
    is_it = _alike(pl.col("outer_package"), _PACKAGE).fill_null(
        builds_it | (_KIND == "packager") | (builds & (_OUTCOME == "failure"))
    )
    own = inner.filter(is_it).sort(~builds_it, "first")
    shown = own.group_by(key="outer_key").agg(
        pl.col("package", "version", *_OF_THE_TOOL).first(ignore_nulls=True).name.prefix("its_")
    )
    built = inner.filter((is_it & is_tool) | builds_it).select(key="outer_key")
    pythons = inner.drop_nulls("python").sort(~is_it, pl.col("python_source") != "using_pip", "first")
    pythons = pythons.group_by(key="outer_key").agg(pl.col("python", "python_source").first().name.prefix("its_"))
    # The packager's own Python shows in its tracebacks, and may be another.
    says_python = pl.col("python_source").eq_missing("tool") | pl.col("its_python").is_null()
    rows = joined(packagers, shown, pythons).with_columns(
        *(pl.coalesce(name, f"its_{name}") for name in ("package", "version")),
        *(pl.coalesce(f"its_{name}", name).alias(name) for name in _OF_THE_TOOL),
        *(pl.when(says_python).then(name).otherwise(f"its_{name}") for name in ("python", "python_source")),
    )
    # One that never names its package builds the same one for each Python.
    never_named = of_dialects(lambda dialect: all("<name>" not in message.pattern for message in dialect.messages))
    sibling = pl.col("package", "version").forward_fill().over("log", "tool")
    rows = rows.with_columns(
        pl.when(never_named & _PACKAGE.is_null()).then(sibling).otherwise(pl.col("package", "version"))
    )
    return BUILDS.of(rows).with_columns(from_source=True, by_a_tool=key_in(built))


def _alike(one: pl.Expr, other: pl.Expr) -> pl.Expr:
    """A distribution calls python-dateutil dateutil, and PyYAML yaml."""
    return one.str.replace("^py(?:thon)?-?", "") == other.str.replace("^py(?:thon)?-?", "")


def _deepest_failures(
    lines: Lines, tree: Tree, packagers: pl.DataFrame, spans: pl.DataFrame, turns: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The packagers' SPANS, each narrowed to the deepest run that failed in it, and the keys of those that have one."""
    own = _in_their_turns(spans.join(packagers.select("key", "depth", "tool"), on="key"), turns)
    runs = joined(tree.runs.select("key", "kind", "depth", "said_end", "outcome", "firm", "survived"), tree.failures)
    runs = runs.with_columns(first=pl.coalesce("first", pl.col("said_end") - 1))
    runs = inside(runs, own.select("key", "depth", "first", "end")).filter(_DEEPER)
    failed = runs.filter(~pl.col("survived"), outcome="failure")
    # A stage inside a section says more than the section does.
    stages = last_by(failed.filter(kind="packager"), "outer_key", "depth", "first")
    own = joined(own, stages.select(key="outer_key", stage="failed_phase"))
    # A tail may not show in which stage its tests ran.
    tested = pl.lit(lines.whole_text(own).str.contains(_TESTS_FAILED))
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
    requirement = pl.when(~_alike(pl.col("whose"), _PACKAGE)).then(_PACKAGE)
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
