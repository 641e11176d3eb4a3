"""A packager's build stands for all that ran inside it."""

import polars as pl

from pipeline.extract.columns import inside, is_one_of, joined, key_in, last_by, of_dialects
from pipeline.extract.files import alike
from pipeline.extract.frames import BUILDS, OWNERS, Builds, Kind, Tree
from pipeline.extract.python_packages import python_packages
from pipeline.extract.stages import deepest_failures
from pipeline.extract.verdicts import FAILURE
from pipeline.scan.lines import Lines

_KEY, _KIND, _PACKAGE, _OUTCOME = (pl.col(name) for name in ("key", "kind", "package", "outcome"))
_DEEPER = pl.col("outer_depth") < pl.col("depth")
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
    own_spans, failed_inside = deepest_failures(lines, tree, packagers, spans, turns)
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
    # One may be announced and never heard of again. What follows is then no part of it.
    unheard = of_dialects(lambda dialect: dialect.side_by_side) & (_OUTCOME == "incomplete")
    unheard &= ~pl.col("starts").any().over("key")
    end = pl.when(unheard).then("at").otherwise(pl.min_horizontal(following, "run_end"))
    # What follows its last word is another program's, but a packager may quote a failed build there.
    quotes = of_dialects(lambda dialect: dialect.margin) & (_OUTCOME == "failure")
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
    is_it = alike(pl.col("outer_package"), _PACKAGE).fill_null(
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
