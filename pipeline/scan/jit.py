"""Runs the byte loops: as plain Python while there is little to read, and compiled by Numba from then on."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

_P = ParamSpec("_P")
_T = TypeVar("_T")

# Python reads so many bytes in about the time that it takes to import Numba and load the compiled loops.
MOST_UNCOMPILED = 2 << 20
_bytes_read = 0


def compiles_after(size: int) -> bool:
    """Count that many more bytes to read, and say whether the loops now run compiled."""
    global _bytes_read
    _bytes_read += size
    return _bytes_read > MOST_UNCOMPILED


def loop(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """For a function of numbers, arrays and tuples of arrays, whose types are the same in every call."""
    compiled: Callable[..., _T] | None = None
    plain: Callable[..., _T] = function

    @wraps(function)
    def run(*arguments: Any) -> _T:
        nonlocal compiled
        if _bytes_read <= MOST_UNCOMPILED:
            return plain(*map(_for_python, arguments))
        if compiled is None:
            from pipeline.scan import native

            compiled = native.compile_loop(function, arguments)
        return compiled(*arguments)

    return run  # type: ignore[return-value]


def _for_python(argument: Any) -> Any:
    """A memoryview gives Python's own integers, which are quicker than NumPy's and do not overflow."""
    if isinstance(argument, tuple):
        return tuple(map(_for_python, argument))
    return argument.data if isinstance(argument, np.ndarray) else argument
