"""Lines in, frames out: the one unit of work for ingest, explain, reclassify and Dask."""

from typing import NamedTuple

import polars as pl

from pipeline.classify.causes import find_causes
from pipeline.classify.rule_set import RuleSet
from pipeline.dialects.loader import LANDMARKS
from pipeline.extract.builds import find_builds
from pipeline.extract.events import events
from pipeline.extract.facts import find_facts
from pipeline.extract.frames import VERDICTS
from pipeline.extract.jobs import find_jobs
from pipeline.extract.pasted import without_guesses
from pipeline.extract.repeats import with_each_command_once
from pipeline.extract.steps import find_steps
from pipeline.extract.tables import builds_table, events_table, requirements_table
from pipeline.extract.unboxing import unboxed
from pipeline.scan.lines import Lines
from pipeline.scan.scanner import Scanner


class Analysis(NamedTuple):
    """Each frame is ordered by `log`, the log's position in the batch, and has the columns that a log alone tells."""

    builds: pl.DataFrame
    events: pl.DataFrame
    requirements: pl.DataFrame
    jobs: pl.DataFrame  # JOBS: one row for each file that is a log, even with no build


def new_scanner() -> Scanner:
    return Scanner(LANDMARKS)


def scan(*logs: bytes) -> Lines:
    scanner = new_scanner()
    for log in logs:
        scanner.add(log)
    return scanner.finish()


def analyse(lines: Lines, rules: RuleSet, verdicts: pl.DataFrame | None = None, *, bare: bool = False) -> Analysis:
    """No log's rows depend on the others in its batch. One that has a row in `verdicts` is one build, as the farm says.

    With `bare`, a text that shows no run but does show a cause is a failure too, with no `tool`.
    """
    verdicts = pl.DataFrame(schema=VERDICTS) if verdicts is None else verdicts
    text = unboxed(lines)
    tree = with_each_command_once(text.lines, find_steps(text.lines, find_facts(text)))
    found = find_builds(text.lines, tree, verdicts, pasted=bare)
    causes = find_causes(text.lines, found.spans, rules)
    if bare:
        found = found._replace(rows=without_guesses(found.rows, causes))
    return Analysis(
        builds_table(found, causes).with_columns(rule_set=pl.lit(rules.id)),
        events_table(found, events(lines, tree)),
        requirements_table(found),
        find_jobs(tree, found.rows, verdicts),
    )
