"""piplake views"""

import json
import sys
import textwrap
from typing import Annotated

import typer

from pipeline.cli.options import Json
from pipeline.errors import UsageError
from pipeline.terminal import painted, screen_width


def views(
    name: Annotated[str | None, typer.Argument(metavar="VIEW", help="Describe this view and its columns.")] = None,
    as_json: Json = False,
) -> None:
    """List the views, each with the question that it answers. Needs no lake.

    \b
    piplake views
    piplake views regressions
    """
    from pipeline.query import reference

    chosen = [view for view in reference.views() if name in (None, view.name)]
    if not chosen:
        describe = "piplake sql 'DESCRIBE builds'"
        raise UsageError(f"there is no view named {name}\n`piplake views` lists them. For a table, try: {describe}")
    if as_json:
        described = [
            {**view._asdict(), "question": view.question, "columns": [column._asdict() for column in view.columns]}
            for view in chosen
        ]
        print(json.dumps(described))
    elif name is None:
        _print_pairs([(view.name if view.columns else f"{view.name}(...)", view.question) for view in chosen])
    else:
        for paragraph in chosen[0].comment.split("\n\n"):
            is_example = paragraph.startswith(" ")
            print(paragraph if is_example else _filled(paragraph), end="\n\n")
        _print_pairs([(column.name, column.comment) for column in chosen[0].columns])


def _print_pairs(pairs: list[tuple[str, str]]) -> None:
    indent = max((len(name) for name, _ in pairs), default=0) + 2
    for name, text in pairs:
        print(painted(name, "cyan", sys.stdout) + _filled(text, indent)[len(name) :])


def _filled(text: str, indent: int = 0) -> str:
    width = max(min(screen_width() or 80, 120), indent + 20)
    return textwrap.fill(text, width, initial_indent=" " * indent, subsequent_indent=" " * indent)
