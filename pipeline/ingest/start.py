"""piplake ingest: checks the call, and starts the workers before anything slow is imported."""

import os
import time
from collections.abc import Iterable, Mapping

from pipeline.errors import UsageError, check_archive_name
from pipeline.identity.labels import PathPattern, check_labels, masked_labels
from pipeline.ingest.call import Call, Progress
from pipeline.ingest.summary import IngestSummary
from pipeline.lake.layout import StrPath, lake_path
from pipeline.schema import DEFAULT_ARCHIVE
from pipeline.sources.entries import DEFAULT_MAX_LOG_MIB
from pipeline.terminal import counted, warn_on_stderr
from pipeline.workers.start import is_little_work, start_workers


def ingest(
    sources: StrPath | Iterable[StrPath],
    lake: StrPath | None = None,
    *,
    archive: str = DEFAULT_ARCHIVE,
    workers: int | None = None,
    rules: StrPath | None = None,
    max_log_mib: int = DEFAULT_MAX_LOG_MIB,
    scheduler: str | None = None,
    progress: Progress | None = None,
    path_pattern: str | None = None,
    labels: Mapping[str, str] | None = None,
    restore: bool = False,
    date_from_file: bool | None = None,
) -> IngestSummary:
    """Read the logs that are new or changed into the lake, which is created if need be.

    `sources` are folders, files, bundles or s3:// prefixes. The other arguments are the options of
    `piplake ingest`. Raises PiplakeError with a message for the user.
    """
    started = time.perf_counter()
    names = [os.fspath(name) for name in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if not names or not all(names):
        raise UsageError("a source is missing or empty\nName the folders or files that hold the logs.")
    if {"-", "/dev/stdin"} & set(names):
        raise UsageError(
            "ingest does not read standard input, since the lake must be able to find a log again\n"
            "Nothing was written. Save the log as a file and ingest that, or pipe it to piplake explain -"
        )
    if max_log_mib < 1:
        raise UsageError(f"max_log_mib must be at least 1, not {max_log_mib}")
    check_archive_name(archive)
    check_labels(labels := labels or {})
    pattern = None if path_pattern is None else PathPattern(path_pattern)
    call = Call(
        names,
        lake_path(lake),
        archive,
        rules,
        max_log_mib << 20,
        pattern,
        masked_labels(labels),
        restore,
        date_from_file,
    )

    with start_workers(
        "pipeline.ingest.tasks", 1 if workers is None and is_little_work(names) else workers, scheduler
    ) as running:
        from pipeline.ingest.run import run

        summary = run(call, running, progress)

    seconds = time.perf_counter() - started
    summary.seconds = round(seconds, 3)
    summary.files_per_s = round(sum(summary.files.values()) / seconds, 1)
    summary.unpacked_mb_per_s = round(summary.unpacked_bytes / 1e6 / seconds, 1)
    if summary.builds_under_older_rules:
        warn_on_stderr(
            f"the lake holds {counted(summary.builds_under_older_rules, 'build')} classified under older rules. "
            "piplake reclassify brings those up to date whose logs are still there."
        )
    if labels and summary.unchanged and not summary.files["ingested"] + summary.files["duplicate"]:
        warn_on_stderr(
            "--label marks only the logs that a run reads, and none was new. --path-pattern labels old ones."
        )
    return summary
