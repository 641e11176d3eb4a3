"""piplake explain"""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.one_build import print_json, print_lines
from pipeline.cli.options import Json, Rules
from pipeline.terminal import counted, print_error, printable

if TYPE_CHECKING:
    from pipeline.investigate.explain import Explanation


def explain(
    logs: Annotated[
        list[str],
        typer.Argument(metavar="LOG...", help="Logs, pasted errors, folders or bundles, or - for standard input."),
    ],
    as_json: Json = False,
    rules: Rules = None,
    lake: Annotated[
        Path | None, typer.Option("--lake", metavar="DIR", help="Use the rules that this lake remembers.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if no log shows a build or a failed job.")
    ] = False,
) -> None:
    """Say how each build ended and why, with the line that shows it and what to do. Needs no lake.

    \b
    piplake explain build.log
    piplake explain logs/ nightly.zip --json
    pip install demo 2>&1 | piplake explain -
    """
    from pipeline.investigate.explain import explanations
    from pipeline.investigate.given import given_logs

    given = (each for log in logs for each in given_logs(sys.stdin.buffer if log == "-" else log))
    rows, outcomes, files = [], Counter[str](), Counter[str]()
    has_many = len(logs) > 1
    for found in explanations(given, rules, lake):
        has_many = has_many or found.name not in (logs[0], "standard input")
        _print(found, as_json, has_many)
        rows += found.builds if as_json else []
        outcomes.update(build["outcome"] for build in found.builds)
        files.update(all=1, logs=not (found.error or found.not_a_log), errors=bool(found.error), jobs=found.job_failed)
    if not files:
        print(printable(f"There is no file in {', '.join(logs)}."), file=sys.stderr)
    if as_json and (has_many or not files["errors"]):
        print_json(rows)
    elif has_many and outcomes:
        ended = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
        print_lines([f"{counted(outcomes.total(), 'build')} in {counted(files['logs'], 'log')}: {ended}"])
    if files["errors"] or (strict and not (outcomes or files["jobs"])):
        raise typer.Exit(1)


def _print(found: "Explanation", as_json: bool, has_many: bool) -> None:
    heading = [f"==> {found.name} <=="] * has_many
    if found.error:
        print_error(found.error)
    elif found.not_a_log:
        print(printable(f"{found.name}: nothing to explain ({found.not_a_log})"), file=sys.stderr)
    elif not as_json:
        print_lines([*heading, *found.text, *[""] * bool(found.text and found.job), *found.job, *[""] * has_many])
    elif found.job:
        print(printable("\n".join([*heading, *found.job])), file=sys.stderr)
