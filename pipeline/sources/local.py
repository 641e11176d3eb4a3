"""Logs on a local or mounted file system."""

import os
import stat
import time
from collections.abc import Iterator
from typing import BinaryIO

from pipeline.sources.ahead import read_ahead
from pipeline.sources.entries import MOST_NS, SMALL_FILE, File, FileFields, Folder, cause_of, storable
from pipeline.sources.names import as_bytes, as_text, as_texts

# Should a FIFO take a file's place after the listing, opening it must not wait for a writer.
_READ = os.O_RDONLY | os.O_NONBLOCK
_KINDS = {stat.S_IFIFO: "a FIFO", stat.S_IFSOCK: "a socket", stat.S_IFDIR: "a folder"}
# From the cache, a file takes some microseconds and a byte well under a nanosecond. One slow read may be chance.
_SLOW_NS, _SLOW_READS = 80_000, 8
_THREADS, _FILES_A_RUN = 16, 8


class LocalStore:
    lists_at_once = 1

    def resolve(self, source: str) -> list[File | Folder]:
        path = os.fsencode(os.path.expanduser(source))
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()  # a source that cannot be listed is an error, and not a row
            real = as_text(os.path.realpath(path))
            return [Folder(real, real)]
        # A link to a file keeps its own name, as it does when its folder is listed.
        folder, name = os.path.split(path)
        return [_file(as_text(os.path.join(os.path.realpath(folder), name)), status)]

    def entries(self, folder: Folder) -> tuple[list[FileFields], list[Folder]]:
        """Every file is looked at, since one that grows in place leaves its folder's time as it was."""
        files: list[FileFields] = []
        folders = []
        prefix = folder.path.rstrip("/") + "/"
        # Through a descriptor, each stat looks up one name and not a whole path.
        descriptor = os.open(as_bytes(folder.path), os.O_RDONLY | os.O_DIRECTORY)
        try:
            names = os.listdir(descriptor)
            for name, text in zip(names, as_texts(names), strict=True):
                try:
                    status = os.lstat(name, dir_fd=descriptor)
                except OSError as error:
                    files.append(File(prefix + text, None, None, cause_of(error)))
                    continue
                if stat.S_ISREG(status.st_mode) and abs(mtime_ns := status.st_mtime_ns) < MOST_NS:
                    files.append((prefix + text, status.st_size, mtime_ns, None))
                elif stat.S_ISDIR(status.st_mode):
                    folders.append(Folder(prefix + text, f"{folder.real.rstrip('/')}/{text}"))
                elif not stat.S_ISLNK(status.st_mode):
                    files.append(_file(prefix + text, status))
                elif isinstance(target := _followed(prefix + text), Folder):
                    folders.append(target)
                else:
                    files.append(target)
        finally:
            os.close(descriptor)
        return files, folders

    def stat(self, path: str) -> File:
        return _file(path, os.stat(as_bytes(path)))

    def open(self, path: str) -> BinaryIO:
        return open(as_bytes(path), "rb", opener=lambda name, _: os.open(name, _READ))

    def read_small(self, files: list[File]) -> Iterator[bytes | None]:
        """Threads would only slow reads from the cache, so they start once reads are seen to wait."""
        left, slow = iter(files), 0
        for file in left:
            started = time.perf_counter_ns()
            stored = _read_small(file)
            if stored:
                slow = slow + 1 if time.perf_counter_ns() - started > _SLOW_NS + len(stored) else max(slow - 1, 0)
            yield stored
            if slow == _SLOW_READS:
                yield from read_ahead(_read_small, left, _THREADS, _FILES_A_RUN)


def _read_small(file: File) -> bytes | None:
    path, size, _, problem = file
    if size is None or size > SMALL_FILE or problem:
        return None
    try:
        descriptor = os.open(as_bytes(path), _READ)
        try:
            stored = os.read(descriptor, size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return stored if len(stored) == size else None


def _followed(link: str) -> File | Folder:
    try:
        status = os.stat(as_bytes(link))
    except OSError as error:
        return File(link, None, None, f"a link that leads nowhere: {cause_of(error)}")
    if stat.S_ISDIR(status.st_mode):
        return Folder(link, as_text(os.path.realpath(as_bytes(link))), linked=True)
    return _file(link, status)


def _file(path: str, status: os.stat_result) -> File:
    if stat.S_ISREG(status.st_mode):
        return File(path, status.st_size, storable(status.st_mtime_ns))
    kind = _KINDS.get(stat.S_IFMT(status.st_mode), "a device")
    return File(path, None, storable(status.st_mtime_ns), f"{kind}, not a regular file")


LOCAL = LocalStore()
