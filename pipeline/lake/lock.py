"""One writer at a time. The kernel frees the lock of a process that dies."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from pipeline.errors import LakeBusyError
from pipeline.lake.layout import LOCK

_NOTE_BYTES = 512


@contextmanager
def writer_lock(lake: Path, command: str) -> Iterator[None]:
    descriptor = os.open(lake / LOCK, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(descriptor, _NOTE_BYTES).decode(errors="replace").strip() or "another process"
            raise LakeBusyError(f"{lake} is held by {holder}\nNothing was written. Try again when it ends.") from None
        since = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
        note = f"piplake {command}, pid {os.getpid()} on {socket.gethostname()}, since {since}"
        with suppress(OSError):  # a full disk must not keep the run from freeing what the last one left
            os.write(descriptor, note.encode().ljust(_NOTE_BYTES))
        try:
            yield
        finally:
            with suppress(OSError):  # the next holder may be flock(1), which leaves no note
                os.pwrite(descriptor, b" " * _NOTE_BYTES, 0)
    finally:
        os.close(descriptor)
