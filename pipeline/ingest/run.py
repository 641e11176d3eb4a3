"""One ingest, from the listing to the commit."""

from pathlib import Path

import polars as pl

from pipeline.classify.rule_set import load_rules
from pipeline.classify.rules_file import read_rules
from pipeline.identity.labels import PathPattern
from pipeline.ingest import cleanup, forgotten, job_steps, relabel
from pipeline.ingest.call import Call, Progress
from pipeline.ingest.log_keys import merge_again
from pipeline.ingest.moving import LogMover
from pipeline.ingest.plan import Planner
from pipeline.ingest.reading import Settings
from pipeline.ingest.rereading import under_new_verdicts
from pipeline.ingest.summary import OUTCOMES, STATUSES, IngestSummary
from pipeline.ingest.writing import BatchWriter
from pipeline.lake.file_checks import FileChecks
from pipeline.lake.tables import among
from pipeline.lake.writer import Writer, open_writer
from pipeline.sources.entries import S3_PREFIX
from pipeline.sources.listing import Listing, Roots
from pipeline.terminal import warn_on_stderr
from pipeline.workers.pool import Pool
from pipeline.workers.process import Worker

_SAMPLE_PATHS = 100


def run(call: Call, workers: list[Worker], progress: Progress | None) -> IngestSummary:
    archive = call.archive
    user_rules = None if call.rules is None else read_rules(Path(call.rules))
    roots = Roots(call.sources, call.lake)
    if call.pattern:
        relabel.require_a_match(call.pattern, call.sources, call.lake, archive, call.limit)
    files = FileChecks(call.limit, reaches_s3=any(source.startswith(S3_PREFIX) for source in call.sources))
    with open_writer(call.lake, "ingest", archive) as writer, Pool(workers) as pool:
        if user_rules is not None:
            writer.manifest.user_rules = user_rules
        remembered = PathPattern(writer.manifest.path_patterns.get(archive))
        pattern = remembered if call.pattern is None else call.pattern
        mover = LogMover(writer, archive, pattern, files)
        batches = BatchWriter(writer, call, pattern, mover, roots.paths)
        summary = batches.summary
        if pattern.text != remembered.text:
            summary.relabelled = relabel.relabel(writer, archive, pattern, mover)
        if call.date_from_file not in (None, archive in writer.manifest.dated_by_file):
            writer.manifest.dated_by_file = sorted({archive}.symmetric_difference(writer.manifest.dated_by_file))
            merge_again(writer, archive)
        if call.restore:
            forgotten.restore(writer, archive, roots.paths)
        cleanup.drop_misread_logs(writer, archive, roots.paths, files)
        had_old_rows = cleanup.judge_old_rows(writer, archive, roots.paths, mover)

        settings = Settings(archive, writer.manifest.user_rules, call.limit, pattern=pattern.text, labels=call.labels)
        planner = Planner(roots, writer, settings, pool)
        rule_set = load_rules(writer.manifest.user_rules).id  # while the workers list
        _read(planner, pool, batches, progress)

        cleanup.drop_past_problems(writer, archive, roots.paths, files)
        cleanup.follow_copies(writer, archive, files, mover)
        job_steps.fold_into_jobs(writer, archive, files, only_new=not had_old_rows)
        under_new_verdicts(writer).run(pool)
        _count_what_stayed(writer, summary)
        summary.unchanged += planner.unchanged
        summary.forgotten += planner.forgotten
        summary.builds_under_older_rules = writer.count("builds", pl.col("rule_set") != rule_set)
        writer.commit()
        _warn_of_a_second_archive(writer, archive)
    return summary


def _read(planner: Planner, pool: Pool, batches: BatchWriter, progress: Progress | None) -> None:
    read = 0
    for result in pool.results():
        if isinstance(result, Listing):
            planner.add_listing(result)
        else:
            planner.add_batch(result)
            batches.add(result)
            # The rest of the listing may be long in coming.
            if not read and planner.is_listing:
                batches.commit()
            read += result.logs.height
        batches.commit_if_due()
        if progress:
            progress(read, planner.total)
    batches.finish()


def _count_what_stayed(writer: Writer, summary: IngestSummary) -> None:
    """A file that was read as a log may have turned out to be a job's step, and the other way round."""
    logs, builds = (writer.scan(table).filter(ingest_id=writer.ingest_id) for table in ("logs", "builds"))
    failed_jobs = logs.filter(status="ingested", outcome="failure").select("log_id").collect()["log_id"]
    failed_builds = writer.scan("builds").filter(among("log_id", failed_jobs), outcome="failure")
    summary.failed_outside_builds = len(failed_jobs) - failed_builds.select(pl.n_unique("log_id")).collect().item()
    summary.files = dict.fromkeys(STATUSES, 0) | dict(logs.group_by("status").len().collect().iter_rows())
    summary.builds = dict.fromkeys(OUTCOMES, 0) | dict(builds.group_by("outcome").len().collect().iter_rows())
    writer.counts["set_aside"], writer.counts["builds"] = summary.set_aside, sum(summary.builds.values())


def _warn_of_a_second_archive(writer: Writer, archive: str) -> None:
    """A forgotten or mistyped --archive reads every file again. A sample of this run's paths shows it."""
    logs = writer.scan("logs")
    others = logs.filter(pl.col("archive") != archive)
    if others.select("archive").head(1).collect().is_empty():
        return
    paths = logs.filter(ingest_id=writer.ingest_id, status="ingested").select("path").head(_SAMPLE_PATHS).collect()
    for other, path in others.filter(among("path", paths["path"])).select("archive", "path").head(1).collect().rows():
        warn_on_stderr(
            f"{path} is now in the archives {other} and {archive}, and counts in both. "
            "If --archive was mistaken, piplake forget --archive removes it."
        )
