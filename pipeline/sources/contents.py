"""From a listed file to its unpacked content, or to the reason why there is none."""

import io
from collections.abc import Iterator
from itertools import groupby
from typing import BinaryIO

from pipeline.errors import is_out_of_memory
from pipeline.sources import notebook, tar, zips
from pipeline.sources.compression import DAMAGED, TooLargeError, open_unpacked, read_at_most, unpack
from pipeline.sources.entries import S3_PREFIX, File, cause_of
from pipeline.sources.members import BadBundleError
from pipeline.sources.members import SetAside as SetAside
from pipeline.sources.stores import store_of

_UNPACKING_FAULTS: tuple[type[Exception], ...] = (TooLargeError, *DAMAGED)
_FAULTS: tuple[type[Exception], ...] = (OSError, BadBundleError, notebook.BadNotebookError, *_UNPACKING_FAULTS)
_TAR_NAMES = (".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.xz", ".txz", ".tar.bz2", ".tbz2")
# These are zips too, and lie beside the logs of their builds. A README in one may quote pip.
_PACKAGE_NAMES = (".whl", ".egg", ".conda", ".jar")


class Bundle:
    """In place of content: the file is a tar or zip bundle."""


Content = bytes | SetAside | Bundle


def read_files(files: list[File], limit: int) -> Iterator[tuple[File, Content]]:
    for start, group in groupby(files, lambda file: file.path[: len(S3_PREFIX)]):
        same_store = list(group)
        # A bundle is known by its content; its name only saves unpacking all of it to find that out.
        to_read = [file._replace(size=None) if file.path.endswith(_TAR_NAMES) else file for file in same_store]
        stored = store_of(start).read_small(to_read)
        for file in same_store:
            yield file, _content(file, next(stored), limit)


def read_bundle(bundle: File, skip: int, limit: int) -> Iterator[tuple[File, bytes | SetAside]]:
    """The members after the first `skip`, with the bundle's time. Damage comes last, under the bundle's own path."""
    try:
        with store_of(bundle.path).open(bundle.path) as opened:
            yield from _members(bundle, opened, skip, limit)
    except OSError as error:
        yield bundle, _set_aside(error, limit)


def read_given(name: str, opened: BinaryIO, limit: int) -> Iterator[tuple[str, bytes | SetAside]]:
    """What an open file or a pipe holds: one content under `name`, or each member of a bundle under NAME/MEMBER."""
    file = File(name, None, None)
    try:
        if not opened.seekable() or opened.tell():
            opened = io.BytesIO(read_at_most(opened, limit))
        content = _streamed(file, opened, limit)
    except _FAULTS as error:
        content = _set_aside(error, limit)
    if isinstance(content, Bundle):
        opened.seek(0)
        yield from ((member.path, inside) for member, inside in _members(file, opened, 0, limit))
    else:
        yield name, content


def _members(bundle: File, opened: BinaryIO, skip: int, limit: int) -> Iterator[tuple[File, bytes | SetAside]]:
    try:
        is_zip = opened.read(4) in zips.MAGIC
        opened.seek(0)
        members = zips.members(opened, skip, limit) if is_zip else tar.members(open_unpacked(opened), skip, limit)
        for name, size, stored, problem in members:
            member = File(f"{bundle.path}/{name}", size, bundle.mtime_ns)
            yield member, problem or _member_content(member, stored, limit)
    except _FAULTS as error:
        yield bundle, _set_aside(error, limit)


def _member_content(member: File, stored: bytes | None, limit: int) -> bytes | SetAside:
    try:
        if stored is None:
            raise TooLargeError
        content = _unpacked(member, stored, limit)
    except _FAULTS as error:
        return _set_aside(error, limit)
    if isinstance(content, Bundle):
        return SetAside("not_a_log", "a bundle inside a bundle, which is not opened")
    return content


def _content(file: File, stored: bytes | OSError | None, limit: int) -> Content:
    if file.problem:
        return SetAside("unreadable", file.problem)
    if isinstance(stored, OSError):
        return _set_aside(stored, limit)
    try:
        if stored is None:
            with store_of(file.path).open(file.path) as opened:
                return _streamed(file, opened, limit)
        try:
            return _unpacked(file, stored, limit)
        except _UNPACKING_FAULTS:  # the limit is for logs, and a damaged bundle still has good members
            return _streamed(file, io.BytesIO(stored), limit)
    except _FAULTS as error:
        return _set_aside(error, limit)


def _unpacked(file: File, stored: bytes, limit: int) -> Content:
    if stored.startswith(zips.MAGIC):
        return _zip(file)
    content = unpack(stored, limit)
    return Bundle() if tar.is_tar(content) else _text(content)


def _streamed(file: File, opened: BinaryIO, limit: int) -> Content:
    """Looks at the start first, since a bundle may be of any size."""
    stream = open_unpacked(opened)
    head = stream.read(tar.BLOCK)
    if stream is opened and head.startswith(zips.MAGIC):
        return _zip(file)
    if tar.is_tar(head) or tar.is_tar(head + stream.read(tar.HEAD)):
        return Bundle()
    if stream is opened and (file.size or opened.seek(0, io.SEEK_END)) > limit:
        raise TooLargeError
    opened.seek(0)
    return _text(read_at_most(open_unpacked(opened), limit))


def _zip(file: File) -> Bundle | SetAside:
    return SetAside("not_a_log", "a built package") if file.path.endswith(_PACKAGE_NAMES) else Bundle()


def _text(content: bytes) -> bytes | SetAside:
    if (printed := notebook.outputs(content)) is None:
        return content
    return printed or SetAside("not_a_log", "a notebook without outputs")


def _set_aside(error: Exception, limit: int) -> SetAside:
    if is_out_of_memory(error):
        raise error
    if isinstance(error, TooLargeError):
        return SetAside("too_large", f"over {limit / 2**20:g} MiB unpacked; see --max-log-mib")
    if isinstance(error, EOFError):
        return SetAside("unreadable", "the compressed stream is cut short, or still being written")
    if isinstance(error, BadBundleError):
        return SetAside("unreadable", f"a damaged bundle: {error}")
    if isinstance(error, notebook.BadNotebookError):
        return SetAside("unreadable", "a notebook that is cut short or corrupt")
    if isinstance(error, DAMAGED):
        return SetAside("unreadable", f"the compressed stream is corrupt: {error}")
    assert isinstance(error, OSError)
    if isinstance(error, FileNotFoundError):
        return SetAside("unreadable", "it vanished before it was read")
    return SetAside("unreadable", cause_of(error))
