"""piplake check"""

import math
import sys
from contextlib import nullcontext
from datetime import date
from enum import StrEnum
from typing import Annotated

import typer

from pipeline.cli.morning_options import OneArchive, parse_day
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
    day: Annotated[
        date | None,
        typer.Option(
            "--date",
            parser=parse_day,
            metavar="DAY",
            help="Only what began or got much worse on this day: 2026-03-15, yesterday or today. "
            "Default: all of the last 7 days of builds that check has not told yet.",
        ),
    ] = None,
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
    from pipeline.report.samples import describe_samples
    from pipeline.report.told import untold

    if not math.isfinite(factor + sigma):
        raise UsageError("--factor and --sigma must be finite numbers")
    thresholds = {"min_failures": min_failures, "min_packages": min_packages, "factor": factor, "sigma": sigma}
    kinds = [kind for kind in Kind if kind not in (ignore or [])]
    with (
        open_morning(lake, archive, day, thresholds) as morning,
        nullcontext(alerts(morning, kinds)) if day else untold(lake, morning, kinds) as found,
    ):
        describe_samples(found, morning)
        # Only for a person: to cron, a day off at the farm is a calm day.
        if sys.stderr.isatty() and not morning.ask("SELECT 1 FROM builds WHERE date = _day() LIMIT 1"):
            warn_on_stderr(f"there are no builds on {morning.day}" if morning.day else "no build has a date to judge")
        if as_json:
            sys.stdout.write(formats.as_json(found))
        elif found:
            sys.stdout.write(
                formats.alerts_as_text(found, morning.day, not archive and len(morning.archives) > 1, morning.undated)
            )
        sys.stdout.flush()
    if found:
        raise typer.Exit(_NEEDS_A_PERSON)
