"""What piplake needs of a place that holds logs: a local file system, or S3."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple, Protocol

# A file up to this size is read in one piece; a larger one is streamed.
SMALL_FILE = 8 << 20
S3_PREFIX = "s3://"
DEFAULT_MAX_LOG_MIB = 256
# The lake's column ends in 2262. A later time counts as that year's, and one before 1678 as that year's.
MOST_NS = 2**63 - 1


class File(NamedTuple):
    path: str
    size: int | None
    mtime_ns: int | None
    problem: str | None = None  # why it will not be opened


# The fields of a File, in a third of the time: a listing makes millions.
FileFields = tuple[str, int | None, int | None, str | None]


class Folder(NamedTuple):
    path: str
    real: str  # with links resolved
    linked: bool = False


class Store(Protocol):
    lists_at_once: int  # folders

    def resolve(self, source: str) -> list[File | Folder]:
        """What a user named, under the path that the lake records. In S3 that can be both. Raises OSError."""

    def entries(self, folder: Folder) -> tuple[Sequence[FileFields], list[Folder]]:
        """Raises OSError."""

    def stat(self, path: str) -> File:
        """Raises OSError."""

    def open(self, path: str) -> BinaryIO:
        """Seekable. Raises OSError."""

    def read_small(self, files: list[File]) -> Iterator[bytes | OSError | None]:
        """The bytes of each file, or why there are none; None for one that is left to `open`, such as a large one."""


def storable(mtime_ns: int) -> int:
    return max(-MOST_NS, min(mtime_ns, MOST_NS))


def cause_of(error: OSError) -> str:
    return error.strerror or str(error)
