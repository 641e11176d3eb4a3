"""Lines in, frames out: the one unit of work for ingest, explain, reclassify and Dask."""

from typing import NamedTuple

import polars as pl

from pipeline.classify.causes import find_causes
from pipeline.classify.rule_set import RuleSet
from pipeline.extract import builds, environment, events, failures, packages, reports
from pipeline.extract.bare import bare_errors
from pipeline.extract.facts import find_facts
from pipeline.extract.grammar import LANDMARKS, seconds
from pipeline.extract.runs import IS_PIP, mark_phases, split_runs, with_stand_ins
from pipeline.scan.lines import Lines
from pipeline.scan.scanner import Scanner
from pipeline.schema import polars_schema


class Analysis(NamedTuple):
    """Each frame is ordered by `log`, the log's position in the batch, and has the columns that a log alone tells."""

    builds: pl.DataFrame
    events: pl.DataFrame
    requirements: pl.DataFrame
    jobs: pl.DataFrame  # log, outcome, failed_step: one row for each file that is a log, even with no build


def new_scanner() -> Scanner:
    return Scanner(LANDMARKS)


def scan(*logs: bytes) -> Lines:
    scanner = new_scanner()
    for log in logs:
        scanner.add(log)
    return scanner.finish()


def analyse(lines: Lines, rules: RuleSet, verdicts: pl.DataFrame | None = None, *, bare: bool = False) -> Analysis:
    """A log that has a row in `verdicts` (see frames.VERDICTS) is one build, with the farm's outcome."""
    builds, events, requirements = _alone(lines, rules, bare)
    builds = builds.with_columns(log_outcome="outcome", outcome_source=pl.lit("tool"), system=pl.lit(None, pl.String))
    if verdicts is not None and verdicts.height:
        told = pl.col("log").is_in(verdicts["log"].implode())
        last = builds.filter(told).unique("log", keep="last").drop("outcome", "outcome_source", "run")
        rows = verdicts.rename({"package": "asked"}).join(last, on="log", how="left")
        cause = pl.when("timed_out").then(pl.lit("timeout")).otherwise(pl.col("error_class").fill_null("unclassified"))
        rows = rows.with_columns(
            run=pl.lit(1, pl.Int32),
            package=pl.coalesce("asked", "package"),
            outcome_source=pl.lit("farm"),
            rule_set=pl.lit(rules.id),
            error_class=pl.when(outcome="failure").then(cause),
        )
        builds = pl.concat([builds.remove(told), rows.select(builds.columns)]).sort("log", maintain_order=True)
        run = pl.when(told).then(pl.lit(1, pl.Int32)).otherwise("run").alias("run")
        events, requirements = events.with_columns(run), requirements.with_columns(run)
    jobs = builds.group_by("log", maintain_order=True).agg(pl.col("outcome").last().replace("incomplete", None))
    return Analysis(builds, events, requirements, jobs.with_columns(failed_step=pl.lit(None, pl.String)))


def _alone(lines: Lines, rules: RuleSet, bare: bool) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """A file with no row in `builds` is not a log. No log's rows depend on the others in its batch.

    With `bare`, a text that shows no tool's run but does show a cause is a failure too, with no `tool`.
    """
    lines, facts = find_facts(lines)
    all_facts = facts if bare else facts.clear()  # or a second copy would be held
    facts = split_runs(facts, lines.body.height)
    facts = with_stand_ins(facts, lines)
    facts = reports.mark_reports(mark_phases(facts))
    runs = builds.list_runs(lines, facts).with_columns(run=_number_in_log())
    shown_events = _joined(events.events(lines, facts, runs), runs.select("key", "log", "run"))
    failed = _failed_commands(facts, runs)
    if bare:
        texts, spans = bare_errors(lines, all_facts, runs)
        runs, failed = pl.concat([runs, texts], how="diagonal"), pl.concat([failed, spans], how="diagonal")
    runs = _joined(runs, builds.releases(facts, failed), environment.pythons(lines, facts, runs))
    if not (several := packages.with_several(facts, runs)).is_empty():
        facts, runs, failed = _with_further_builds(lines, facts, runs, failed, several)

    compiled = failures.optional_extensions(_with_outcome(facts, runs, "success"))
    about = runs.select("key", "package", "version", run_first="first", run_end="end")
    causes = find_causes(lines, _joined(failed, about), _joined(compiled, about), rules)
    requirements = events.requirements(facts)
    rows = _joined(
        runs,
        environment.platforms(lines, facts, runs),
        environment.backends(facts, requirements),
        failed.select("key", "failed_phase", "failed_requirement"),
        causes,
    )
    if bare:
        sure = (pl.col("confidence") != "low") | (pl.col("sounds_like_error") & pl.col("rule_id").is_not_null())
        rows = rows.filter(pl.col("tool").is_not_null() | sure)
    return (
        _as_table("builds", _completed(rows, rules)),
        _as_table("events", shown_events),
        _as_table("requirements", _joined(requirements, runs.select("key", "log", "run"))),
    )


