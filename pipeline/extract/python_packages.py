"""Tells a packager's Python packages from its others, which get no row."""

import polars as pl

from pipeline.dialects.loader import COMMON, expanded
from pipeline.extract.columns import is_one_of, joined, key_in, of_dialects, of_messages
from pipeline.extract.frames import Tree
from pipeline.scan.lines import TEXT, Lines
from pipeline.scan.patterns import any_of, ascii_classes

_DATA = COMMON["python_package"]
_SIGNS, _SIGNS_IN_A_TAIL = ascii_classes(any_of(_DATA["signs"])), ascii_classes(any_of(_DATA["signs_in_a_tail"]))
_HELPERS = ascii_classes(expanded(_DATA["helpers"]))
_PACKAGE = pl.col("package")


def python_packages(lines: Lines, tree: Tree, builds: pl.DataFrame, turns: pl.DataFrame) -> pl.DataFrame:
    """Of the packagers' BUILDS, those that are Python's. `by_a_tool` says that a Python tool built in one."""
    said = tree.facts.filter("of_python").select("key", "project").join(builds.select("key", "package"), on="key")
    said = said.filter((pl.col("project") == _PACKAGE).fill_null(True))
    phases = tree.failures.select("key", "failed_phase")
    too_early = (pl.col("outcome") == "failure") & is_one_of("failed_phase", "download", "patch", "build_dependencies")
    # Where a distribution's own name for it is shown, the lack of a prefix such as python3- speaks against it.
    named = key_in(tree.facts.filter(is_one_of("names", "asked", "blamed", "listed")).drop_nulls("project"))
    presumed = (
        (of_dialects(lambda dialect: dialect.usually_python) | (~named & is_one_of("failed_phase", "patch")))
        & too_early
        & ~_PACKAGE.str.contains(_DATA["other_names"]).fill_null(False)
    )
    known = joined(builds, phases).filter(pl.col("by_a_tool") | key_in(said) | presumed)
    others = turns.filter(~key_in(known)).with_columns(end="turn_end")
    opened = key_in(tree.facts.filter(of_messages(lambda message: message.asks and message.role != "stop")))
    shown = _showing(lines, others, _SIGNS), _showing(lines, others.filter(~named & ~opened), _SIGNS_IN_A_TAIL)
    return builds.filter(pl.any_horizontal(key_in(rows) for rows in (known, *shown)))


def _showing(lines: Lines, spans: pl.DataFrame, signs: str) -> pl.DataFrame:
    if spans.is_empty():
        return spans
    found = spans.select("key", sign=lines.search(spans, TEXT.str.extract_all(signs))).explode("sign")
    return found.filter(~pl.col("sign").str.contains(_HELPERS))
