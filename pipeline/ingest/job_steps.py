"""GitHub's download holds each job as 0_build.txt, and its lines again as build/1_Set up job.txt and so on."""

import re

import polars as pl

from pipeline.identity.seen import A_STEP, OF_THE_LOG
from pipeline.lake.file_checks import FileChecks
from pipeline.lake.tables import among
from pipeline.lake.writer import Writer
from pipeline.schema import LOG_TABLES

_END = r"\.txt(?:\.(?:gz|zst|xz|bz2))?$"
_JOB, _STEP = rf"^(.*)/-?\d+_([^/]+){_END}", rf"^(.*)/\d+_[^/]*{_END}"
# A line's two copies may be stamped a moment apart.
_STAMP = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_LEAST_SHARED = 0.95


def fold_into_jobs(lake: Writer, archive: str, files: FileChecks, only_new: bool) -> None:
    """Makes each step's file a duplicate of its job's log, unless the farm's table names it."""
    path = pl.col("path")
    present = pl.col("build_id").is_null(), pl.col("mtime_ns").is_not_null(), pl.col("content_hash").is_not_null()
    numbered = lake.scan("logs").filter(*present, path.str.contains(rf"/-?\d+_[^/]*{_END}"), archive=archive).collect()
    jobs = numbered.drop_nulls("log_id").remove(reason=A_STEP).with_columns(folder=path.str.replace(_JOB, "$1/$2"))
    steps = numbered.filter(pl.col("farm_row").is_null(), pl.col("reason").ne_missing(A_STEP))
    pairs = steps.with_columns(folder=path.str.extract(_STEP)).join(jobs, on="folder", suffix="_job")
    is_new = pl.max_horizontal("ingest_id", "ingest_id_job") == lake.ingest_id
    pairs = pairs.filter(is_new | (not only_new), pl.col("log_id").ne_missing(pl.col("log_id_job")))
    if pairs.is_empty() or (folded := _repeating_their_jobs(pairs, jobs, files)).is_empty():
        return

    for table in LOG_TABLES:
        lake.remove(table, among("log_id", folded["log_id"]), set(folded["month"]))
    earlier = numbered.filter(among("log_id", folded["log_id_job"]), reason=A_STEP)
    moved_away = earlier.remove(files.are_as_seen(earlier))
    outdated = pl.concat(rows.select("path", "month") for rows in (folded, moved_away))
    at_those_paths = among("path", outdated["path"]) & pl.col("mtime_ns").is_not_null()
    lake.remove("logs", at_those_paths & (pl.col("archive") == archive), set(outdated["month"]))
    rows = folded.drop(set(OF_THE_LOG) - {"reader"}, "verdict")
    lake.append(
        "logs",
        rows.with_columns(log_id="log_id_job", month="month_job", status=pl.lit("duplicate"), reason=pl.lit(A_STEP)),
    )


def _repeating_their_jobs(pairs: pl.DataFrame, jobs: pl.DataFrame, files: FileChecks) -> pl.DataFrame:
    """The names alone could be chance. A file that is gone is judged by them all the same."""
    lines: dict[str, pl.Series] = {}
    wanted = pl.concat([jobs.filter(among("path", pairs["path_job"])), pairs.select(jobs.columns)])
    for path, content in files.contents(wanted):
        lines[path] = pl.Series(_STAMP.sub(b"", content).splitlines(), dtype=pl.Binary).hash().unique()

    def repeats(step: str, job: str) -> bool:
        if step not in lines or job not in lines:
            return True
        return lines[step].is_in(lines[job].implode()).sum() >= _LEAST_SHARED * len(lines[step])

    return pairs.filter(pl.Series([repeats(*pair) for pair in pairs["path", "path_job"].rows()])).unique("path")