def _number_in_log() -> pl.Expr:
    return pl.int_range(1, pl.len() + 1).over("log")


def _failed_commands(facts: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    facts = _with_outcome(facts, runs, "failure")
    if facts.select(IS_PIP.all()).item():
        return failures.failed_commands(facts)
    return pl.concat([failures.failed_commands(facts.filter(IS_PIP)), reports.failed_commands(facts.filter(~IS_PIP))])


def _with_further_builds(
    lines: Lines, facts: pl.DataFrame, runs: pl.DataFrame, failed: pl.DataFrame, several: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Those runs keep their rows, without the facts about other packages, which get rows after the log's last run."""
    key = pl.col("key")
    shared, built = packages.further_builds(facts.filter(key.is_in(several.implode())), runs)
    built = _joined(
        built, runs.select("key", "package", "log", "tool", "pip_version", "python", "python_source", "cut")
    )
    further = built.filter(pl.col("about") != pl.col("package")).with_columns(
        own_key=pl.int_range(1, pl.len() + 1, dtype=pl.UInt32) + runs["key"].max()
    )
    own = packages.own_facts(shared, further)
    own_runs = _joined(
        further.drop("key", "package").rename({"own_key": "key"}), builds.own_spans(own).drop("log", "tool")
    )
    own_failed = _failed_commands(own, own_runs)
    own_runs = _joined(own_runs, builds.releases(own, own_runs.select("key", culprit="about"))).drop("about")
    # In a log that stops during a later build, the first package's own build may be over.
    finished = built.filter(pl.col("about") == pl.col("package"), outcome="success").join(
        further.filter(outcome="incomplete"), on="key", how="semi"
    )
    runs = runs.with_columns(
        outcome=pl.when(key.is_in(finished["key"].implode())).then(pl.lit("success")).otherwise("outcome")
    )
    return (
        pl.concat([facts.filter(~pl.col("at").is_in(own["at"].implode())), own]),
        pl.concat([runs, own_runs], how="diagonal").with_columns(run=_number_in_log()),
        pl.concat([failed, own_failed]),
    )


def _completed(rows: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    error_class, phase = pl.col("error_class"), pl.col("failed_phase")
    # No line marks the moment at which a tool reads pyproject.toml.
    unreadable = (error_class == "invalid_metadata") & (
        (phase == "download") | ((phase == "resolve") & pl.col("evidence").str.contains("(?i)toml"))
    )
    return rows.with_columns(
        pl.when(pl.col("outcome") == "success").then(pl.col("wheel", "wheel_size")),
        failed_phase=pl.when(unreadable).then(pl.lit("metadata")).otherwise(phase),
        failed_requirement=pl.coalesce(
            "failed_requirement", pl.when(error_class == "dependency_unresolved").then("subject")
        ),
        from_source=pl.coalesce("from_source", pl.when(~phase.is_in(["resolve", "download", "install"])).then(True)),
        date=pl.col("started_at").dt.date(),
        duration_s=seconds(pl.col("ended_at") - pl.col("started_at")),
        rule_set=pl.lit(rules.id),
    )


def _with_outcome(facts: pl.DataFrame, runs: pl.DataFrame, outcome: str) -> pl.DataFrame:
    return facts.filter(pl.col("key").is_in(runs.filter(outcome=outcome)["key"].implode()))


def _joined(rows: pl.DataFrame, *others: pl.DataFrame) -> pl.DataFrame:
    for other in others:
        rows = rows.join(other, on="key", how="left", maintain_order="left")
    return rows


def _as_table(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    present = set(rows.columns)
    columns = (pl.col(name).cast(dtype) for name, dtype in polars_schema(table).items() if name in present)
    typed = rows.select(pl.col("log").cast(pl.UInt32), *columns)
    # Logs that took the general path come last.
    return typed if typed["log"].is_sorted() else typed.sort("log", maintain_order=True)
