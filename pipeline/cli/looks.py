"""Fits an account to a terminal: prose is wrapped, and what matters gets colour. The words stay as they are."""

import re
import sys
import textwrap
from collections.abc import Iterator

from pipeline.terminal import painted, screen_width

_FACT = re.compile(r"(  [a-z][a-zA-Z ]{0,11}: +)(?<=^.{15})(\S.*)")
_COLUMN = " " * 15
# A line break would spoil these for copying.
_WHOLE = ("try", "log", "wheel")
_LOG_LINES = ("Evidence", "The last lines", "Lines that")
_OUTCOME = re.compile(r"(?:(?<=[:,] )|(?<=  ))(failure|success|incomplete)(?=$|  )")
_COLOURS = {"failure": "red", "success": "green", "incomplete": "yellow"}


def for_the_screen(text: str) -> Iterator[str]:
    """`text` is printable already, so every code in the result is one of ours."""
    width = screen_width()
    label, is_log = None, False
    for line in text.split("\n"):
        if line[:1] not in (" ", ">"):
            label, is_log = None, line.startswith(_LOG_LINES)
        if is_log and line[:1] in (" ", ">"):
            yield _paint(line, "red") if line.startswith(">") else line
        elif fact := _FACT.fullmatch(line):
            label = fact[1].strip(": ")
            yield _paint(fact[1], "dim") + _value(label, fact[2], width)
        elif label and line.startswith(_COLUMN):
            yield _COLUMN + _value(label, line[len(_COLUMN) :], width)
        elif line.startswith("==> ") or (line.endswith(":") and not line.startswith(" ")):
            yield _paint(line, "bold")
        else:
            yield _with_outcomes(line)


def _value(label: str, text: str, width: int | None) -> str:
    if width and label not in _WHOLE:
        lines = textwrap.wrap(text, max(width - len(_COLUMN), 25), break_long_words=False, break_on_hyphens=False)
        text = f"\n{_COLUMN}".join(lines)
    style = {"cause": "bold", "try": "cyan"}.get(label)
    return _paint(text, style) if style else _with_outcomes(text)


def _with_outcomes(text: str) -> str:
    return _OUTCOME.sub(lambda found: _paint(found[0], _COLOURS[found[0]]), text)


def _paint(text: str, style: str) -> str:
    return painted(text, style, sys.stdout)
