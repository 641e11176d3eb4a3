"""What the commands about single builds share: how a build is named, and how the answer is printed."""

import json
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from pipeline.cli.looks import for_the_screen
from pipeline.terminal import printable

Build = Annotated[
    str,
    typer.Argument(
        metavar="BUILD", help="A build id, a log_id, a log's path, or PACKAGE[==VERSION] for its latest failure."
    ),
]
InArchive = Annotated[
    str | None, typer.Option("--archive", metavar="NAME", help="Look only in this farm. Default: in all.")
]
Run = Annotated[
    int | None,
    typer.Option("--run", min=1, metavar="N", help="Which build of a log with several. Default: its last failure."),
]


def print_lines(lines: Iterable[str]) -> None:
    # Flushed here, where Typer still sees a closed pipe and ends quietly.
    print("\n".join(for_the_screen(printable("\n".join(lines)))), flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2), flush=True)


def print_log(content: bytes) -> None:
    """The bytes themselves, unless a terminal would obey them."""
    if sys.stdout.isatty():
        import webencodings

        print(printable(webencodings.decode(bytes(content), "utf-8")[0].replace("\r\n", "\n")), end="", flush=True)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
