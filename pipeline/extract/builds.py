"""The tree of steps to one row for each build, and the span of lines that holds its cause.

A build's verdict is the outermost one that speaks of it: the farm's, a packager's, or else the tool's.
"""

from typing import NamedTuple

import polars as pl

from pipeline.extract import environment
from pipeline.extract.checks import with_checks
from pipeline.extract.columns import has_role, joined, key_in
from pipeline.extract.events import requirements
from pipeline.extract.frames import BUILDS, OWNERS, SPANS, Builds, Tree
from pipeline.extract.further import with_further_builds
from pipeline.extract.installs import unstarted, with_names_from_commands
from pipeline.extract.names import releases, with_names_from_output
from pipeline.extract.packagers import under_packagers
from pipeline.extract.pasted import with_pasted_errors
from pipeline.extract.told import as_the_farm_tells
from pipeline.scan.lines import Lines

_OUTCOME = pl.col("outcome")


class Found(NamedTuple):
    rows: pl.DataFrame  # BUILDS in the order of the table, with `run` and `system`
    spans: pl.DataFrame  # SPANS
    owners: pl.DataFrame  # OWNERS
    requirements: pl.DataFrame  # `name` and `version` by the `key` of a run


def find_builds(lines: Lines, tree: Tree, verdicts: pl.DataFrame, *, pasted: bool) -> Found:
    """`verdicts` are the farm's VERDICTS. With `pasted`, a text that shows no run is taken as one that failed."""
    runs = tree.runs.filter(pl.col("kind").is_in(["tool", "packager"]))
    culprits = tree.failures.filter(key_in(runs.filter(outcome="failure")))
    # After its last word, a packager's traceback shows its own Python.
    telling = runs.with_columns(end=pl.when(pl.col("kind") == "packager").then("said_end").otherwise("end"))
    rows = joined(runs, releases(tree.facts, culprits), environment.pythons(lines, tree.facts, telling))
    rows = BUILDS.filled(rows.with_columns(log_outcome=_OUTCOME))
    tree, rows = with_further_builds(tree, rows, _next_key(tree.runs))
    rows = with_names_from_commands(tree, with_names_from_output(lines, rows, tree.failures))
    required = requirements(tree.facts)
    shown = environment.platforms(lines, tree.facts, rows), environment.backends(tree.facts, required)
    rows = BUILDS.of(joined(rows.drop("platform", "backend"), *shown))
    about = rows.select("key", "package", "version", run_first="first", run_end="end")
    spans = SPANS.filled(tree.failures.join(about, on="key"))
    compiled = _compiled(tree.facts, rows).join(about, on="key")

    more_rows, more_spans = unstarted(tree, _next_key(tree.runs, rows))
    rows, spans = pl.concat([rows, more_rows]), pl.concat([spans, more_spans])
    builds = Builds(rows, spans, OWNERS.filled(rows.select("key", owner="key")))
    builds = with_checks(under_packagers(lines, tree, builds))
    if pasted:
        builds = with_pasted_errors(lines, tree, builds, _next_key(tree.runs, rows))
    builds = as_the_farm_tells(lines, tree, builds, verdicts, _next_key(tree.runs, rows, builds.rows))

    rows = builds.rows.sort("log", "further", pl.when("further").then("key").otherwise("first"), maintain_order=True)
    rows = joined(rows.with_columns(run=pl.int_range(1, pl.len() + 1).over("log")), environment.systems(lines, rows))
    compiled = (
        compiled.join(builds.owners, on="key").with_columns(key="owner").sort("first").unique("key", keep="first")
    )
    wanted = [
        builds.spans.filter(key_in(rows.filter(outcome="failure"))),
        SPANS.filled(compiled.filter(key_in(rows.filter(outcome="success")))),
    ]
    return Found(rows, pl.concat(wanted), builds.owners, required)


def _compiled(facts: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The span in which a run that succeeded compiled extensions, some of which it may have done without."""
    compiling = facts.filter(has_role("compiling") & ~pl.col("nested")).filter(key_in(rows.filter(outcome="success")))
    spans = compiling.group_by("key").agg(first=pl.col("at").first(), end=pl.col("run_end").first())
    return spans.with_columns(survived=True)


def _next_key(*taken: pl.DataFrame) -> int:
    return 1 + max(int(rows.select(pl.col("key").max().fill_null(0)).item()) for rows in taken)
