"""Text for a terminal: untrusted text made harmless, colour and width."""

import os
import re
import shutil
import sys
from typing import TextIO

# C0 and C1 controls apart from tab and newline, the marks that reorder text, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "33", "cyan": "36"}


def printable(text: str) -> str:
    """The text with each control code spelled out, as in \\x1b."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def warn_on_stderr(message: str) -> None:
    print(painted("warning:", "yellow", sys.stderr), printable(message), file=sys.stderr)


def print_error(message: str) -> None:
    print(painted("error:", "red", sys.stderr), printable(message), file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def painted(text: str, style: str, stream: TextIO) -> str:
    """In colour if `stream` is a terminal, and the user has not said no (https://no-color.org)."""
    wanted = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if wanted else text


def screen_width() -> int | None:
    """None in a pipe, where a line is kept whole for grep. COLUMNS cannot decide that: readline exports it."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None
