"""Around an ingest: drops rows of `logs` that no longer hold, and points each log at a file that exists."""

import polars as pl

from pipeline.ingest.known_logs import is_related
from pipeline.ingest.moving import LogMover
from pipeline.ingest.writing import with_sources
from pipeline.lake import old_formats
from pipeline.lake.file_checks import FileChecks
from pipeline.lake.forget import is_under, remove_logs
from pipeline.lake.tables import among
from pipeline.lake.writer import Writer
from pipeline.schema import UNDATED


def drop_misread_logs(lake: Writer, archive: str, sources: set[str], files: FileChecks) -> None:
    """So that this run reads them anew."""
    rows = lake.scan("logs").filter(old_formats.may_be_misread(), archive=archive).drop_nulls("log_id").collect()
    if not rows.is_empty():
        rows = rows.filter(is_under(sources))
        remove_logs(lake, rows.filter(files.are_as_seen(rows)))


def judge_old_rows(lake: Writer, archive: str, sources: set[str], mover: LogMover) -> bool:
    """Decides anew which log is which, for the rows that older rules judged. Says whether there were any."""
    old, found = old_formats.was_judged_by_older_rules() & (pl.col("archive") == archive), False
    months = lake.scan("logs").filter(old).select("month").unique().collect()["month"]
    for month in months.sort():
        rows = lake.scan("logs", [month]).filter(old).collect().filter(is_under(sources))
        if not rows.is_empty():
            lake.remove("logs", old & among("path", rows["path"]), [month])
            lake.append("logs", rows := with_sources(rows, sources))
            rows = mover.with_origins(rows.drop_nulls("log_id"))
            mover.recheck(rows.filter(is_related() | pl.col("grown_from").is_not_null()).sort("content_hash"))
            found = True
    return found


def drop_past_problems(lake: Writer, archive: str, sources: set[str], files: FileChecks) -> None:
    """Under its sources, this run has tried again whatever was unreadable or too large, and is still there."""
    earlier = (pl.col("archive") == archive) & pl.col("log_id").is_null() & (pl.col("ingest_id") < lake.ingest_id)
    now_a_bundle = among("path", pl.Series(list(lake.manifest.bundles.get(archive, {})), dtype=pl.String))
    problems = lake.scan("logs", [UNDATED]).filter(earlier, (pl.col("status") != "not_a_log") | now_a_bundle).collect()
    if problems.is_empty():
        return
    problems = problems.filter(is_under(sources))
    members = problems.drop_nulls("bundle")
    past = pl.concat([problems.filter(pl.col("bundle").is_null()), members.remove(files.are_as_seen(members))])
    lake.remove("logs", earlier & among("path", past["path"]), [UNDATED])


def follow_copies(lake: Writer, archive: str, files: FileChecks, mover: LogMover) -> None:
    """Where a log's file has gone and a copy remains, the copy stands for the log."""
    copied = lake.scan("logs").filter(archive=archive, status="duplicate").select("month").unique().collect()
    for month in copied["month"]:
        logs = lake.scan("logs", [month]).filter(archive=archive)
        copies = logs.filter(status="duplicate").select("log_id")
        main_files = logs.filter(status="ingested").join(copies, on="log_id", how="semi").collect()
        mover.recheck(main_files.remove(files.are_as_seen(main_files)))
