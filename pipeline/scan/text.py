"""The lines that a batch keeps, in one buffer. Polars reads it in place, through Arrow's string views."""

import weakref
from collections import defaultdict
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import polars as pl
import pyarrow as pa

from pipeline.scan import loops
from pipeline.scan.primitives import Array

# Buffers that no frame reads any more, by size. A fresh one would cost a page fault for every 4 kB.
_spare: dict[int, list[Array]] = defaultdict(list)
_TEXT_A_ROW, _BYTES_A_ROW = 64, 52


def first_four(texts: pl.Series) -> Array:
    """The first bytes of each text as a number, with zeros after a shorter one. Every view holds them."""
    array = texts.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    views = np.frombuffer(array.buffers()[1] or b"", "<u4").reshape(-1, 4)
    return views[array.offset : array.offset + len(array), 1]


class Text:
    def __init__(self, room: int) -> None:
        """`room` is only address space: a page takes memory once it is written."""
        try:
            memory = _spare[room].pop()
        except IndexError:
            memory = np.empty(room, np.uint8)
        self.data = memory[:]
        # Every frame keeps this very object alive, so no text changes under one.
        weakref.finalize(self.data, _spare[room].append, memory)
        self._columns = np.empty((len(loops.KEPT), room // _TEXT_A_ROW), np.uint32)
        self._times = np.empty(room // _TEXT_A_ROW, np.int64)
        self._used = np.zeros(2, np.int64)

    @property
    def size(self) -> int:
        return self._used.item(0)

    @property
    def memory(self) -> int:
        return self.size + _BYTES_A_ROW * self._used.item(1)

    @property
    def columns(self) -> Array:
        return self._columns[:, : self._used[1]]

    @property
    def times(self) -> Array:
        return self._times[: self._used[1]]

    def reserve(self, size: int, in_use: int) -> None:
        if size > len(self.data):
            self.data = _grown(self.data[:in_use], size)

    def with_room(self, size: int, rows: int) -> loops.Store:
        """For so many more bytes and rows."""
        used, count = self._used.tolist()
        self.reserve(used + size, used)
        if count + rows > len(self._times):
            self._columns, self._times = _grown(self.columns, count + rows), _grown(self.times, count + rows)
        return self.data, self._columns, self._times, self._used

    def frame(self) -> pl.DataFrame:
        log, line, indented, said, ended, _ = self.columns
        indent = (said - indented).view(np.int32)
        return pl.DataFrame({"log": log, "line": line, "indent": indent, "said": self.strings(said, ended)})

    def strings(self, starts: Array, ends: Array) -> pl.Series:
        views = np.zeros((len(starts), 4), np.uint32)
        starts, ends = (np.ascontiguousarray(places, np.uint32) for places in (starts, ends))
        loops.write_views(self.data, starts, ends, views, views.view(np.uint8).ravel())
        buffers = [None, pa.py_buffer(views), pa.py_buffer(self.data).slice(0, ends.max(initial=0))]
        array = pa.Array.from_buffers(pa.string_view(), len(views), buffers)
        # Given the array itself, Polars would import pyarrow.compute.
        return pl.Series(values=cast(Any, SimpleNamespace(__arrow_c_array__=array.__arrow_c_array__)))


def _grown(old: Array, length: int) -> Array:
    new = np.empty((*old.shape[:-1], 2 * length), old.dtype)
    new[..., : old.shape[-1]] = old
    return new
