"""piplake import-builds"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_LAKE, Archive, Json, Lake
from pipeline.schema import DEFAULT_ARCHIVE
from pipeline.terminal import counted


def import_builds(
    csv: Annotated[Path, typer.Argument(metavar="CSV", help="The farm's table, keyed by path or build_id.")],
    lake: Lake = DEFAULT_LAKE,
    archive: Archive = DEFAULT_ARCHIVE,
    as_json: Json = False,
    restore: Annotated[bool, typer.Option("--restore", help="Also load the rows that piplake forget removed.")] = False,
) -> None:
    """Load the farm's own table of results, so that each build has the farm's verdict.

    \b
    piplake import-builds results.csv
    piplake import-builds builds.csv.gz --archive piwheels
    """
    from pipeline.ingest.import_builds import import_builds

    summary = import_builds(csv, lake, archive, restore)
    if as_json:
        print(json.dumps(asdict(summary)))
        return
    print(
        f"{counted(summary.rows, 'row')} read: {summary.added:,} added, {summary.changed:,} changed. "
        f"{counted(summary.builds_updated, 'build')} updated."
    )
    if summary.waiting:
        print(f"Kept: {counted(summary.waiting, 'row')} with no log in the lake yet, waiting for a later ingest.")
    if summary.forgotten:
        print(f"Left out: {counted(summary.forgotten, 'forgotten row')}, which --restore would load.")
