"""piplake ingest"""

import json
import os
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import DEFAULT_LAKE, Archive, Json, Lake, MaxLogMib, Rules, Workers
from pipeline.cli.progress import file_progress
from pipeline.errors import UsageError
from pipeline.schema import DEFAULT_ARCHIVE
from pipeline.sources.entries import DEFAULT_MAX_LOG_MIB
from pipeline.terminal import counted

if TYPE_CHECKING:
    from pipeline.ingest.summary import IngestSummary

# Polars' allocator: one pool for all threads, which keeps its memory from one commit to the next.
_ALLOCATOR = "narenas:1,oversize_threshold:0,dirty_decay_ms:3000,background_thread:false"


def ingest(
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Folders, logs, bundles or s3://bucket/prefix.")
    ],
    lake: Lake = DEFAULT_LAKE,
    workers: Workers = None,
    archive: Archive = DEFAULT_ARCHIVE,
    as_json: Json = False,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Exit 3 if no file was a log, or one was too large, or unreadable for an hour."),
    ] = False,
    rules: Rules = None,
    max_log_mib: MaxLogMib = DEFAULT_MAX_LOG_MIB,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Read on this Dask cluster.")
    ] = None,
    path_pattern: Annotated[
        str | None,
        typer.Option(
            "--path-pattern", metavar="REGEX", help="Its named groups label each build. The lake remembers it."
        ),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Label the logs that this run reads.")
    ] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Also read the files here that piplake forget removed.")
    ] = False,
    date_from_file: Annotated[
        bool | None,
        typer.Option(
            "--date-from-file/--no-date-from-file",
            help="Date a build that shows no date by its file's day. The lake remembers it.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Read the logs that are new or changed into the lake.

    \b
    piplake ingest data/sample
    piplake ingest /srv/mirror/logs s3://farm/logs --lake /srv/lake --json
    piplake ingest /srv/ci --path-pattern '/ci/(?P<builder>[^/]+)/(?P<date>[^/]+)/'
    """
    from pipeline.ingest.start import ingest
    from pipeline.workers.process import usable_cores

    # Read when Polars and NumPy are imported, which is still to come.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("_RJEM_MALLOC_CONF", _ALLOCATOR)
    if not scheduler:
        # The workers keep the cores busy, and each further thread of the writer holds memory.
        os.environ.setdefault("POLARS_MAX_THREADS", str(max(1, (workers or usable_cores()) // 2)))

    with file_progress() as progress:
        summary = ingest(
            sources,
            lake,
            archive=archive,
            workers=workers,
            rules=rules,
            max_log_mib=max_log_mib,
            scheduler=scheduler,
            progress=progress,
            path_pattern=path_pattern,
            labels=_labels(label or []),
            restore=restore,
            date_from_file=date_from_file,
        )
    print(json.dumps(asdict(summary)) if as_json else _account(summary))
    if strict and (fault := _fault(summary)):
        print(f"error: {fault}. piplake status gives the reasons.", file=sys.stderr)
        raise typer.Exit(3)


def _fault(summary: "IngestSummary") -> str | None:
    if summary.overdue:
        return f"{counted(summary.overdue, 'file')} could not be read"
    if summary.files["not_a_log"] and summary.set_aside == sum(summary.files.values()):
        return f"read {counted(summary.set_aside, 'file')}, and not one was a log"
    return None


def _labels(given: list[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for key, _, value in (text.partition("=") for text in given):
        if labels.setdefault(key, value) != value:
            raise UsageError(f"--label gives {key} two values\nNothing was written.")
    return labels


def _account(summary: "IngestSummary") -> str:
    lines = [
        f"Files:  {_breakdown(summary.files, 'read')}; {summary.unchanged:,} unchanged",
        f"Builds: {_breakdown(summary.builds, 'added')}",
        f"Speed:  {summary.unpacked_bytes / 1e6:,.1f} MB unpacked in {summary.seconds:.1f} s "
        f"({summary.unpacked_mb_per_s:,.0f} MB/s, {summary.files_per_s:,.0f} files/s)",
    ]
    if summary.failed_outside_builds:
        jobs = counted(summary.failed_outside_builds, "job")
        lines.insert(2, f"Jobs:   {jobs} failed outside any Python build. See logs.outcome and logs.failed_step.")
    if summary.same_name_other_content:
        lines.append(
            f"Kept both: {counted(summary.same_name_other_content, 'log')} with the path or build id of another, "
            "but other content. Give a second farm its own --archive."
        )
    if summary.relabelled:
        lines.append(f"Relabelled: {counted(summary.relabelled, 'build')}.")
    if summary.unmatched:
        lines.append(f"Not matched: the path pattern gives no label to {counted(summary.unmatched, 'new log')}.")
    if summary.forgotten:
        lines.append(f"Left out: {counted(summary.forgotten, 'forgotten file')}, which --restore would read.")
    if summary.set_aside:
        lines.append(f"Set aside: {counted(summary.set_aside, 'file')}. piplake status gives the reasons.")
    return "\n".join(lines)


def _breakdown(counts: dict[str, int], verb: str) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"{sum(counts.values()):,} {verb}" + (f" ({parts})" if parts else "")
