"""A bar on a terminal; plain lines, seldom, under cron."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def file_progress(
    doing: str = "Reading", did: str = "read", things: str = "files"
) -> Iterator[Callable[[int, int | None], None]]:
    """Yields a function to call with how many are done so far, and their total if that is known."""
    if not sys.stderr.isatty():
        yield _plain_lines(did, things)
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), things, progress.TimeElapsedColumn())
    with progress.Progress(doing, *columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda read, total: bar.update(task, completed=read, total=total)


def _plain_lines(did: str, things: str) -> Callable[[int, int | None], None]:
    """The last line says that all are done, so that a log of the run does not look cut short."""
    due, told = time.monotonic() + _SECONDS_BETWEEN_LINES, 0

    def report(read: int, total: int | None) -> None:
        nonlocal due, told
        if read and (time.monotonic() >= due or read == total != told):
            print(f"{did} {read:,}{f' of {total:,}' if total else ''} {things}", file=sys.stderr, flush=True)
            due, told = time.monotonic() + _SECONDS_BETWEEN_LINES, read

    return report
