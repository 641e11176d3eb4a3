"""Streams the members of a tar bundle.

The standard library's reader spends longer on a header than piplake does on a small log, and keeps every
header in memory. It also takes a damaged or zeroed header for the end, or skips it without a word. This one reads the
v7, ustar, GNU and pax formats, and only what a log needs of them.
"""

import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from pipeline.sources.members import CUT, LINK, BadBundleError, Member, SetAside, member_name

BLOCK = 512
# How far to look for a header when the first one is damaged.
HEAD = 1 << 20
_ZEROS = bytes(BLOCK)
_REGULAR, _LINKS, _EXTENSIONS, _SPARSE = b"0\x007S", b"12", b"LKxgX", ord("S")
_FOLDERS_AND_LABELS = b"5DV"
_LONGEST_EXTENSION = 1 << 20
_PAX_RECORD = re.compile(rb"(?m)^\d+ (path|size|GNU\.sparse\.\w+)=(.*)$")
_MAGIC, _MAGIC_AT = re.compile(b"ustar"), 257
# Tar ends with two blocks of zeros, and pads to whole records. With `tar -b` a record may have any number of blocks,
# which would excuse any run of zeros, so only the numbers that people choose count.
_DEFAULT_RECORD, _LONGEST_ODD_RECORD = 20, 8192
_USUAL_RECORDS = (126, *(2**n for n in range(17)), *(digit * 10**n for digit in range(1, 10) for n in (1, 2, 3)))
# No text ends so, nor does a compressed file.
_ZEROED_END = bytes(16)
_ZEROED = SetAside("unreadable", "its end is zeroed, in a damaged bundle")


def is_tar(content: bytes) -> bool:
    if content.find(0, 0, HEAD) < 0:  # every header has a zero, and text has none
        return False
    starts = [0, *(magic.start() - _MAGIC_AT for magic in _MAGIC.finditer(content, _MAGIC_AT, HEAD))]
    return any(start % BLOCK == 0 and _is_header(content[start : start + BLOCK]) for start in starts)


