"""piplake check"""

import math
import sys
from enum import StrEnum
from typing import Annotated

import typer

from pipeline.cli.morning_options import Day, OneArchive
from pipeline.cli.options import DEFAULT_LAKE, Json, Lake
from pipeline.errors import UsageError
from pipeline.terminal import warn_on_stderr

_NEEDS_A_PERSON = 4


class Kind(StrEnum):
    sick_builder = "sick_builder"
    spike = "spike"
    suspect_requirement = "suspect_requirement"
    new_signature = "new_signature"
    regression = "regression"


def check(
    lake: Lake = DEFAULT_LAKE,
    day: Day = None,
    archive: OneArchive = None,
    min_failures: Annotated[
        int, typer.Option(min=1, metavar="N", help="Fewest failures for a spike, suspect requirement or sick builder.")
    ] = 5,
    min_packages: Annotated[
        int,
        typer.Option(
            min=1, metavar="N", help="Fewest packages for a new signature, suspect requirement or sick builder."
        ),
    ] = 3,
    factor: Annotated[float, typer.Option(min=1, metavar="X", help="A rate must surely be X times the usual one.")] = 2,
    sigma: Annotated[
        float, typer.Option(min=0, metavar="X", help="And differ from it by X standard deviations, so it is no fluke.")
    ] = 4,
    ignore: Annotated[
        list[Kind] | None, typer.Option(metavar="KIND", help=f"Leave out one of {', '.join(Kind)}. May be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print what needs a person, and exit 4. On a calm day, print nothing.

    \b
    piplake check
    piplake check --date yesterday --min-packages 5 --ignore regression
    """
    from pipeline.report import formats
    from pipeline.report.alerts import alerts
    from pipeline.report.morning import open_morning
    from pipeline.report.samples import point_to_logs

    if not math.isfinite(factor + sigma):
        raise UsageError("--factor and --sigma must be finite numbers")
    thresholds = {"min_failures": min_failures, "min_packages": min_packages, "factor": factor, "sigma": sigma}
    with open_morning(lake, archive, day, thresholds) as morning:
        found = alerts(morning, [kind for kind in Kind if kind not in (ignore or [])])
        point_to_logs(found, morning)
        # Only for a person: to cron, a day off at the farm is a calm day.
        if sys.stderr.isatty() and not morning.ask("SELECT 1 FROM builds WHERE date = _day() LIMIT 1"):
            warn_on_stderr(f"there are no builds on {morning.day}" if morning.day else "no build has a date to judge")
        if as_json:
            sys.stdout.write(formats.as_json(found))
        elif found:
            sys.stdout.write(
                formats.alerts_as_text(found, morning.day, not archive and len(morning.archives) > 1, morning.undated)
            )
    if found:
        raise typer.Exit(_NEEDS_A_PERSON)
