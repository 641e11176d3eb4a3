"""piplake explain"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.one_build import print_json, print_lines
from pipeline.cli.options import Json, Rules
from pipeline.terminal import printable


def explain(
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="A plain, gzip or zstd log, a pasted error, or - for standard input.")
    ],
    as_json: Json = False,
    rules: Rules = None,
    lake: Annotated[
        Path | None, typer.Option("--lake", metavar="DIR", help="Use the rules that this lake remembers.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if LOG shows no build and no failed job.")
    ] = False,
) -> None:
    """Say how one build ended and why, with the line that shows it. Needs no lake.

    \b
    piplake explain build.log
    pip install demo 2>&1 | piplake explain -
    """
    from pipeline.investigate.explain import explanation

    found = explanation(sys.stdin.buffer if log == "-" else log, rules, lake)
    if found.not_a_log:
        name = "standard input" if log == "-" else log
        print(printable(f"{name} is not a pip log: {found.not_a_log}"), file=sys.stderr)
    if as_json:
        print_json(found.builds)
        if found.job:
            print(printable("\n".join(found.job)), file=sys.stderr)
    elif found.text or found.job:
        print_lines([*found.text, *[""] * bool(found.text and found.job), *found.job])
    if strict and not (found.builds or found.job_failed):
        raise typer.Exit(1)
