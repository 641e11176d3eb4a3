"""A runner's failed step that was to run an install is a failed build, even if the tool never started."""

import polars as pl

from pipeline.dialects.loader import ANY_COMMAND, COMMANDS, COMMON, DEPTHS, expanded
from pipeline.extract.columns import inside, joined, last_by
from pipeline.extract.files import normalised
from pipeline.extract.frames import BUILDS, SPANS, Tree
from pipeline.extract.verdicts import FAILURE
from pipeline.scan.lines import Lines
from pipeline.scan.patterns import ascii_classes, capturing_only

_SHELL = {
    key: ascii_classes(expanded(pattern, COMMON["fragments"] | ANY_COMMAND)) for key, pattern in COMMON["shell"].items()
}
_LAST_LINES = 4


def installs(lines: Lines, steps: pl.DataFrame) -> pl.Series:
    """For each step, its last install, if it failed and nothing else in it could have."""
    found = pl.repeat(None, steps.height, dtype=pl.String, eager=True)
    failed = steps.drop("key").with_row_index("key").filter(ended="error", kind="runner").drop_nulls("title")
    if failed.is_empty():
        return found
    # A title may be only the first line of a script that follows it.
    scripts = lines.between(
        failed.select("key", "first", end="script_end").drop_nulls().with_columns(pl.col("first") + 1)
    )
    scripts = scripts.group_by("key").agg(script=pl.col("said").str.join("\n"))
    tails = failed.select("key", "end", first=pl.max_horizontal("first", pl.col("end").clip(_LAST_LINES) - _LAST_LINES))
    tails = lines.between(tails).group_by("key").agg(unstarted=pl.col("said").str.contains(_SHELL["unstarted"]).any())
    command = pl.col("command")
    is_install, prepares = command.str.contains(_SHELL["install"]), command.str.contains(_SHELL["prepares"])
    text = pl.coalesce("script", "title").str.replace(_SHELL["opening"], "").str.replace_all(r"\\\n", " ")
    commands = (
        joined(failed, scripts)
        .select("key", command=text.str.replace_all(_SHELL["separator"], "\n").str.split("\n"))
        .explode("command")
        .with_columns(command.str.strip_chars(" \t()'\"").str.replace(_SHELL["lead"], ""))
        .filter(command != "")
        .group_by("key")
        .agg(install=command.filter(is_install).last(), only=(is_install | prepares).all() & is_install.last())
    )
    chosen = joined(commands, tails).filter(pl.col("only") | pl.col("unstarted"))
    return found.scatter(chosen["key"], chosen["install"])


def unstarted(tree: Tree, first_key: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """BUILDS and SPANS, for the failed installs in which no run failed."""
    steps = tree.steps.drop_nulls("install").drop("key").with_row_index("key", first_key)
    if steps.is_empty():
        return BUILDS.empty(), SPANS.empty()
    outer = inside(steps, steps).filter(pl.col("outer_depth") < pl.col("depth"))["outer_key"]
    runs = inside(tree.runs.filter(pl.col("kind").is_in(["tool", "packager"])), steps)
    told = runs.filter(outcome="failure")["outer_key"]
    before = last_by(runs, "outer_key", "first").select(key="outer_key", after="said_end")
    steps = joined(steps.filter(~pl.col("key").is_in(pl.concat([outer, told]).implode())), before)
    install = pl.col("install")

    tool = pl.coalesce(
        pl.when(install.str.contains(ascii_classes(f"^(?:{command})"))).then(pl.lit(name))
        for name, command in COMMANDS.items()
    )
    rows = steps.with_columns(
        first=pl.min_horizontal(pl.coalesce("after", "first"), pl.col("end") - 1),
        said_end="end",
        tool=tool,
        kind=pl.lit("tool"),
        depth=DEPTHS["tool"],
        outcome=FAILURE,
        log_outcome=FAILURE,
        outcome_source=pl.lit("runner"),
        package=normalised(_asked("name")),
        version=_asked("version"),
        from_source=None,
    )
    return BUILDS.filled(rows), SPANS.filled(rows.with_columns(run_first="first", run_end="end"))


def with_names_from_commands(tree: Tree, rows: pl.DataFrame) -> pl.DataFrame:
    """BUILDS, in which a failure that names no package is about the one that its step was to install."""
    steps = tree.steps.drop_nulls("install")
    if steps.is_empty():
        return rows
    unnamed = inside(rows.filter(pl.col("package").is_null(), outcome="failure").select("key", "first"), steps)
    asked = last_by(unnamed, "key", "outer_depth").rename({"outer_install": "install"})
    return rows.update(asked.select("key", package=normalised(_asked("name")), version=_asked("version")), on="key")


def _asked(group: str) -> pl.Expr:
    """The `name` or `version` in the command `install`."""
    patterns = (ascii_classes(capturing_only(group, command)) for command in COMMANDS.values())
    return pl.coalesce(pl.col("install").str.extract(pattern) for pattern in patterns)
