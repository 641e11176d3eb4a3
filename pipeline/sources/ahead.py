"""Reads files before they are asked for, so that the waits for a disk or a server overlap."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from pipeline.sources.entries import SMALL_FILE, File

_MOST_BYTES = 32 << 20
_Read = TypeVar("_Read")


def read_ahead(read: Callable[[File], _Read], files: Iterable[File], threads: int, run: int = 1) -> Iterator[_Read]:
    """`map(read, files)`. A thread takes a `run` of files at a time, as handing over costs more than a quick read."""
    pool = ThreadPoolExecutor(threads)
    waiting: deque[tuple[Future[list[_Read]], int]] = deque()
    held = 0
    try:
        for some, size in _runs(files, run):
            waiting.append((pool.submit(list, map(read, some)), size))
            held += size
            while held > _MOST_BYTES or len(waiting) > 4 * threads:
                first, size = waiting.popleft()
                held -= size
                yield from first.result()
        while waiting:
            yield from waiting.popleft()[0].result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _runs(files: Iterable[File], most: int) -> Iterator[tuple[list[File], int]]:
    some, size = [], 0
    for file in files:
        some.append(file)
        size += file.size if file.size and file.size <= SMALL_FILE else 0
        if len(some) == most or size > _MOST_BYTES // 32:
            yield some, size
            some, size = [], 0
    yield some, size
