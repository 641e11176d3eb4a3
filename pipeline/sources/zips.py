"""Reads the members of a zip bundle, one at a time."""

import copy
import lzma
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from pipeline.sources.compression import DAMAGED, TooLargeError, unpack
from pipeline.sources.members import CUT, LINK, BadBundleError, Member, SetAside, member_name

MAGIC = (b"PK\x03\x04", b"PK\x05\x06")  # the second starts a zip that holds nothing
_ENCRYPTED, _NAME_IS_UTF8 = 0x1, 0x800  # flags
_WINDOWS, _ZIP_ZSTD = 0, 93
_FAULTS: tuple[type[Exception], ...] = (
    zipfile.BadZipFile,
    lzma.LZMAError,
    struct.error,
    ValueError,
    OverflowError,
    NotImplementedError,
    TooLargeError,
    *DAMAGED,
)
# zipfile holds all that one read of LZMA yields, and this much yields 30 MB at most.
_LZMA_PIECE = 4096


def members(file: BinaryIO, skip: int, limit: int) -> Iterator[Member]:
    """All but folders and the first `skip`, in the order in which they are stored."""
    try:
        bundle = zipfile.ZipFile(file)
    except _FAULTS:
        raise BadBundleError(f"{CUT}, or its list of members is corrupt") from None
    entries = sorted(bundle.infolist(), key=lambda entry: entry.header_offset)
    ends = [entry.header_offset for entry in entries[1:]] + [bundle.start_dir]
    # A bomb has many members share the same bytes.
    if any(not 0 <= each.header_offset < end - each.compress_size for each, end in zip(entries, ends, strict=False)):
        raise BadBundleError("its members overlap, or a part of it is missing")
    for entry in [entry for entry in entries if not _name(entry).endswith("/")][skip:]:
        yield Member(_name(entry), entry.file_size % 2**63, *_body(bundle, entry, limit))


def _body(bundle: zipfile.ZipFile, entry: zipfile.ZipInfo, limit: int) -> tuple[bytes | None, SetAside | None]:
    if stat.S_ISLNK(entry.external_attr >> 16):
        return None, LINK
    if entry.flag_bits & _ENCRYPTED:
        return None, SetAside("unreadable", "it is encrypted: pack it again without a password")
    if entry.file_size > limit:
        return None, None
    try:
        return _read(bundle, entry), None
    except NotImplementedError:
        return None, SetAside("unreadable", f"zip's method {entry.compress_type} is not read: pack it with deflate")
    except _FAULTS:
        return None, SetAside("unreadable", "it is corrupt, in a damaged bundle")


def _read(bundle: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """Never unpacks much more than the size that the entry states, which may be a lie."""
    if entry.compress_type in (zipfile.ZIP_BZIP2, _ZIP_ZSTD):  # zipfile sets no bound on the one, and lacks the other
        packed = copy.copy(entry)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, min(entry.compress_size, 2 * entry.file_size + 999)
        del packed.CRC
        content = unpack(_read(bundle, packed), entry.file_size)
        if zlib.crc32(content) != entry.CRC:
            raise zipfile.BadZipFile
        return content
    size = _LZMA_PIECE if entry.compress_type == zipfile.ZIP_LZMA else entry.file_size + 1
    with bundle.open(entry) as stream:
        return b"".join(iter(lambda: stream.read(size), b""))


def _name(entry: zipfile.ZipInfo) -> str:
    """Without the flag, zipfile decodes as DOS did, though most tools write UTF-8."""
    name = entry.orig_filename.encode("utf-8" if entry.flag_bits & _NAME_IS_UTF8 else "cp437").partition(b"\0")[0]
    return member_name(name.replace(b"\\", b"/") if entry.create_system == _WINDOWS else name)
