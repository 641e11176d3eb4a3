"""Chooses where a job's tasks run. Free of Polars, so that workers start while the caller still imports it."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager

from pipeline.errors import UsageError
from pipeline.workers.limits import usable_memory
from pipeline.workers.process import Worker, process_workers, usable_cores

# One worker is through with this much before a second would be of use.
_FEW_ENTRIES, _FEW_BYTES = 500, 4 << 20
_WORKER_BYTES, _WRITER_BYTES = 600 << 20, 300 << 20


def start_workers(
    preload: str, workers: int | None, scheduler: str | None = None
) -> AbstractContextManager[list[Worker]]:
    """`preload` names the module of the tasks, which a new process imports before it is given one.

    Even a single worker is a process of its own, so that a task that exhausts memory does not end the caller.
    """
    if workers is not None and workers < 1:
        raise UsageError(f"workers must be at least 1, not {workers}")
    if scheduler:
        from pipeline.workers.cluster import cluster_workers

        return cluster_workers(scheduler)
    return process_workers(preload, workers or default_workers())


def default_workers() -> int:
    """One for each core, as far as the memory goes."""
    return max(1, min(usable_cores(), (usable_memory() - _WRITER_BYTES) // _WORKER_BYTES))


def is_little_work(sources: Sequence[str]) -> bool:
    stack, entries, size = list(sources), len(sources), 0
    try:
        while stack and entries <= _FEW_ENTRIES and size <= _FEW_BYTES:
            if os.path.isdir(path := stack.pop()):
                with os.scandir(path) as found:
                    inside = [entry.path for entry, _ in zip(found, range(_FEW_ENTRIES + 1), strict=False)]
                stack += inside
                entries += len(inside)
            else:
                size += os.stat(path).st_size
    except OSError:
        return False
    return entries <= _FEW_ENTRIES and size <= _FEW_BYTES