def members(stream: BinaryIO, skip: int, limit: int) -> Iterator[Member]:
    """All but folders and the first `skip`, in order. A damaged header is raised last, after the members behind it.

    Reads on past the blocks of zeros that end a tar, since `cat` may have put another behind it.
    """
    extended: dict[bytes, bytes] = {}
    name, damage, zero_blocks = b"", None, 0
    blocks = 0  # since the start of this tar, without the run of zeros
    ends_in_zeros = False
    held: list[Member] = []  # one that ends in zeros, until what follows shows whether they are damage
    while header := stream.read(BLOCK):
        if header == _ZEROS[: len(header)]:
            zero_blocks += 1
            continue
        is_header = _is_header(header)
        if not is_header and len(header) < BLOCK:
            yield from held
            raise BadBundleError(damage or CUT)
        if not is_header or (zero_blocks and not _is_end(blocks, zero_blocks, ends_in_zeros, last=False)):
            damage = damage or _lost_header(name)
            extended, held = {}, _as_zeroed(held)
        yield from held
        blocks, zero_blocks, held = 1 if zero_blocks else blocks + 1, 0, []
        if not is_header:
            continue
        kind, size = header[156], _decimal(extended[b"size"]) if b"size" in extended else _number(header[124:136])
        blocks += -(-size // BLOCK)
        if kind in _EXTENSIONS:
            extended |= _extension(kind, _body(stream, size, _LONGEST_EXTENSION)[0] or b"")
            continue
        name = extended.get(b"GNU.sparse.name") or extended.get(b"path") or _name(header)
        if kind == _SPARSE:
            sparse_map, map_blocks = _old_sparse_map(header, stream)
            extended, blocks = extended | sparse_map, blocks + map_blocks
        stored, ends_in_zeros = _body(stream, size, -1 if skip else limit)
        if kind in _FOLDERS_AND_LABELS or (not size and name.endswith(b"/")):
            pass
        elif skip:
            skip -= 1
        elif kind in _LINKS:
            yield Member(member_name(name), 0, None, LINK)
        elif kind not in _REGULAR:
            yield Member(member_name(name), size, None, SetAside("not_a_log", "not a regular file"))
        elif extended and (whole := extended.get(b"GNU.sparse.realsize") or extended.get(b"GNU.sparse.size")):
            size = _decimal(whole)
            stored = _with_holes(stored, size, extended) if stored is not None and size <= limit else None
            yield Member(member_name(name), size, stored, None)
        elif ends_in_zeros:
            held = [Member(member_name(name), size, stored, None)]
        else:
            yield Member(member_name(name), size, stored, None)
        extended = {}
    if zero_blocks and not _is_end(blocks, zero_blocks, ends_in_zeros, last=True):
        damage, held = damage or _lost_header(name), _as_zeroed(held)
    yield from held
    if damage or not zero_blocks:
        raise BadBundleError(damage or CUT)


def _is_end(blocks: int, zeros: int, after_zeroed_member: bool, last: bool) -> bool:
    """Can so many blocks of zeros be the end of a tar of so many other blocks? `last` if the file ends with them.

    A copy into a preallocated file that was interrupted leaves zeros too, and only their number tells the two apart.
    So this can err both ways: 200 blocks that are zeroed from a header on have the very bytes of a shorter tar from
    `tar -b 200`, and a sound tar from `tar -b 240` is called damaged, though its members are read.
    """
    total = blocks + zeros
    is_default = total % _DEFAULT_RECORD == 0
    if zeros == 1:  # a header that was wiped, or a short end
        return last
    if after_zeroed_member and zeros >= _DEFAULT_RECORD + 2:
        return False
    if any(total % record == 0 and zeros < record + 2 for record in _USUAL_RECORDS):
        return True
    if not last:
        return is_default  # empty tars may lie between
    # `tar -A` leaves two ends. And a length that tar does not give by default shows that -b was given.
    return zeros <= 2 * (_DEFAULT_RECORD + 1) if is_default else zeros < _LONGEST_ODD_RECORD + 2


def _lost_header(name: bytes) -> str:
    where = f"after {member_name(name)}" if name else "at its start"
    return f"a header {where} is corrupt, zeroed or missing; members may be lost from there on"


def _as_zeroed(held: list[Member]) -> list[Member]:
    """If it were read, the whole member would later count as another log."""
    return [member._replace(stored=None, problem=_ZEROED) for member in held]


def _is_header(block: bytes) -> bool:
    # Adler-32's low half is one more than the sum of 256 bytes, and much quicker than sum().
    total = (zlib.adler32(block[:256]) & 0xFFFF) + (zlib.adler32(block[256:]) & 0xFFFF) - 2
    field = block[148:156]
    try:
        return len(block) == BLOCK and int(field.strip(b" \0"), 8) == total - sum(field) + 8 * ord(" ")
    except ValueError:
        return False


def _number(field: bytes) -> int:
    try:
        return int.from_bytes(field[1:]) if field[:1] == b"\x80" else abs(int(field.strip(b" \0") or b"0", 8))
    except ValueError:
        raise BadBundleError("a header is corrupt") from None


def _decimal(digits: bytes) -> int:
    if not digits.isdigit() or len(digits) > 18:
        raise BadBundleError("a header is corrupt")
    return int(digits)


def _body(stream: BinaryIO, size: int, limit: int) -> tuple[bytes | None, bool]:
    """None if it is over the limit; and whether it ends in zeros."""
    body = stream.read(size) if size <= limit else None
    end = body or b""
    left, padding = size - len(end), -size % BLOCK
    while left and (skipped := stream.read(min(left, 1 << 20))):
        end, left = end[-len(_ZEROED_END) :] + skipped[-len(_ZEROED_END) :], left - len(skipped)
    if left or len(stream.read(padding)) < padding:
        raise BadBundleError(CUT)
    return body, end.endswith(_ZEROED_END)


def _extension(kind: int, body: bytes) -> dict[bytes, bytes]:
    if kind == ord("L"):
        return {b"path": body.rstrip(b"\0")}
    records = _PAX_RECORD.findall(body) if kind in b"xX" else []
    # The first pax form of a sparse file gives its map as repeated keys.
    spans = [value for key, value in records if key in (b"GNU.sparse.offset", b"GNU.sparse.numbytes")]
    return dict(records) | ({b"GNU.sparse.map": b",".join(spans)} if spans else {})


def _old_sparse_map(header: bytes, stream: BinaryIO) -> tuple[dict[bytes, bytes], int]:
    """As pax would give it. The map starts in the header, and goes on in so many further blocks."""
    fields, goes_on = bytearray(header[386:482]), header[482]
    while goes_on:
        if len(block := stream.read(BLOCK)) < BLOCK:
            raise BadBundleError(CUT)
        fields += block[:504]
        goes_on = block[504]
    spans = b",".join(b"%d" % _number(bytes(fields[at : at + 12])) for at in range(0, len(fields), 12))
    return {b"GNU.sparse.map": spans, b"GNU.sparse.size": b"%d" % _number(header[483:495])}, len(fields) // 504


def _with_holes(stored: bytes, size: int, extended: dict[bytes, bytes]) -> bytes:
    """A sparse file as it was on disk. Its map is pairs of offset and length, for the parts that tar kept."""
    if b"GNU.sparse.map" in extended:
        spans, at = extended[b"GNU.sparse.map"].split(b","), 0
    else:  # in lines before the data, led by their count
        count = _decimal(stored[:20].partition(b"\n")[0])
        *lines, data = stored.split(b"\n", 2 * count + 1)
        spans, at = lines[1:], len(stored) - len(data)
        at += -at % BLOCK
    content = bytearray(size)
    for offset, length in zip(map(_decimal, spans[::2]), map(_decimal, spans[1::2]), strict=False):
        if offset + length > size or at + length > len(stored):
            raise BadBundleError("the map of a sparse member is corrupt")
        content[offset : offset + length] = stored[at : at + length]
        at += length
    return bytes(content)


def _name(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    has_prefix = header[262] == 0 and header[345] != 0  # GNU tar keeps other things there
    return header[345:500].partition(b"\0")[0] + b"/" + name if has_prefix else name
