"""What is kept of a log's content, to know it again. Part of the lake's format: a change needs a migration."""

from typing import TYPE_CHECKING

import xxhash

if TYPE_CHECKING:
    import polars as pl

_HEAD_LENGTHS = (64, 512, 4096, 32768)
# The sizes that logs.head_hashes can have.
HEAD_HASH_SIZES = range(0, 4 * len(_HEAD_LENGTHS) + 1, 4)
_BUILD_ID = r"/([0-9]{4}/[0-9]{4}/[0-9]{4})(?:\.[^/]*)?$"


def content_hash(content: bytes | memoryview) -> int:
    return xxhash.xxh3_64_intdigest(content) >> 1


def head_hashes(content: bytes) -> bytes:
    """Those of a cut copy are the start of those of the whole."""
    view, size = memoryview(content), len(content)
    return b"".join([xxhash.xxh3_64_digest(view[:length])[:4] for length in _HEAD_LENGTHS if length <= size])


def log_id(archive: str, build_id: int | None, content: int | None) -> int:
    return content_hash(f"{archive}\0{build_id}\0{content}".encode())


def twin_log_id(taken: int, mark: str) -> int:
    """For a log with the bytes of the one that has the id `taken`. Its `mark` is its path, or its path's labels."""
    return content_hash(f"{taken}\0{mark}".encode())


def build_id(path: "pl.Expr") -> "pl.Expr":
    """0000/1601/1502.txt.gz is 16011502."""
    return path.str.extract(_BUILD_ID).str.replace_all("/", "", literal=True).str.to_integer()
