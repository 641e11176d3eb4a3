"""piplake status"""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import DEFAULT_LAKE, Json, Lake
from pipeline.errors import PiplakeError
from pipeline.terminal import counted, printable

if TYPE_CHECKING:
    from pipeline.lake.status import Status

_HOURS = {"s": 1 / 3600, "m": 1 / 60, "h": 1, "d": 24}


def _hours(age: str) -> float:
    number, unit = (age[:-1], age[-1]) if age[-1:] in _HOURS else (age, "h")
    if not number.replace(".", "", 1).isdecimal():
        raise typer.BadParameter(f"{age!a} is not an age such as 90m, 26h or 2d")
    return float(number) * _HOURS[unit]


def status(
    lake: Lake = DEFAULT_LAKE,
    max_age: Annotated[
        float | None,
        typer.Option(parser=_hours, metavar="AGE", help="Exit 1 if no ingest finished within this time: 90m, 26h, 2d."),
    ] = None,
    max_build_age: Annotated[
        float | None, typer.Option(parser=_hours, metavar="AGE", help="Exit 1 if the newest build is older than this.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show snapshots, recent runs, files set aside, the newest build and the lake's size.

    \b
    piplake status --max-age 26h --max-build-age 2d
    """
    from pipeline.lake.status import hours_since, status

    found = status(lake)
    print(json.dumps(asdict(found), default=str) if as_json else printable("\n".join(_lines(found))))
    for what, moment, most in (
        ("finished ingest", found.last_ingest, max_age),
        ("build", found.newest_build, max_build_age),
    ):
        if most is not None and moment is None:
            raise PiplakeError(f"the lake has no {what}")
        if most is not None and moment is not None and (age := hours_since(moment)) > most:
            raise PiplakeError(f"the newest {what} is {age:,.1f} hours old, and the limit is {most:g}")


def _lines(found: "Status") -> Iterator[str]:
    yield f"Lake:          {found.lake}, {found.size_bytes / 1e6:,.1f} MB, format {found.format}"
    yield f"Snapshot:      {found.snapshot} (kept: {', '.join(map(str, found.snapshots or [found.snapshot]))})"
    rows = ", ".join(f"{table}~{rows:,}" for table, rows in found.rows.items())
    yield textwrap.fill(rows, 80, initial_indent="Rows:          ", subsequent_indent=" " * 15).replace("~", " ")
    yield f"Newest build:  {found.newest_build:%Y-%m-%d %H:%M}" if found.newest_build else "Newest build:  none"
    if found.future_builds:
        yield f"               not counting {counted(found.future_builds, 'build')} dated in the future"
    if found.undated_builds:
        yield f"               {counted(found.undated_builds, 'build')} with no date: each is judged on its file's day"
    yield "\nRecent runs (UTC):"
    for run in found.recent_ingests:
        ended = run["finished_at"]
        took = f"{max(0, (ended - run['started_at']).total_seconds()):,.1f} s" if ended else "under way or stopped"
        counts = ", ".join(f"{name} {run[name]:,}" for name in ("files", "set_aside", "builds", "farm_rows"))
        yield f"  {run['ingest_id']:>4}  {run['started_at']:%Y-%m-%d %H:%M}  {run['command']}, {took}"
        yield f"        {counts}"
    yield "\nSet aside:" if found.set_aside else "\nNo file is set aside."
    for group in found.set_aside:
        yield f"  {group['files']:>6,}  {group['status']}: {group['reason']}"
        yield f"          such as {group['example']}"
