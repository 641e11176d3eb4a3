"""Turns the contents of a batch of files into rows. Runs in a worker, and never sees the lake."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from pipeline.batch import Analysis, analyse, new_scanner
from pipeline.classify.rule_set import load_rules
from pipeline.extract.reader_id import READER_ID
from pipeline.farm.merge import for_the_analysis
from pipeline.identity import fingerprint
from pipeline.identity.labels import PathPattern
from pipeline.identity.verdicts import IMPORTED_BY_HAND, verdict_of
from pipeline.ingest.event_files import EventFile, encode_events
from pipeline.lake.manifest import BundleProgress
from pipeline.scan.formats import why_not_a_log
from pipeline.schema import UNDATED, polars_schema
from pipeline.secrets import masked
from pipeline.sources.contents import Bundle, Content, SetAside
from pipeline.sources.entries import File

# What bounds a worker's memory, apart from one giant log.
_BATCH_BYTES = 132 << 20
_THINNED = "thinned for its size: past the first million lines, only the most telling are read"
_AS_READ = ("path", "size", "mtime_ns", "status", "reason", "unpacked_size", "content_hash", "head_hashes")


@dataclass(frozen=True)
class Settings:
    archive: str
    user_rules: str | None
    limit: int  # unpacked bytes a log
    with_events: bool = True  # a dry run stores none
    pattern: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    # By path. For new files, the rows of the farm's table that name them; for known logs, what the lake has decided.
    farm_rows: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, str] = field(default_factory=dict)

    def for_only(self, paths: Iterable[str]) -> "Settings":
        """So that a task carries no more than it needs."""
        if not self.farm_rows and not self.verdicts:
            return self
        farm_rows, verdicts = (
            {path: known[path] for path in paths if path in known} for known in (self.farm_rows, self.verdicts)
        )
        return replace(self, farm_rows=farm_rows, verdicts=verdicts)


class BatchRows(NamedTuple):
    """`logs` has a row for each file, as if no other were known. In the other frames, `log` is a row of `logs`."""

    logs: pl.DataFrame
    builds: pl.DataFrame
    events: pl.DataFrame  # those in no event file
    requirements: pl.DataFrame
    event_files: list[EventFile]
    bundles: list[File]  # found among the files, and still to read
    progress: tuple[str, BundleProgress] | None = None  # of the bundle that these files are from

    @property
    def files(self) -> int:
        return self.logs.height + len(self.bundles)


class BatchReader:
    def __init__(self, settings: Settings, bundle: str | None = None) -> None:
        self.files = 0
        self._settings = settings
        self._bundle = bundle
        self._scanner = new_scanner()
        self._rows: list[tuple[object, ...]] = []
        self._starts: list[bytes] = []
        self._bundles: list[File] = []

    @property
    def is_full(self) -> bool:
        return self._scanner.size >= _BATCH_BYTES

    def add(self, file: File, content: Content) -> None:
        self.files += 1
        if isinstance(content, Bundle):
            self._bundles.append(file)
            return
        if isinstance(content, SetAside):
            self._rows.append((*file[:3], *content, None, None, None))
            content = b""
        else:
            hashes = fingerprint.content_hash(content), fingerprint.head_hashes(content)
            self._rows.append((*file[:3], None, None, len(content), *hashes))
        self._starts.append(content[:1024])
        self._scanner.add(content)

    def finish(self) -> BatchRows:
        lines = self._scanner.finish()
        as_read = self._as_read()
        analysis = analyse(lines, load_rules(self._settings.user_rules), for_the_analysis(as_read["verdict"].to_list()))
        builds, events, requirements, _ = analysis
        is_thinned = pl.lit(lines.logs["thinned"]) & (pl.col("status") == "ingested")
        logs = self._logs(as_read, analysis).with_columns(
            reason=pl.when(is_thinned).then(pl.lit(_THINNED)).otherwise(masked(pl.col("reason"))),
            failed_step=pl.col("failed_step") + "",
        )
        event_files, events = encode_events(events if self._settings.with_events else events.clear(), logs)
        # Appending copies the text, which frees the scanner's buffer for the next batch.
        builds, events, requirements = (
            rows.with_columns(pl.col(pl.String) + "") for rows in (builds, events, requirements)
        )
        return BatchRows(logs, builds, events, requirements, event_files, self._bundles)

    def _as_read(self) -> pl.DataFrame:
        """With what the farm says of each file."""
        settings = self._settings
        rows = pl.DataFrame(self._rows, schema={name: polars_schema("logs")[name] for name in _AS_READ}, orient="row")
        pattern = PathPattern(settings.pattern)
        if not (settings.farm_rows or settings.verdicts or pattern.gives_verdicts or "outcome" in settings.labels):
            return rows.with_columns(farm_row=pl.lit(None, pl.String), verdict=pl.lit(None, pl.String))
        farm_rows, verdicts = list(map(settings.farm_rows.get, rows["path"])), []
        for path, status, farm_row, start in zip(rows["path"], rows["status"], farm_rows, self._starts, strict=True):
            verdict = settings.verdicts.get(path) or verdict_of(farm_row, pattern.labels(path) | dict(settings.labels))
            verdicts.append(verdict if verdict and not status and why_not_a_log(start) != IMPORTED_BY_HAND else None)
        return rows.with_columns(
            farm_row=pl.Series(farm_rows, dtype=pl.String), verdict=pl.Series(verdicts, dtype=pl.String)
        )

    def _logs(self, as_read: pl.DataFrame, analysis: Analysis) -> pl.DataFrame:
        archive, path, status = self._settings.archive, pl.col("path"), pl.col("status")
        runs = analysis.builds.group_by("log").agg(
            pl.col("started_at").first(ignore_nulls=True),
            finished=pl.col("log_outcome").last() != "incomplete",
            build_count=pl.len(),
        )
        jobs = analysis.jobs.join(runs, on="log", how="left").select(
            "log",
            "outcome",
            "failed_step",
            "started_at",
            finished=pl.col("finished").fill_null(pl.col("build_count").is_null() & pl.col("outcome").is_not_null()),
            build_count=pl.col("build_count").fill_null(0).cast(pl.Int32),
        )
        logs = (
            as_read.with_row_index("log")
            .join(jobs, on="log", how="left", maintain_order="left")
            .with_columns(
                archive=pl.lit(archive),
                reader=pl.lit(READER_ID),
                verdict_read="verdict",
                bundle=pl.when(path.ne_missing(self._bundle)).then(pl.lit(self._bundle, pl.String)),
                build_id=fingerprint.build_id(path),
                status=pl.coalesce(
                    status, pl.when(pl.col("finished").is_null()).then(pl.lit("not_a_log")), pl.lit("ingested")
                ),
                month=pl.col("started_at").dt.strftime("%Y-%m").fill_null(UNDATED),
            )
        )
        ids = [
            fingerprint.log_id(archive, build_id, content) if is_log else None
            for build_id, content, is_log in logs.select("build_id", "content_hash", status == "ingested").rows()
        ]
        unexplained = logs.filter(status == "not_a_log", pl.col("reason").is_null())["log"]
        reasons = pl.Series([why_not_a_log(self._starts[row]) for row in unexplained], dtype=pl.String)
        return logs.drop("log", "started_at").with_columns(
            logs["reason"].clone().scatter(unexplained, reasons), log_id=pl.Series(ids, dtype=pl.Int64)
        )
