"""piplake ack"""

from datetime import date
from typing import Annotated

import typer

from pipeline.cli.morning_options import parse_day
from pipeline.cli.options import DEFAULT_LAKE, Lake
from pipeline.errors import UsageError
from pipeline.terminal import counted, printable


def ack(
    signature: Annotated[str, typer.Argument(metavar="SIGNATURE", help="As check prints it, or a unique start.")],
    lake: Lake = DEFAULT_LAKE,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="What is known.")] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="The address of a ticket.")] = None,
    until: Annotated[
        date | None,
        typer.Option(
            parser=parse_day,
            metavar="DATE",
            help="The last day on which it counts as known. Without it, a transient cause is known until it is over.",
        ),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the acknowledgement back.")] = False,
) -> None:
    """Mark a signature as known, so that check is silent about it and the report folds it away.

    \b
    piplake ack 3f9c2a7d41e0b856 --note "setuptools 82 dropped pkg_resources" --until 2030-04-30
    piplake ack 3f9c2a7d41e0b856 --remove
    piplake sql "FROM known_issues"
    """
    from pipeline.lake.acknowledgements import acknowledge, withdraw

    if remove:
        if (note, url, until) != (None, None, None):
            raise UsageError("--remove takes no --note, --url or --until\nNothing was changed.")
        withdraw(lake, signature)
        print(printable(f"{signature} is no longer acknowledged."))
        return
    found = acknowledge(lake, signature, note, url, until)
    what = counted(found.failures, "failure") + (f" of {found.error_class}" if found.error_class else "")
    open_ended = "until this trouble is over" if found.transient else "with no end date"
    lasting = f"until {found.until}" if found.until else open_ended
    print(printable(f"Acknowledged {found.signature} ({what}), {lasting}."))
