"""The logs that explain is given: files, folders, bundles, a pipe, or the content itself."""

import io
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from pipeline.errors import PiplakeError
from pipeline.lake.layout import StrPath
from pipeline.sources.contents import read_given
from pipeline.sources.members import SetAside

LARGEST_LOG = 256 << 20

Log = StrPath | bytes | BinaryIO


class Given(NamedTuple):
    name: str  # as the user would call it
    path: str | None
    content: bytes | SetAside


def given_logs(log: Log) -> Iterator[Given]:
    """A folder's files come in the order of their names."""
    if isinstance(log, bytes | bytearray):
        yield from _contents("the log", io.BytesIO(log), is_file=False)
    elif not isinstance(log, str | os.PathLike):
        yield from _contents("standard input", log, is_file=False)
    elif os.path.isdir(log):
        yield from _folder(os.fspath(log), set())
    elif "\n" in os.fspath(log) and not os.path.exists(log):
        raise PiplakeError("a str names a file. To explain text, pass it as bytes: explain(text.encode())")
    else:
        yield from _file(os.fspath(log))


def _folder(folder: str, seen: set[str]) -> Iterator[Given]:
    """Without hidden folders, such as .git, and without pipes, which would wait for ever."""
    seen.add(os.path.realpath(folder))
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        yield _unreadable(folder, error)
        return
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            yield from _file(path)
        elif os.path.isdir(path) and not name.startswith(".") and os.path.realpath(path) not in seen:
            yield from _folder(path, seen)


def _file(path: str) -> Iterator[Given]:
    try:
        with open(path, "rb") as opened:
            yield from _contents(path, opened, is_file=True)
    except OSError as error:
        yield _unreadable(path, error)


def _contents(name: str, opened: BinaryIO, is_file: bool) -> Iterator[Given]:
    for member, content in read_given(name, opened, LARGEST_LOG):
        if isinstance(content, SetAside) and content.status == "too_large":
            content = content._replace(reason="it holds more than 256 MiB, the limit. Give the part of it that failed")
        yield Given(member, os.path.abspath(member) if is_file else None, content)


def _unreadable(path: str, error: OSError) -> Given:
    return Given(path, None, SetAside("unreadable", str(error.strerror)))
