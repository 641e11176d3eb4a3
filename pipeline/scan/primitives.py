"""What the byte loops call, in plain Python. native.py has a quicker twin of each for the compiled loops."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

HELPERS: list[Callable[..., Any]] = []
_CONTROL = re.compile(rb"[\x00-\x1f]")


def helper(function: _Function) -> _Function:
    """For a function that loops call."""
    HELPERS.append(function)
    return function


def next_control(text: Array, start: int, end: int) -> int:
    """Where the next control code is, or else `end`."""
    found = _CONTROL.search(text, start, end)  # type: ignore[call-overload]
    return found.start() if found else end


def next_passing(text: Array, start: int, end: int, sieve: Array) -> int:
    """The next place where a match of two bytes or more may start, or else `end`."""
    for at in range(start, end - 1):
        if sieve[text[at] | text[at + 1] << 8] & 0xFF:
            return at
    return end


def move(target: Array, to: int, source: Array, start: int, end: int) -> int:
    """Copy bytes, which may overlap, and return where they now end."""
    target[to : to + end - start] = source[start:end]
    return to + end - start
