"""piplake forget"""

import json
import sys
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import DEFAULT_LAKE, Json, Lake
from pipeline.errors import PiplakeError
from pipeline.terminal import counted, printable

if TYPE_CHECKING:
    from pipeline.lake.forget import ForgetSummary


def forget(
    lake: Lake = DEFAULT_LAKE,
    archive: Annotated[
        str | None, typer.Option("--archive", metavar="NAME", help="Only this archive; alone, all of it.")
    ] = None,
    before: Annotated[
        datetime | None,
        typer.Option("--before", formats=["%Y-%m-%d"], metavar="DATE", help="Builds before this day, as 2024-01-01."),
    ] = None,
    path: Annotated[
        str | None, typer.Option("--path", metavar="PREFIX", help="This file or bundle, or all under this folder.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what would go, and write nothing.")] = False,
    as_json: Json = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before forgetting a whole archive.")] = False,
) -> None:
    """Remove an archive, a path or all before a date from the lake. No log file is deleted.

    \b
    piplake forget --archive piwhels
    piplake forget --before 2024-01-01 --dry-run
    piplake forget --path /srv/logs/experiments
    """
    from pipeline.lake.forget import forget

    is_whole_archive = archive is not None and before is None and path is None
    if is_whole_archive and not (yes or dry_run) and sys.stdin and sys.stdin.isatty():
        planned = forget(lake, archive, dry_run=True)
        if (planned.files or planned.farm_rows) and not _agrees(
            f"Forget all of the archive {archive}: {_what(planned)}?"
        ):
            raise PiplakeError("not confirmed\nNothing was changed.")
    summary = forget(lake, archive, before.date() if before else None, path, dry_run)
    if as_json:
        print(json.dumps(asdict(summary)))
        return
    what = _what(summary)
    print(f"Would forget {what}; nothing was written." if dry_run else f"Forgot {what}.")
    if summary.kept_by_a_copy:
        print(f"Kept: {counted(summary.kept_by_a_copy, 'log')} with a copy at another path.")
    if summary.kept_undated:
        print(f"Kept: {counted(summary.kept_undated, 'build')} with no date.")
    if not dry_run and (before or path) and (summary.files or summary.farm_rows):
        print("Later runs leave them out. ingest --restore and import-builds --restore bring them back.")


def _what(summary: "ForgetSummary") -> str:
    files, builds = counted(summary.files, "file"), counted(summary.builds, "build")
    return f"{files}, {builds} and {counted(summary.farm_rows, 'farm row')}"


def _agrees(question: str) -> bool:
    """On standard error, so that --json stays JSON."""
    print(printable(f"{question} [y/N] "), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
