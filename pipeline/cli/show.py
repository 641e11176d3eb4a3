"""piplake show"""

from enum import StrEnum
from typing import Annotated

import typer

from pipeline.cli.one_build import InArchive, Run, print_json, print_lines, print_log
from pipeline.cli.options import DEFAULT_LAKE, Json, Lake
from pipeline.errors import PiplakeError, UsageError

_OF_A_JOB = ("log_id", "archive", "path", "month", "outcome", "failed_step")


class Format(StrEnum):
    text = "text"
    markdown = "markdown"


def show(
    build: Annotated[
        str,
        typer.Argument(
            metavar="BUILD",
            help="A build id, a log_id, a log's path, PACKAGE[==VERSION] for its latest failure, or a signature.",
        ),
    ],
    lake: Lake = DEFAULT_LAKE,
    log: Annotated[bool, typer.Option("--log", help="Print the whole log, unpacked, and nothing else.")] = False,
    style: Annotated[
        Format, typer.Option("--format", help="markdown is a bug report for the package's author.")
    ] = Format.text,
    archive: InArchive = None,
    run: Run = None,
    as_json: Json = False,
) -> None:
    """Explain a build of the lake: its cause, phases, build requirements and evidence.

    \b
    piplake show tidewire
    piplake show bce1bdf4
    piplake show tidewire==1.10 --format markdown
    piplake show 16003910 --log | less
    """
    if log + as_json + (style is Format.markdown) > 1:
        raise UsageError("give only one of --log, --json and --format markdown")

    from pipeline.investigate.lookup import NoBuildError, UnknownError, find_build
    from pipeline.investigate.show import advice_for, as_markdown, as_text, job_as_text
    from pipeline.investigate.signature import find_signature
    from pipeline.investigate.stored import LogGoneError, stored_log
    from pipeline.query.rows import open_lake

    gone = signature = None
    with open_lake(lake) as opened:
        try:
            row = find_build(opened, build, archive, run)
            told = (as_markdown if style is Format.markdown else as_text)(opened, row)
        except NoBuildError as job:
            if style is Format.markdown:
                raise
            row, told = {name: job.log[name] for name in _OF_A_JOB}, job_as_text(job.log)
        except UnknownError:
            if not (signature := find_signature(opened, build, archive)):
                raise
            row = signature.sample
            told = as_markdown(opened, row) if style is Format.markdown else signature.as_text()
        if as_json and signature:
            print_json(signature.as_json())
        elif as_json:
            print_json(row | advice_for(opened, row).as_json() if "run" in row else row)
        elif not log:
            print_lines(told)
        else:
            try:
                print_log(stored_log(opened, row))
            except LogGoneError as error:
                print_lines(told)
                gone = str(error)
    # Raised only now, or the whole lake would be checked for damage.
    if gone:
        raise PiplakeError(f"{gone}\nWhat the lake has of it was printed instead.")
