"""piplake forget: removes an archive, a path or all before a date, and notes what must not come back."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from pipeline.errors import UsageError, check_archive_name
from pipeline.identity.seen import OF_THE_LOG
from pipeline.lake import layout
from pipeline.lake.farm_rows import FARM_DATE, farm_rows_of
from pipeline.lake.file_checks import FileChecks
from pipeline.lake.reader import open_snapshot
from pipeline.lake.tables import Tables, among
from pipeline.lake.writer import Writer, open_writer
from pipeline.schema import LOG_TABLES, UNDATED
from pipeline.sources.entries import S3_PREFIX
from pipeline.sources.names import as_text
from pipeline.terminal import warn_on_stderr

# The ways in which builds name their row of the farm's table, and that row's own column.
_FARM_KEYS = {"build_id": "build_id", "farm_path": "path"}
# pip's first year. An earlier date comes from a clock that was never set.
_FIRST_TRUE_DAY = date(2008, 1, 1)


@dataclass
class ForgetSummary:
    """The fields are the keys of --json."""

    dry_run: bool
    files: int = 0
    builds: int = 0
    farm_rows: int = 0
    kept_by_a_copy: int = 0  # logs that have a whole copy outside --path
    kept_undated: int = 0  # builds that --before cannot judge


def forget(
    lake: Path, archive: str | None = None, before: date | None = None, path: str | None = None, dry_run: bool = False
) -> ForgetSummary:
    """Forgets what meets all the conditions that are given, in one commit."""
    if archive is None and before is None and path is None:
        raise UsageError("nothing says what to forget\nNothing was changed. Give --archive, --before or --path.")
    if archive is not None:
        check_archive_name(archive)
    if path == "":
        raise UsageError("--path is empty\nNothing was changed. Name a folder, a file or a bundle.")
    lake = layout.lake_path(lake)
    if dry_run:
        snapshot = open_snapshot(lake)
        return _Forgetting(Tables(snapshot.manifest, snapshot.folder), archive, before, path).run()
    layout.require_lake(lake)
    with open_writer(lake, "forget", archive) as writer:
        summary = _Forgetting(writer, archive, before, path).run()
        writer.counts.update(files=summary.files, builds=summary.builds, farm_rows=summary.farm_rows)
        writer.commit()
    return summary


def is_under(folders: Iterable[str]) -> pl.Expr:
    """Is `path` one of these, or inside one? /logs/pi1 does not cover /logs/pi10."""
    prefixes = [folder.rstrip("/") + "/" for folder in folders]
    # Thousands of files may be named, and one search finds them all.
    return ("\0" + pl.col("path") + "/").str.contains_any(["\0" + prefix for prefix in prefixes])


def remove_logs(lake: Writer, logs: pl.DataFrame) -> None:
    """Removes from every table the logs that these rows of `logs` hold. The next ingest reads their files again."""
    unwanted, months = among("log_id", logs["log_id"]), set(logs["month"].unique())
    for archive, bundle in (
        lake.scan("logs", months).filter(unwanted).select("archive", "bundle").unique().collect().rows()
    ):
        lake.manifest.bundles.get(archive, {}).pop(bundle, None)
    for table in LOG_TABLES:
        lake.remove(table, unwanted, months)


def note_as_forgotten(lake: Writer, rows: pl.DataFrame) -> None:
    lake.append("forgotten", rows.with_columns(month=pl.lit(UNDATED)))


class _Forgetting:
    """Changes the lake if that is a Writer, and otherwise only counts."""

    def __init__(self, lake: Tables, archive: str | None, before: date | None, path: str | None) -> None:
        self._lake, self._archive, self._before, self._path = lake, archive, before, path
        self._in_archive = pl.lit(True) if archive is None else pl.col("archive") == archive
        self._chosen = self._in_archive if path is None else self._in_archive & is_under(_spellings(path))
        # Nothing is kept of a whole archive, so that its name is free again.
        self._whole_archive = before is None and path is None
        self._summary = ForgetSummary(dry_run=not isinstance(lake, Writer))

    def run(self) -> ForgetSummary:
        lake = self._lake
        self._warn_of_a_slip()
        # Month by month, so that memory does not grow with the lake.
        gone = [self._forget_logs(month) for month in lake.months("logs") or [UNDATED]]
        for key in _FARM_KEYS:
            self._forget_farm_rows(pl.concat(gone), key)
        if isinstance(lake, Writer) and self._whole_archive and self._archive is not None:
            lake.remove("forgotten", self._in_archive)
            lake.manifest.bundles.pop(self._archive, None)
            lake.manifest.path_patterns.pop(self._archive, None)
            lake.manifest.dated_by_file = [name for name in lake.manifest.dated_by_file if name != self._archive]
        return self._summary

    def _warn_of_a_slip(self) -> None:
        lake = self._lake
        named = pl.concat([lake.scan(table).select("archive") for table in ("logs", "farm_builds", "forgotten")])
        archives = named.unique().collect()["archive"].sort().to_list()
        if self._archive is not None and self._archive not in archives:
            warn_on_stderr(f"the lake has no archive {self._archive}. It has: {', '.join(archives) or 'none'}")
        elif self._path is not None and not lake.count("logs", self._chosen):
            for (example,) in lake.scan("logs").filter(self._in_archive).select("path").head(1).collect().rows():
                warn_on_stderr(f"no file is at or under {self._path}. Paths in the lake are like {example}")

    def _forget_logs(self, month: str) -> pl.DataFrame:
        """The log_id, archive, build_id and farm_path of the logs that go."""
        lake, summary = self._lake, self._summary
        logs, builds = lake.scan("logs", [month]), lake.scan("builds", [month]).filter(self._in_archive)
        chosen = self._chosen
        if self._before is not None:
            last = self._last_days(month)
            summary.kept_undated += int(last.filter(pl.col("date").is_null())["builds"].sum())
            chosen &= among("log_id", last.filter(pl.col("date") < self._before)["log_id"]).fill_null(False)
        files = logs.filter(chosen).collect()
        main_files = files.filter(status="ingested")
        others = logs.filter(among("log_id", main_files["log_id"])).remove(chosen).collect()
        others = others.drop_nulls("mtime_ns")
        files_now = FileChecks(reaches_s3=False)
        heirs = _heirs(main_files, others.filter(files_now.hold_their_logs(others)))
        gone = main_files.join(heirs, on="log_id", how="anti")
        gone_builds = builds.filter(among("log_id", gone["log_id"])).select("log_id", "archive", *_FARM_KEYS).collect()
        summary.files += files.height
        summary.builds += gone_builds.height
        summary.kept_by_a_copy += heirs.height

        if isinstance(lake, Writer) and not files.is_empty():
            lake.remove("logs", chosen, [month])
            remove_logs(lake, gone)
            _make_main_files(lake, month, heirs)
            if not self._whole_archive:
                note_as_forgotten(lake, files.with_columns(by_date=self._before is not None))
                lake.merge_small_files()
        return gone_builds.filter(pl.any_horizontal(pl.col(*_FARM_KEYS).is_not_null())).unique()

    def _last_days(self, month: str) -> pl.DataFrame:
        """For each chosen log, the `date` of its last build and the number of its `builds`."""
        lake = self._lake
        files = lake.scan("logs", [month]).filter(self._chosen).drop_nulls("log_id")
        named = files.group_by("log_id").agg(pl.col("farm_row").first(ignore_nulls=True), pl.max("build_count"))
        stored = lake.scan("builds", [month]).select("log_id", "archive", "build_id", "date")
        builds = stored.join(named, on="log_id").collect()
        # The farm's clock is surer than a builder's.
        day = pl.coalesce(farm_rows_of(lake, builds)["date"], pl.when(pl.col("date") >= _FIRST_TRUE_DAY).then("date"))
        dated = builds.with_columns(date=day).group_by("log_id").agg(builds=pl.len(), date=pl.max("date"))
        # Of a job with no build, only the month is known.
        last_day = pl.lit(month).str.to_date("%Y-%m", strict=False).dt.month_end()
        jobs = named.filter(build_count=0).select(
            "log_id", builds=pl.lit(0, pl.UInt32), date=pl.when(last_day >= _FIRST_TRUE_DAY).then(last_day)
        )
        return pl.concat([dated, jobs.collect()])

    def _forget_farm_rows(self, gone: pl.DataFrame, key: str) -> None:
        """Those of the logs that went, and those that meet the conditions, unless a build that stays is theirs."""
        lake, keys = self._lake, ["archive", key]
        is_old = pl.lit(True) if self._before is None else self._before > FARM_DATE
        for file in lake.files("farm_builds"):
            rows = lake.scan_files("farm_builds", [file]).with_columns(pl.col(_FARM_KEYS[key]).alias(key))
            chosen = rows.filter(self._in_archive).drop_nulls(key).select(*keys, meets=self._chosen & is_old).collect()
            if not self._whole_archive:
                gone_here = gone.filter(among(key, chosen[key]))
                chosen = pl.concat([chosen.filter("meets"), chosen.join(gone_here, on=keys, how="semi")]).unique()
                builds = lake.scan("builds").filter(among(key, chosen[key]))
                staying = builds.select("log_id", *keys).collect().join(gone_here, on="log_id", how="anti")
                chosen = chosen.join(staying, on=keys, how="anti")
            self._summary.farm_rows += chosen.height
            if isinstance(lake, Writer) and not chosen.is_empty():
                rest = rows.join(chosen.lazy(), on=keys, how="anti", maintain_order="left")
                lake.replace("farm_builds", [file], rest.drop("farm_path", strict=False), file.rows - chosen.height)
                if not self._whole_archive:
                    note_as_forgotten(lake, chosen.with_columns(by_date=self._before is not None))


def _heirs(main_files: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """For each log that has a whole copy among the others, the copy's row as the log's main file."""
    of_the_log = ["status", "verdict", *OF_THE_LOG]
    copies = others.sort(pl.col("build_id").is_null(), "path").drop(of_the_log)
    whole = main_files.select("log_id", "content_hash", *of_the_log, its_row="farm_row")
    heirs = copies.join(whole, on=["log_id", "content_hash"], maintain_order="left").unique("log_id", keep="first")
    return heirs.with_columns(farm_row=pl.coalesce("farm_row", "its_row")).drop("its_row")


def _make_main_files(lake: Writer, month: str, heirs: pl.DataFrame) -> None:
    if heirs.is_empty():
        return
    of_those_logs = among("log_id", heirs["log_id"])
    copies = lake.scan("logs", [month]).filter(of_those_logs).collect()
    builds = lake.scan("builds", [month]).filter(of_those_logs).collect()
    for table in ("logs", "builds"):
        lake.remove(table, of_those_logs, [month])
    others = copies.join(heirs, on=["path", "content_hash", "log_id"], how="anti")
    lake.append("logs", pl.concat([heirs, others], how="diagonal"))
    lake.append("builds", builds.drop("path").join(heirs.select("log_id", "path"), on="log_id"))


def _spellings(path: str) -> set[str]:
    """The lake has a path with the links in its source resolved, and those below that as they are."""
    if path.startswith(S3_PREFIX):
        return {path}
    whole = Path(os.path.abspath(os.path.expanduser(path)))
    resolved = (Path(os.path.realpath(start), whole.relative_to(start)) for start in (whole, *whole.parents))
    return {str(whole)} | {as_text(os.fsencode(spelling)) for spelling in resolved}
