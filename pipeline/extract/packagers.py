"""A packager's build stands for all that ran inside it, and a check speaks for the build that it checks."""

import polars as pl

from pipeline.extract.columns import inside, joined, key_in, last_by, of_dialects
from pipeline.extract.frames import BUILDS, OWNERS, SPANS, Builds, Kind, Tree
from pipeline.extract.verdicts import FAILURE

_KEY, _PACKAGE, _OUTCOME = pl.col("key"), pl.col("package"), pl.col("outcome")
_DEEPER = pl.col("outer_depth") < pl.col("depth")
_OF_THE_TOOL = ("from_source", "wheel", "wheel_size", "platform", "backend", "pip_version")


def under_packagers(tree: Tree, builds: Builds) -> Builds:
    """One build for each Python package of a packager. The runs inside it get none."""
    rows, spans, owners = builds
    packagers = rows.filter(kind="packager")
    if packagers.is_empty():
        return builds
    pairs = inside(rows, packagers.select("key", "depth", "package", "first", end="said_end")).filter(_DEEPER)
    inner = last_by(pairs, "key", -pl.col("outer_depth").cast(pl.Int8), "outer_first")
    packagers = packagers.filter(~key_in(inner))
    own_spans, failed_inside = _deepest_failures(tree, packagers, spans)
    # A log may end with the failure itself, and no word of the packager's.
    fails = (_OUTCOME == "incomplete") & key_in(failed_inside)
    packagers = _with_what_tools_show(packagers, inner).with_columns(
        outcome_source=pl.when(fails).then(pl.lit("tool", Kind)).otherwise("outcome_source"),
        **dict.fromkeys(("outcome", "log_outcome"), pl.when(fails).then(FAILURE).otherwise(_OUTCOME)),
    )
    packagers = packagers.filter("of_python")
    others = rows.filter(pl.col("kind") != "packager", ~key_in(inner))
    kept = [
        owners.filter(key_in(others) | key_in(packagers)),
        OWNERS.of(
            inner.select("key", owner="outer_key", inner=True).filter(pl.col("owner").is_in(packagers["key"].implode()))
        ),
    ]
    return Builds(pl.concat([others, packagers]), pl.concat([spans.filter(key_in(others)), own_spans]), pl.concat(kept))


def _with_what_tools_show(packagers: pl.DataFrame, inner: pl.DataFrame) -> pl.DataFrame:
    """BUILDS, filled in from the run inside that built the package itself, and not a requirement."""
    asked = pl.col("outer_package")
    builds_it = (pl.col("from_source").fill_null(False) | _PACKAGE.is_null()) & (pl.col("kind") == "tool")
    is_it = (asked == _PACKAGE).fill_null(builds_it | (pl.col("kind") == "packager") | (_OUTCOME == "failure"))
    own = inner.filter(is_it).sort(~builds_it, "first")
    shown = own.group_by(key="outer_key").agg(
        pl.col("package", "version", *_OF_THE_TOOL).first(ignore_nulls=True).name.prefix("its_"),
        its_of_python=(pl.col("of_python") | (pl.col("kind") == "tool")).any(),
    )
    pythons = inner.drop_nulls("python").sort(~is_it, pl.col("python_source") != "using_pip", "first")
    pythons = pythons.group_by(key="outer_key").agg(pl.col("python", "python_source").first().name.prefix("its_"))
    # The packager's own Python shows in its tracebacks, and may be another.
    says_python = pl.col("python_source").eq_missing("tool") | pl.col("its_python").is_null()
    rows = joined(packagers, shown, pythons).with_columns(
        *(pl.coalesce(name, f"its_{name}") for name in ("package", "version")),
        *(pl.coalesce(f"its_{name}", name).alias(name) for name in _OF_THE_TOOL),
        *(pl.when(says_python).then(name).otherwise(f"its_{name}") for name in ("python", "python_source")),
        of_python=pl.col("of_python") | pl.col("its_of_python").fill_null(False),
    )
    # One that never names its package builds the same one for each Python.
    never_named = of_dialects(lambda dialect: all("<name>" not in message.pattern for message in dialect.messages))
    sibling = pl.col("package", "version").forward_fill().over("log", "tool")
    return BUILDS.of(
        rows.with_columns(
            pl.when(never_named & _PACKAGE.is_null()).then(sibling).otherwise(pl.col("package", "version"))
        )
    ).with_columns(from_source=True)


def _deepest_failures(tree: Tree, packagers: pl.DataFrame, spans: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The packagers' SPANS, each narrowed to the deepest run that failed in it, and the keys of those that have one."""
    own = spans.join(packagers.select("key", "depth"), on="key")
    failed = tree.runs.filter(~pl.col("survived"), outcome="failure").select("key", "kind", "depth", "said_end")
    failed = joined(failed, tree.failures).with_columns(first=pl.coalesce("first", pl.col("said_end") - 1))
    pairs = inside(failed, own.select("key", "depth", "first", "end", "failed_phase")).filter(_DEEPER)
    deepest = last_by(pairs.filter(pl.col("kind") != "ending"), "outer_key", "depth", "first")
    # A stage inside a section says more than the section does.
    stages = last_by(pairs.filter(kind="packager"), "outer_key", "depth", "first")
    own = joined(own, stages.select(key="outer_key", stage="failed_phase"))
    own = own.with_columns(failed_phase=pl.coalesce("stage", "failed_phase"))
    by_tools = spans.join(deepest.filter(kind="tool").select("key", "outer_key"), on="key").with_columns(
        key="outer_key"
    )
    by_tools = joined(by_tools, own.select("key", stage="failed_phase", whose="package")).with_columns(
        failed_phase=pl.when(pl.col("stage") == "test").then("stage").otherwise("failed_phase"),
        failed_requirement=pl.coalesce("failed_requirement", pl.when(pl.col("whose") != _PACKAGE).then(_PACKAGE)),
    )
    testing = pl.col("failed_phase").eq_missing("test")
    own = joined(own.filter(~key_in(by_tools)), deepest.select(key="outer_key", narrower="first")).with_columns(
        first=pl.coalesce("narrower", "first"),
        testing=testing,
        otherwise=pl.when(testing).then(pl.lit("test_failure")).otherwise(pl.lit("recipe_error")),
    )
    return pl.concat([SPANS.of(by_tools), SPANS.of(own)]), pairs.select(key="outer_key")


def with_checks(builds: Builds) -> Builds:
    """A check of a wheel adds no build if the log shows the one that made it, but can make that one fail."""
    rows, spans, owners = builds
    is_check = of_dialects(lambda dialect: dialect.checks)
    if (checks := rows.filter(is_check)).is_empty():
        return builds
    made = rows.filter(~is_check, outcome="success").select("log", made="key", made_at="first", made_of="package")
    pairs = checks.join(made, on="log").filter(
        pl.col("made_at") < pl.col("first"), (pl.col("made_of") == _PACKAGE).fill_null(True)
    )
    pairs = last_by(pairs, "key", "made_at")
    failed = last_by(pairs.filter(outcome="failure"), "made", "first")
    fails = _KEY.is_in(failed["made"].implode())
    rows = rows.filter(~key_in(pairs)).with_columns(
        **dict.fromkeys(("outcome", "log_outcome"), pl.when(fails).then(FAILURE).otherwise(_OUTCOME))
    )
    moved = spans.join(failed.select("key", "made"), on="key").with_columns(key="made")
    owners = joined(owners, pairs.select("key", "made")).with_columns(owner=pl.coalesce("made", "owner"))
    return Builds(rows, pl.concat([spans.filter(~key_in(pairs)), SPANS.of(moved)]), OWNERS.of(owners))
