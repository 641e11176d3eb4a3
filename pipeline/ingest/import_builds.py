"""piplake import-builds: the farm's table into `farm_builds`, and from there into `builds`."""

from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import polars as pl

from pipeline.errors import check_archive_name
from pipeline.farm.csv_rows import read_farm_csv
from pipeline.farm.paths import NamedFiles
from pipeline.identity.labels import PathPattern
from pipeline.ingest.known_logs import MAY_STAND_IN
from pipeline.ingest.log_keys import merge_again
from pipeline.ingest.moving import LogMover
from pipeline.ingest.rereading import UNDER_OTHER_VERDICT, under_new_verdicts
from pipeline.lake.file_checks import FileChecks
from pipeline.lake.layout import lake_path
from pipeline.lake.tables import among, beside, conform, is_in_sorted
from pipeline.lake.writer import Writer, open_writer
from pipeline.schema import UNDATED
from pipeline.sources.entries import S3_PREFIX
from pipeline.terminal import warn_on_stderr

_IN_OTHER_TABLES = {"build_id": "build_id", "path": "farm_path"}


@dataclass
class ImportSummary:
    ingest_id: int = 0
    rows: int = 0
    added: int = 0
    changed: int = 0
    builds_updated: int = 0
    forgotten: int = 0  # rows left out, because piplake forget removed them or their logs
    waiting: int = 0  # rows whose log is not in the lake yet


def import_builds(csv: Path, lake: Path, archive: str, restore: bool = False) -> ImportSummary:
    """One commit at the end, so a bad row leaves the lake as it was."""
    check_archive_name(archive)
    chunks = read_farm_csv(csv)
    first = list(islice(chunks, 1))  # a wrong file is refused before a lake is made
    with open_writer(lake_path(lake), "import-builds", archive) as writer:
        summary = ImportSummary(writer.ingest_id)
        key = "path" if first and not first[0]["path"].has_nulls() else "build_id"
        listed, changed = [], []
        for rows in chain(first, chunks):
            wanted = rows if restore else _without_forgotten(writer, archive, key, rows)
            summary.rows += rows.height
            summary.forgotten += rows.height - wanted.height
            listed.append(wanted[key])
            changed.append(_upsert(writer, archive, key, wanted, summary))
        if listed:
            files = FileChecks(reaches_s3=key == "path" and listed[0].str.starts_with(S3_PREFIX).any())
            mover = LogMover(writer, archive, PathPattern(writer.manifest.path_patterns.get(archive)), files)
            if key == "path":
                summary.builds_updated = _name_files(writer, archive, files, mover)
            else:
                summary.builds_updated = _merge_by_id(writer, archive, pl.concat(changed, rechunk=True).sort(), mover)
            rereading = under_new_verdicts(writer)
            rereading.run_on_own_workers()
            summary.builds_updated += rereading.builds_written
            summary.waiting = _count_waiting(writer, archive, pl.concat(listed))
        writer.counts.update(files=1, farm_rows=summary.added + summary.changed, builds=summary.builds_updated)
        writer.commit()
        with_logs = writer.scan("logs").select("archive").unique().collect()["archive"].sort().to_list()
    if with_logs and archive not in with_logs:
        warn_on_stderr(f"the archive {archive} has no logs yet. Those in the lake are of: {', '.join(with_logs)}")
    return summary


def _without_forgotten(writer: Writer, archive: str, key: str, rows: pl.DataFrame) -> pl.DataFrame:
    """A row is no longer forgotten once the lake has a build or a farm's row with its key again."""

    def keys_in(table: str, column: str, keys: pl.Series) -> pl.DataFrame:
        return (
            writer.scan(table).filter(among(column, keys), archive=archive).select(pl.col(column).alias(key)).collect()
        )

    forgotten = keys_in("forgotten", _IN_OTHER_TABLES[key], rows[key])
    for table in ("builds", "farm_builds"):
        forgotten = forgotten.join(keys_in(table, key, forgotten[key]), on=key, how="anti")
    return rows.join(forgotten, on=key, how="anti", maintain_order="left")


def _upsert(writer: Writer, archive: str, key: str, rows: pl.DataFrame, summary: ImportSummary) -> pl.Series:
    """The keys that were added or changed. Of two rows with one key, the later counts."""
    month = pl.col("built_at").dt.strftime("%Y-%m").fill_null(UNDATED)
    rows = rows.unique(key, keep="last").sort(key).with_columns(archive=pl.lit(archive), month=month)
    rows = conform("farm_builds", rows)
    stored = writer.scan("farm_builds").filter(among(key, rows[key]), archive=archive).collect()
    pairs = beside(rows, stored, key)
    differs = (pl.col(name).ne_missing(pl.col(f"{name}_right")) for name in rows.columns if name != key)
    news = pairs.filter(pl.any_horizontal(differs)).select(rows.columns)
    outdated = stored.join(news, on=key, how="semi")
    unwanted = (pl.col("archive") == archive) & among(key, outdated[key])
    writer.remove("farm_builds", unwanted, set(outdated["month"].unique()))
    writer.append("farm_builds", news)
    writer.merge_small_files()
    summary.added += news.height - outdated.height
    summary.changed += outdated.height
    return news[key]


def _merge_by_id(writer: Writer, archive: str, sorted_ids: pl.Series, mover: LogMover) -> int:
    """Returns the number of builds that changed."""
    updated = merge_again(writer, archive, lambda ids: is_in_sorted(ids, sorted_ids).any())["builds"]
    no_runs = writer.scan("logs", [UNDATED]).filter(MAY_STAND_IN, archive=archive).collect()
    mover.recheck(no_runs.filter(is_in_sorted(no_runs["build_id"], sorted_ids)))
    return updated


def _name_files(writer: Writer, archive: str, files: FileChecks, mover: LogMover) -> int:
    """Gives each file its row. Returns the number of builds that changed, of those that need not be read again."""
    named, changed = NamedFiles(writer, archive), []
    for logs in writer.scan_each("logs"):
        rows = logs.filter(archive=archive).drop_nulls(["mtime_ns", "content_hash"]).collect()
        now = pl.col("path").replace_strict(named.rows_of(rows["path"]), default=None, return_dtype=pl.String)
        rows = rows.with_columns(farm_row=now, earlier="farm_row").drop_nulls("farm_row")
        rows = rows.filter(pl.col("farm_row").ne_missing(pl.col("earlier")))
        # Where a path has been used again, its new row is about a log that the next ingest will find.
        changed.append(rows.remove(pl.col("earlier").is_not_null() & files.hold_other_logs(rows)))
    if not changed:
        return 0
    rows = pl.concat(changed).sort("content_hash")
    mover.recheck(rows)
    at_hand = among("path", rows["path"]) & pl.col("verdict").is_not_null() & ~UNDER_OTHER_VERDICT
    return writer.count("logs", at_hand & (pl.col("archive") == archive))


def _count_waiting(writer: Writer, archive: str, keys: pl.Series) -> int:
    column = _IN_OTHER_TABLES[keys.name]
    in_lake = writer.scan("builds").filter(archive=archive).select(column).collect().to_series()
    return int((~is_in_sorted(keys.unique(), in_lake.drop_nulls().sort())).sum())
