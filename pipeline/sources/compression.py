"""Unpacks gzip and zstd, recognised by content."""

import gzip
import io
import sys
import zlib
from typing import BinaryIO, cast

import deflate
from isal import igzip, isal_zlib

# Unlike the zstandard package's stream reader, this one notices a frame that was cut.
if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# What reading a cut or corrupt stream raises.
_ISAL_ERROR = cast(type[Exception], isal_zlib.error)  # its stub says that it is an instance
DAMAGED: tuple[type[Exception], ...] = (EOFError, gzip.BadGzipFile, zlib.error, _ISAL_ERROR, zstd.ZstdError)

_GZIP = b"\x1f\x8b"
# The second is the skippable frame that pzstd puts first.
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_PIECE = 1 << 20
_MOST_DEFLATE_GAINS = 1032


class TooLargeError(Exception):
    """The content is over the limit."""


def open_unpacked(file: BinaryIO) -> BinaryIO:
    """A stream of the content of a seekable file."""
    magic = file.read(4)
    file.seek(0)
    if magic.startswith(_GZIP):
        return cast(BinaryIO, igzip.IGzipFile(fileobj=file, mode="rb"))
    if magic in _ZSTD:
        return cast(BinaryIO, zstd.ZstdFile(file))
    return file


def read_at_most(stream: BinaryIO, limit: int) -> bytes:
    content = io.BytesIO()
    while piece := stream.read(_PIECE):
        if content.tell() + len(piece) > limit:
            raise TooLargeError
        content.write(piece)
    return content.getvalue()


def unpack(stored: bytes, limit: int) -> bytes:
    """The content of a whole file. Raises TooLargeError or one of DAMAGED."""
    if stored.startswith(_GZIP):
        content = _single_gzip_member(stored, limit)
    elif stored.startswith(_ZSTD):
        content = _single_zstd_frame(stored, limit)
    elif len(stored) > limit:
        raise TooLargeError
    else:
        return stored
    return read_at_most(open_unpacked(io.BytesIO(stored)), limit) if content is None else content


def _single_gzip_member(stored: bytes, limit: int) -> bytes | None:
    """libdeflate is the fastest, but trusts the size in the last four bytes and stops after one member."""
    trailer = stored[-4:]
    size = int.from_bytes(trailer, "little")
    if not 0 < size <= min(limit, len(stored) * _MOST_DEFLATE_GAINS):
        return None
    try:
        content = cast(bytes, deflate.gzip_decompress(stored))  # a bytearray, which a copy would not improve
    except (deflate.DeflateError, ValueError):
        return None
    another_member_follows = stored.rfind(trailer + _GZIP + b"\x08") >= 0  # a third faster than `in`
    return content if len(content) == size and not another_member_follows else None


def _single_zstd_frame(stored: bytes, limit: int) -> bytes | None:
    decompressor = zstd.ZstdDecompressor()
    content = decompressor.decompress(stored, limit)
    return content if decompressor.eof and not decompressor.unused_data else None
