"""Takes a text that shows no run as the output of one failed command, as when somebody pastes an error."""

import polars as pl

from pipeline.extract.columns import key_in, log_spans
from pipeline.extract.frames import BUILDS, SPANS, Builds, Tree
from pipeline.extract.jobs import with_a_job
from pipeline.extract.verdicts import FAILURE
from pipeline.scan.lines import Lines

# A web page or a lock file may quote any error.
_DOCUMENT = r"(?i)^(?:<!doctype|<html|<\?xml|[{\[]$|\{\x22|version = \d|\[\[package\]\]|# This file (?:is|was) auto)"
_ERROR = (
    r"(?i:error|fatal)(?:\[E\d+\])?:|(?m:(?:Error|Exception|Exit|Interrupt)(?:: |$))|CMake Error|error in \S+ setup"
)


def with_pasted_errors(lines: Lines, tree: Tree, builds: Builds, first_key: int) -> Builds:
    """One more build, of no tool, for each log that has none and is no job's."""
    known = pl.concat([builds.rows["log"], with_a_job(tree)])
    texts = (
        log_spans(lines)
        .filter(~pl.col("log").is_in(known.implode()), pl.col("first") + 1 < pl.col("end"))
        .filter(~pl.lit(lines.body["said"]).gather(pl.col("first") + 1).str.contains(_DOCUMENT))
        .with_row_index("key", first_key)
        .with_columns(outcome=FAILURE, log_outcome=FAILURE, from_source=None, run_first="first", run_end="end")
    )
    return builds._replace(
        rows=pl.concat([builds.rows, BUILDS.filled(texts)]), spans=pl.concat([builds.spans, SPANS.filled(texts)])
    )


def without_guesses(rows: pl.DataFrame, causes: pl.DataFrame) -> pl.DataFrame:
    """A text is a failure only if a rule is sure of it, or finds a cause in a line that sounds like an error."""
    error = pl.col("rule_id").is_not_null() & pl.col("excerpt").str.contains(_ERROR)
    shown = causes.filter((pl.col("confidence") != "low") | error)
    return rows.filter(pl.col("outcome_source").is_not_null() | key_in(shown))
