"""A worker that is a process on this machine, as its parent sees it."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, Protocol

from pipeline.errors import PiplakeError
from pipeline.workers.limits import cpu_limit
from pipeline.workers.outcomes import WorkerCrashError, results
from pipeline.workers.task import Task
from pipeline.workers.watchdog import Watchdog

# Left alone, Polars' allocator and glibc's give back memory, and the next task spends a tenth of its time to regain it.
_KEEPING_MEMORY = {
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:-1,muzzy_decay_ms:-1,background_thread:false,narenas:1,oversize_threshold:0",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}
_WORKER_SETTINGS = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **_KEEPING_MEMORY}
# So many mean a dead disk or a dead mount, and not one odd task.
_MOST_STALLS = 12


class Worker(Protocol):
    """Runs one task at a time."""

    def run(self, task: Task) -> Iterator[Any]:
        """The task's results, as they come. Raises WorkerCrashError, or PiplakeError if another try is no use."""


@contextmanager
def process_workers(preload: str, count: int) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        yield [stack.enter_context(closing(_ProcessWorker(preload, core))) for core in _cores_for(count)]


class _ProcessWorker:
    """Not multiprocessing, which would run the caller's script again, or fork a process that has threads."""

    def __init__(self, preload: str, core: int | None) -> None:
        self._guard = threading.Lock()
        self._closed = False
        self._stalls = 0
        self._arguments = [preload, *([] if core is None else [str(core)])]
        self._start()

    def run(self, task: Task) -> Iterator[Any]:
        try:
            yield from results(self._outcomes(task))
        except WorkerCrashError:
            with self._guard:
                self._end()  # also one that is alive but ran out of memory
                if not self._closed:
                    self._start()
            raise

    def close(self) -> None:
        """May be called from another thread, while a task runs."""
        with self._guard:
            self._closed = True
            self._end()

    def _outcomes(self, task: Task) -> Iterator[Any]:
        process, watchdog = self._process, self._watchdog
        assert process.stdin and process.stdout
        try:
            with watchdog:
                pickle.dump(task, process.stdin)
                process.stdin.flush()
            while True:
                with watchdog:
                    outcome = pickle.load(process.stdout)
                yield outcome
        except (EOFError, OSError, pickle.UnpicklingError):
            yield self._why_it_died()

    def _why_it_died(self) -> Exception:
        with self._guard:
            status = self._end()
        if stall := self._watchdog.killed_because:
            self._stalls += 1
            if self._stalls < _MOST_STALLS:
                return WorkerCrashError(f"the worker {stall}")
            return PiplakeError(
                f"{self._stalls} times, a worker {stall}\n"
                "The lake keeps its last snapshot. Check that the disks and mounts of the sources answer."
            )
        if status == os.EX_SOFTWARE:
            return PiplakeError("a bug in piplake ended a worker, as shown above\nThe lake keeps its last snapshot.")
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
        return WorkerCrashError(f"the worker {how}")

    def _start(self) -> None:
        same_code = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pipeline.workers.child", *self._arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _WORKER_SETTINGS | same_code,
            process_group=0,  # Ctrl-C is for the parent, which ends its workers
        )
        self._watchdog = Watchdog(self._process)

    def _end(self) -> int:
        self._watchdog.close()
        self._process.kill()
        status = self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        return status


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, cpu_limit() or cores)


def _cores_for(workers: int) -> Sequence[int | None]:
    """A core for each worker, if they take all; fewer are left to roam, or two jobs would crowd the same cores.

    Polars hands every call to another thread, which is far dearer when that thread sleeps on another core.
    """
    if sys.platform == "linux" and workers == len(os.sched_getaffinity(0)):
        return sorted(os.sched_getaffinity(0))
    return [None] * workers
