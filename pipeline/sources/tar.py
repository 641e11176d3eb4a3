"""Streams the members of a tar bundle.

The standard library's reader spends longer on a header than piplake does on a small log, and keeps every
header in memory. This one reads the ustar, GNU and pax formats, and only what a log needs of them.
"""

import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from pipeline.sources.names import as_text

BLOCK = 512
_END = bytes(BLOCK)
_REGULAR, _FOLDER, _LINKS, _EXTENSIONS = b"0\x007", b"5D", b"12", b"LKxgX"
_LONGEST_EXTENSION = 1 << 20
_PAX_RECORD = re.compile(rb"(?m)^\d+ (path|size|GNU\.sparse\.\w+)=(.*)$")


class BadTarError(Exception):
    """The bundle is cut or corrupt."""


class Member(NamedTuple):
    name: str
    size: int
    stored: bytes | None  # None if over the limit, or if there is a problem
    problem: str | None


def is_tar(content: bytes) -> bool:
    return content[257:262] == b"ustar" and _is_header(content[:BLOCK])


def members(stream: BinaryIO, limit: int) -> Iterator[Member]:
    """All but folders, in order."""
    extended: dict[bytes, bytes] = {}
    while (header := stream.read(BLOCK)) != _END:
        if not _is_header(header):
            raise BadTarError("it is cut short" if len(header) < BLOCK else "a header is corrupt")
        kind, size = header[156], _size(extended.get(b"size"), header[124:136])
        if kind in _EXTENSIONS:
            extended |= _extension(kind, _body(stream, size, _LONGEST_EXTENSION) or b"")
            continue
        stored = _body(stream, size, limit)
        name = extended.get(b"GNU.sparse.name") or extended.get(b"path") or _name(header)
        if kind in _LINKS:
            yield Member(_clean(name), 0, None, "a link inside a bundle, which is not followed")
        elif kind in _REGULAR and b"GNU.sparse.name" not in extended:
            yield Member(_clean(name), size, stored, None)
        elif kind not in _FOLDER:
            yield Member(_clean(name), size, None, "not a regular file")
        extended = {}
    # A compressed stream has its checksum at the end.
    while stream.read(1 << 20):
        pass


def _is_header(block: bytes) -> bool:
    # Adler-32's low half is one more than the sum of 256 bytes, and much quicker than sum().
    total = (zlib.adler32(block[:256]) & 0xFFFF) + (zlib.adler32(block[256:]) & 0xFFFF) - 2
    field = block[148:156]
    try:
        return len(block) == BLOCK and int(field.strip(b" \0"), 8) == total - sum(field) + 8 * ord(" ")
    except ValueError:
        return False


def _size(decimal: bytes | None, field: bytes) -> int:
    try:
        if decimal is not None:
            return abs(int(decimal))
        return int.from_bytes(field[1:]) if field[0] == 0x80 else abs(int(field.strip(b" \0") or b"0", 8))
    except ValueError:
        raise BadTarError("a header is corrupt") from None


def _body(stream: BinaryIO, size: int, limit: int) -> bytes | None:
    body = stream.read(size) if size <= limit else None
    left = size + -size % BLOCK - len(body or b"")
    while left:
        if not (skipped := len(stream.read(min(left, 1 << 20)))):
            raise BadTarError("it is cut short")
        left -= skipped
    return body


def _extension(kind: int, body: bytes) -> dict[bytes, bytes]:
    if kind == ord("L"):
        return {b"path": body.rstrip(b"\0")}
    return dict(_PAX_RECORD.findall(body)) if kind in b"xX" else {}


def _name(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    has_prefix = header[262] == 0 and header[345] != 0  # GNU tar keeps other things there
    return header[345:500].partition(b"\0")[0] + b"/" + name if has_prefix else name


def _clean(name: bytes) -> str:
    return as_text(name.removeprefix(b"./").lstrip(b"/"))
