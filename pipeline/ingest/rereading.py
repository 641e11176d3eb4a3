"""Reads known logs again, from where they were last seen, and replaces their rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from pipeline.identity.seen import OF_THE_LOG
from pipeline.ingest.call import Progress
from pipeline.ingest.event_files import store_events
from pipeline.ingest.gone_logs import settle_from_stored_rows
from pipeline.ingest.known_logs import note_on_name
from pipeline.ingest.log_keys import stored_keys
from pipeline.ingest.pending import DETAIL_TABLES, PendingRows, table_rows
from pipeline.ingest.plan import BY_OLDER_READER, submit_bundle, submit_files
from pipeline.ingest.reading import BatchRows, Settings
from pipeline.ingest.summary import ReclassifySummary
from pipeline.ingest.tasks import BATCH_FILES
from pipeline.lake.file_checks import FileChecks
from pipeline.lake.forget import remove_logs
from pipeline.lake.moved_signatures import AcknowledgementMover
from pipeline.lake.tables import Tables, among
from pipeline.lake.writer import Writer
from pipeline.schema import LOG_TABLES
from pipeline.sources.entries import DEFAULT_MAX_LOG_MIB, File
from pipeline.workers.pool import Pool
from pipeline.workers.start import start_workers

_SAMPLES = 3
_FEW_LOGS = 500
# A build that did not fail has no class; its outcome stands in.
_VERDICT = pl.coalesce("error_class", "outcome")
_NO_BUILD = "no_build"
UNDER_OTHER_VERDICT = pl.col("verdict").ne_missing(pl.col("verdict_read"))


def under_new_verdicts(lake: Writer) -> "Rereading":
    """For the logs of which the farm has said something new since they were read."""
    months = set(lake.scan("logs").filter(UNDER_OTHER_VERDICT).select("month").unique().collect()["month"])
    return Rereading(lake, lambda month: UNDER_OTHER_VERDICT if month in months else pl.lit(False))


class Rereading:
    """Changes the lake if that is a Writer, and otherwise only counts."""

    def __init__(self, lake: Tables, is_outdated: Callable[[str], pl.Expr]) -> None:
        """`is_outdated` chooses among a month's rows of `logs`."""
        self.logs_read = self.builds_written = 0
        self._lake = lake
        self._acknowledgements = AcknowledgementMover(lake) if isinstance(lake, Writer) else None
        self._files = FileChecks(reaches_s3=True)
        self._read_builds = 0
        self._moves: Counter[tuple[str, str]] = Counter()
        self._samples: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
        # By month, the ids of the logs that are still to be read.
        self._to_read: dict[str, pl.Series] = {}
        for month in lake.months("logs"):
            outdated = lake.scan("logs", [month]).filter(is_outdated(month), status="ingested")
            if not (ids := outdated.select("log_id").collect()["log_id"]).is_empty():
                self._to_read[month] = ids

    def run_on_own_workers(self, workers: int | None = None, progress: Progress | None = None) -> None:
        if logs := sum(map(len, self._to_read.values())):
            count = 1 if workers is None and logs <= _FEW_LOGS else workers
            with start_workers("pipeline.ingest.tasks", count) as running, Pool(running) as pool:
                self.run(pool, progress)

    def run(self, pool: Pool, progress: Progress | None = None) -> None:
        """With `progress` it is a run of its own, and commits from time to time."""
        if not self._to_read:
            return
        lake, pending, read = self._lake, PendingRows(), 0
        for batch in self._batches(pool):
            # Their files were once taken for logs, and the next ingest reads them as bundles.
            self._drop_misread(pl.Series([bundle.path for bundle in batch.bundles], dtype=pl.String))
            pending.add(batch)
            if progress:
                progress(read := read + batch.files, None)
            if pending.is_due:
                self._take(pending)
                if progress and isinstance(lake, Writer):
                    lake.checkpoint()
        self._take(pending)
        if isinstance(lake, Writer) and self._acknowledgements:
            for month, ids in self._to_read.items():
                gone = lake.scan("logs", [month]).filter(among("log_id", ids), UNDER_OTHER_VERDICT).collect()
                if not gone.is_empty():
                    self.builds_written += settle_from_stored_rows(lake, gone).height
            self._acknowledgements.drop_unused()

    def summary(self) -> ReclassifySummary:
        moves = [
            {"from": move[0], "to": move[1], "builds": count, "samples": self._samples[move]}
            for move, count in sorted(self._moves.items(), key=lambda item: (-item[1], item[0]))
        ]
        unread = (
            self._lake.scan("builds", [month]).filter(among("log_id", ids)) for month, ids in self._to_read.items()
        )
        dry_run, gone = (
            not isinstance(self._lake, Writer),
            sum(rows.select(pl.len()).collect().item() for rows in unread),
        )
        return ReclassifySummary(dry_run, self._read_builds, self._moves.total(), gone, moves)

    def _batches(self, pool: Pool) -> Iterator[BatchRows]:
        """Month by month, so that no list of all files is held. Bundles, which span months, come last."""
        lake = self._lake
        largest = pl.max_horizontal(pl.max("size"), pl.max("unpacked_size"), DEFAULT_MAX_LOG_MIB << 20)
        limit = lake.scan("logs").drop_nulls("log_id").select(largest).collect().item()
        for archive in lake.scan("logs", self._to_read).select("archive").unique().collect()["archive"].sort():
            settings = Settings(archive, lake.manifest.user_rules, limit, with_events=isinstance(lake, Writer))
            bundles: dict[str, dict[str, str]] = {}
            waiting, months = [], list(self._to_read)
            for month in months:
                files = self._files_to_read(archive, month).with_columns(problem=pl.lit(None, pl.String))
                for (bundle,), members in files.drop_nulls("bundle").group_by("bundle"):
                    bundles.setdefault(bundle, {}).update(_verdicts(members))
                waiting.append(files.filter(pl.col("bundle").is_null()).unique("path").sort("path"))
                if month == months[-1] or sum(rows.height for rows in waiting) >= BATCH_FILES:
                    loose, waiting = pl.concat(waiting), []
                    submit_files(pool, loose.select(File._fields), replace(settings, verdicts=_verdicts(loose)))
                    yield from pool.results(until_unfinished=2 * pool.width)
            for bundle, verdicts in bundles.items():
                submit_bundle(pool, File(bundle, 0, 0), replace(settings, verdicts=verdicts))
        yield from pool.results()

    def _files_to_read(self, archive: str, month: str) -> pl.DataFrame:
        lake = self._lake
        rows = lake.scan("logs", [month]).filter(among("log_id", self._to_read[month]), archive=archive).collect()
        if not isinstance(lake, Writer):
            rows = self._without_those_that_cannot_move(month, rows)
        main_files = rows.filter(status="ingested")
        # A whole copy will do for a log whose main file is gone.
        whole = main_files.select("log_id", "content_hash", "verdict")
        copies = rows.filter(status="duplicate").drop("verdict").join(whole, on=["log_id", "content_hash"])
        copied = main_files.join(copies, on="log_id", how="semi")
        copies = copies.join(copied.filter(self._files.are_as_seen(copied)), on="log_id", how="anti")
        return pl.concat([main_files, copies], how="diagonal").drop_nulls("mtime_ns")

    def _without_those_that_cannot_move(self, month: str, logs: pl.DataFrame) -> pl.DataFrame:
        """Rules only name the cause of a failure, so a dry run counts the other logs without reading them."""
        builds = self._lake.scan("builds", [month]).select("log_id", "outcome").collect()
        same_reader = logs.filter(~BY_OLDER_READER, ~UNDER_OTHER_VERDICT, status="ingested")
        unfailed = same_reader.join(builds.filter(outcome="failure"), on="log_id", how="anti")
        skipped = unfailed.filter(FileChecks(reaches_s3=False).are_as_seen(unfailed))
        self._read_builds += builds.join(skipped, on="log_id", how="semi").height
        self._note_as_read(skipped)
        return logs.join(skipped, on="log_id", how="anti")

    def _take(self, pending: PendingRows) -> None:
        if not (batch := pending.take()):
            return
        lake = self._lake
        read = batch.logs.with_row_index("log").filter(pl.col("status").is_in(["ingested", "not_a_log"]))
        read = read.select("log", "archive", "path", "content_hash", "month", "status", *OF_THE_LOG)
        at_those_paths = self._still_to_read(read["path"])
        same = at_those_paths.join(read, on=["archive", "path", "content_hash"], suffix="_now")
        self._drop_misread(at_those_paths.join(read, on=["path", "content_hash"], how="anti")["path"])
        main_files = lake.scan("logs", set(same["month"])).filter(among("log_id", same["log_id"]), status="ingested")
        as_told = main_files.select("log_id", "content_hash", verdict_read_now="verdict").collect()
        same = same.join(as_told, on=as_told.columns, how="semi", nulls_equal=True).unique("log_id")
        self._note_as_read(same)

        months, of_those_logs = set(same["month"]), among("log_id", same["log_id"])
        before = lake.scan("builds", months).filter(of_those_logs).collect()
        log_keys = (
            stored_keys(lake, same)
            .join(before.select("log_id", "ingest_id", "file_date").unique("log_id"), on="log_id", how="left")
            .join(same.select("log_id", "log", "month_now"), on="log_id")
            .with_columns(ingest_id=pl.coalesce("ingest_id_right", "ingest_id"), month="month_now")
        )
        after = table_rows(lake, batch, log_keys)
        self._note_moves(before, after["builds"])
        if isinstance(lake, Writer) and self._acknowledgements:
            logs = _updated(lake.scan("logs", months).filter(of_those_logs).collect(), same)
            for table in LOG_TABLES:
                lake.remove(table, of_those_logs, months)
                lake.append(table, after[table] if table in DETAIL_TABLES else logs)
            store_events(lake, batch.event_files, log_keys)
            self._acknowledgements.follow(before, after["builds"], pl.col("log_id"))
            self.logs_read += log_keys.height
            self.builds_written += after["builds"].height

    def _drop_misread(self, paths: pl.Series) -> None:
        """Of files that no longer give the content that the lake has, those that have not changed: the reader has."""
        if paths.is_empty():
            return
        rows = self._still_to_read(paths).filter(BY_OLDER_READER, status="ingested")
        misread = rows.filter(self._files.are_as_seen(rows))
        self._note_as_read(misread)
        before = self._lake.scan("builds", set(misread["month"])).filter(among("log_id", misread["log_id"])).collect()
        self._note_moves(before, before.clear())
        if isinstance(self._lake, Writer):
            remove_logs(self._lake, misread)

    def _still_to_read(self, paths: pl.Series) -> pl.DataFrame:
        rows = self._lake.scan("logs").filter(among("path", paths), pl.col("log_id").is_not_null()).collect()
        months = rows.filter(pl.col("month").is_in(list(self._to_read))).partition_by("month")
        return pl.concat([rows.clear(), *(m.filter(among("log_id", self._to_read[m["month"][0]])) for m in months)])

    def _note_as_read(self, logs: pl.DataFrame) -> None:
        for (month,), done in logs.group_by("month"):
            ids = self._to_read[month]
            self._to_read[month] = ids.filter(~ids.is_in(done["log_id"].implode()))

    def _note_moves(self, before: pl.DataFrame, after: pl.DataFrame) -> None:
        self._read_builds += before.height
        pairs = after.select("log_id", "run", "path", "evidence", now=_VERDICT).join(
            before.select("log_id", "run", "path", was=_VERDICT),
            on=["log_id", "run", "path"],
            how="full",
            coalesce=True,
        )
        pairs = pairs.with_columns(pl.col("was", "now").fill_null(_NO_BUILD))
        for (was, now), moved in pairs.filter(pl.col("was") != pl.col("now")).sort("path").group_by("was", "now"):
            self._moves[was, now] += moved.height
            samples = self._samples[was, now]
            samples += moved.select("path", "evidence").head(_SAMPLES - len(samples)).to_dicts()


def _verdicts(logs: pl.DataFrame) -> dict[str, str]:
    return dict(logs.select("path", "verdict").drop_nulls().iter_rows())


def _updated(logs: pl.DataFrame, read: pl.DataFrame) -> pl.DataFrame:
    """The rows of `logs` for logs that were read again. A file may be no log any more."""
    now = read.select("log_id", "^.*_now$", content_now="content_hash")
    no_log, is_whole = pl.col("status_now") != "ingested", pl.col("content_hash") == pl.col("content_now")
    is_main = no_log | (pl.col("status") == "ingested")
    return (
        logs.join(now, on="log_id")
        .filter(~no_log | (is_whole & pl.col("mtime_ns").is_not_null()))
        .with_columns(pl.when(is_main).then(f"{name}_now").otherwise(name).alias(name) for name in OF_THE_LOG)
        .with_columns(
            log_id=pl.when(~no_log).then("log_id"),
            status=pl.when(no_log).then("status_now").otherwise("status"),
            reason=pl.coalesce("reason", note_on_name()),
            reader="reader_now",
            month="month_now",
        )
    )
