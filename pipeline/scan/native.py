"""Compiles the byte loops. Only this module imports Numba."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from pipeline.scan import primitives

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}  # reference counts would cost more than the work
_INLINED: Any = _OPTIONS | {"forceinline": True}
_AT_ONCE, _SPACE = 32, ord(" ")
_memmove = types.ExternalFunction("memmove", types.uintp(types.uintp, types.uintp, types.uintp))
# Numba's cache notices neither a change in another file nor the checks of bounds.
_SOURCES = (Path(__file__).with_name(name).read_bytes() for name in ("loops.py", "native.py"))
_VERSION = xxhash.xxh32_hexdigest(b"".join(_SOURCES), seed=bool(numba.config.BOUNDSCHECK))  # type: ignore[attr-defined]


def compile_loop(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Each loop has one signature, so workers that fill the cache at the same time all write the same."""
    signature = tuple(map(numba.typeof, arguments))
    function.__qualname__ = f"{function.__name__}_{_VERSION}"
    with suppress(Exception):  # The public way, below, first loads the whole compiler: 0.3 s and 35 MiB.
        ready: Any = numba.njit(cache=True, **_OPTIONS)(function)
        ready.add_overload(ready._cache._load_overload(signature, ready.targetctx))
        ready.disable_compile()
        return ready
    try:
        return numba.njit([signature], cache=True, **_OPTIONS)(function)
    except Exception:  # The cache has no folder, is full or is damaged. Any other error comes again.
        return numba.njit([signature], **_OPTIONS)(function)


def _controls(_: Any, address: Any) -> Any:
    """How many of the next 32 bytes come before a control code, by the processor's vector instructions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), _AT_ONCE)
        block = builder.load(builder.inttoptr(arguments[0], vector.as_pointer()), align=1, typ=vector)
        bits = builder.bitcast(builder.icmp_unsigned("<", block, vector([_SPACE] * _AT_ONCE)), ir.IntType(_AT_ONCE))
        return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(types.uintp), generate


_before_control: Any = intrinsic(_controls)


def _next_control(text: Any, start: Any, end: Any) -> Any:
    while start + _AT_ONCE <= end:
        text[start + _AT_ONCE - 1]  # for the checks of bounds; without them it costs nothing
        count = _before_control(text.ctypes.data + np.uintp(start))
        if count < _AT_ONCE:
            return start + count
        start += _AT_ONCE
    while start < end and text[start] >= _SPACE:
        start += 1
    return start


@register_jitable(**_INLINED)
def _passes(text: Any, at: Any, sieve: Any) -> Any:
    a, b, c, d = text[np.uintp(at)], text[np.uintp(at + 1)], text[np.uintp(at + 2)], text[np.uintp(at + 3)]
    return sieve[np.uintp(a | b << 8)] & sieve[np.uintp(c | d << 8)] >> 8


def _next_passing(text: Any, start: Any, end: Any, sieve: Any) -> Any:
    """What lies after `end` may be looked at: it can only let a place pass, where the match itself then fails."""
    while start < end - 1 and start + 11 <= len(text):
        passing = 0
        for offset in range(8):
            passing |= _passes(text, start + offset, sieve)
        if passing:
            while not _passes(text, start, sieve):
                start += 1
            break
        start += 8
    return start if start < end - 1 else end


def _move(target: Any, to: Any, source: Any, start: Any, end: Any) -> Any:
    new, old = target.ctypes.data + np.uintp(to), source.ctypes.data + np.uintp(start)
    if start < end and new != old:
        target[to + end - start - 1], source[end - 1]
        _memmove(new, old, end - start)
    return to + end - start


overload(primitives.next_control, jit_options=_INLINED, strict=False)(lambda text, start, end: _next_control)
overload(primitives.next_passing, jit_options=_INLINED, strict=False)(lambda text, start, end, sieve: _next_passing)
overload(primitives.move, jit_options=_INLINED, strict=False)(lambda target, to, source, start, end: _move)
for _helper in primitives.HELPERS:
    register_jitable(**_INLINED)(_helper)
