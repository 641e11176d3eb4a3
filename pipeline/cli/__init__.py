"""The command line. Commands only parse and print, and import their work late, so that --help is quick."""

import atexit
import gc
import io
import os
import resource
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from pipeline.cli.help import Command, Commands
from pipeline.cli.signals import tidy_when_stopped
from pipeline.errors import PiplakeError, bug_report, is_bug, is_out_of_memory
from pipeline.terminal import print_error

_M_ARENA_MAX = -8

app = typer.Typer(
    cls=Commands,
    help="Read Python build logs, and say which builds failed, why, and what to do.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
# Each is a function in the module of that name. A test holds docs/commands.md to this table.
_COMMANDS = {
    "Fill the lake": {
        "ingest": "Read the logs that are new or changed",
        "import_builds": "Load the farm's own table of builds",
        "reclassify": "Bring old builds up to the present rules",
        "fetch": "Mirror public piwheels logs",
    },
    "Each morning": {
        "check": "Print what is new and needs a person",
        "report": "Write the morning report",
        "ack": "Mark a failure as known",
        "metrics": "Print figures for Prometheus",
    },
    "Find out why": {
        "explain": "Say why the builds in logs failed; needs no lake",
        "show": "Explain a build or a signature of the lake",
        "history": "List a package's builds",
        "diff": "Compare a failure with the nearest good build",
        "compare": "Say what broke between two groups of builds",
        "grep": "Search the whole text of the logs",
        "sql": "Query the tables and views",
        "views": "List the views, or one view's columns",
    },
    "Share the answers": {
        "publish": "Write a static site with a page for each package",
        "export": "Write the tables and views to one DuckDB file",
    },
    "Look after the lake": {
        "status": "Show its state, for a person or a monitor",
        "verify": "Check every file, and with --repair mend it",
        "forget": "Remove an archive, a path or all before a date",
    },
}
for _group, _summaries in _COMMANDS.items():
    for _name, _summary in _summaries.items():
        _function = getattr(import_module(f"{__name__}.{_name}"), _name)
        app.command(cls=Command, short_help=_summary, rich_help_panel=_group)(_function)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"piplake {version('piplake')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Typer takes the options that come before a command from this signature."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)  # whatever locale cron has
    _spare_address_space()
    _spare_the_collector()
    try:
        tidy_when_stopped(lambda: app(prog_name="piplake"))
    except (PiplakeError, OSError) as error:
        _fail(error)
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) or repr(error) == "RuntimeError('Query interrupted')":  # DuckDB's
            sys.exit(130)
        if is_out_of_memory(error):
            _fail(PiplakeError("piplake ran out of memory\nThe lake keeps its last snapshot. Give piplake more."))
        if is_bug(error):
            _fail(bug_report(error))
        raise


def _spare_the_collector() -> None:
    """Imports make many objects and little garbage. To walk them, also at the exit, took a fifth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _spare_address_space() -> None:
    """glibc reserves 64 MiB for each thread, which counts under `ulimit -v` although it is never used."""
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        import ctypes

        os.environ["MALLOC_ARENA_MAX"] = "1"  # for the workers
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_ARENA_MAX, 1)


def _fail(error: Exception) -> NoReturn:
    print_error(str(error))
    sys.exit(error.exit_status if isinstance(error, PiplakeError) else 1)
