"""Unpacks gzip, zstd, xz and bzip2, recognised by content."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, cast

import deflate
import zstandard as zstd
from isal import igzip, isal_zlib


class TooLargeError(Exception):
    """The content is over the limit."""


class CorruptError(Exception):
    """For xz and bzip2. The latter's own error is an OSError, as if the disk had failed."""


# What reading a cut or corrupt stream raises.
_ISAL_ERROR = cast(type[Exception], isal_zlib.error)  # its stub says that it is an instance
DAMAGED: tuple[type[Exception], ...] = (
    EOFError,
    gzip.BadGzipFile,
    zlib.error,
    _ISAL_ERROR,
    zstd.ZstdError,
    CorruptError,
)

_GZIP = b"\x1f\x8b"
# A frame, or one of the sixteen kinds of skippable frame, such as pzstd puts first.
_ZSTD = (b"\x28\xb5\x2f\xfd", *(bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60)))
_XZ = b"\xfd7zXZ\0"
_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90|1?\Z)")  # then a block, the end, or a cut
_PIECE = 1 << 20
_MOST_DEFLATE_GAINS = 1032
_LONGEST_WINDOW = 1 << 31  # zstd --long=31
# decompressobj returns all that its input yields, and this much input yields 64 MiB at most.
_ZSTD_INPUT = 2048
# What was unpacked in the call that meets damage is lost.
_STREAM_OUTPUT = 1 << 16


def open_unpacked(file: BinaryIO) -> BinaryIO:
    """A stream of the content of a seekable file."""
    magic = file.read(10)
    file.seek(0)
    if magic.startswith(_GZIP):
        return cast(BinaryIO, igzip.IGzipFile(fileobj=file, mode="rb"))
    if magic.startswith(_ZSTD):
        pieces = _zstd_pieces(file)
    elif magic.startswith(_XZ):
        pieces = _stream_pieces(file, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=_LONGEST_WINDOW))
    elif _BZIP2.match(magic):
        pieces = _stream_pieces(file, bz2.BZ2Decompressor)
    else:
        return file
    return io.BufferedReader(_PieceReader(pieces))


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
    elif stored.startswith(_XZ) or _BZIP2.match(stored):
        content = None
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
    """In one call, if the frame states its size."""
    try:
        if stored.startswith(_ZSTD[0]) and 0 < zstd.frame_content_size(stored) <= limit:
            return zstd.ZstdDecompressor().decompress(stored, allow_extra_data=False)
    except zstd.ZstdError:
        pass
    return None


def _zstd_pieces(file: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, since zstandard's own stream reader takes a cut frame for the end."""
    decompressor = zstd.ZstdDecompressor(max_window_size=_LONGEST_WINDOW)
    frame = None
    while stored := file.read(_ZSTD_INPUT):
        while frame or (stored := stored.lstrip(b"\0")):  # bsdtar pads the last frame with zeros
            frame = frame or decompressor.decompressobj()
            try:
                yield frame.decompress(stored)
            except zstd.ZstdError as error:
                if "not enough memory" in str(error):
                    raise MemoryError from error
                raise
            if not frame.eof:
                break
            stored, frame = frame.unused_data, None
    if frame:
        raise EOFError


def _stream_pieces(file: BinaryIO, new: Callable[[], lzma.LZMADecompressor | bz2.BZ2Decompressor]) -> Iterator[bytes]:
    """Stream by stream, since lzma.open and bz2.open take a corrupt later stream, or padding, for the end."""
    stream, stored = None, b""
    while (stream and not stream.needs_input) or (stored := stored or file.read(_PIECE)):
        if stream or (stored := stored.lstrip(b"\0")):
            stream = stream or new()
            try:
                piece, stored = stream.decompress(stored, _STREAM_OUTPUT), b""
            except (lzma.LZMAError, OSError) as error:
                raise CorruptError(error) from None
            yield piece
            if stream.eof:
                stored, stream = stream.unused_data, None
    if stream:
        raise EOFError


class _PieceReader(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._piece.readinto(buffer)):
            self._piece = io.BytesIO(next(self._pieces, b""))
            count = self._piece.readinto(buffer)
        return count
