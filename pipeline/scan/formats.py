"""Says what a file is, when it is not a log."""

import re

import webencodings

_REPACK = "which is not read: use gzip, zstd, xz or bzip2, and tar or zip"
# Each may hold pip's lines as they are, or look like a log by its name.
_CONTAINERS = {
    rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18": f"lz4, {_REPACK}",
    rb"\x89LZO\x00": f"lzop, {_REPACK}",
    rb"LZIP\x01": f"lzip, {_REPACK}",
    rb"\x5d\x00\x00": f"lzma, {_REPACK}",
    rb"\x1f\x9d": f"compress (.Z), {_REPACK}",
    rb"\xff\x06\x00\x00(?:sNaPpY|S2sTwO)|\x82SNAPPY\x00": f"Snappy, {_REPACK}",
    rb"Rar!\x1a\x07": f"rar, {_REPACK}",
    rb"07070[127][0-9A-Fa-f]{70}|\xc7\x71": f"cpio, {_REPACK}",
    rb"!<arch>\n": f"ar, {_REPACK}",
    rb"hsqs.{24}\x04\x00": f"SquashFS, {_REPACK}",
    rb"\x1f\x8b\x08|\x28\xb5\x2f\xfd|\xfd7zXZ\x00|BZh\d1AY&SY|PK\x03\x04": "compressed twice: unpack it once",
    rb"7z\xbc\xaf": f"7z, {_REPACK}",
    rb"PAR1\x15": "a Parquet file",
    rb"SQLite format 3\x00|.{8}DUCK.\x00": "a database file",
    rb".{257}ustar[\x00 ].[\x000]": "a tar bundle",
}
_MAGIC = re.compile(b"|".join(b"(%b)" % magic for magic in _CONTAINERS), re.DOTALL)
_REASONS = list(_CONTAINERS.values())


def container(content: bytes) -> str | None:
    """Why the content must not be taken for text."""
    found = _MAGIC.match(content)
    return _REASONS[found.lastindex - 1] if found and found.lastindex else None


def why_not_a_log(content: bytes) -> str:
    """A short reason, from the first bytes of a file in which no build was found."""
    if reason := container(content):
        return reason
    head = webencodings.decode(bytes(content[:1024]), "utf-8")[0].strip()
    if not head:
        return "empty"
    if re.search(r"[\x00-\x06\x0e-\x1a]", head):
        return "binary"
    if head.startswith("<") and re.search(r"(?i)<(?:!doctype html|html|head|body)\b", head):
        return "HTML page"
    if head.startswith("Imported manually"):
        return "imported by hand"
    return "no build output"
