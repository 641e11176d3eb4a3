"""What an ingest was asked to do."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.identity.labels import PathPattern
from pipeline.lake.layout import StrPath

# Files read so far, and files to read once that is known.
Progress = Callable[[int, int | None], None]


class Call(NamedTuple):
    sources: list[str]
    lake: Path
    archive: str
    rules: StrPath | None
    limit: int  # unpacked bytes a log
    pattern: PathPattern | None  # None for the one that the lake remembers
    labels: Mapping[str, str]
    restore: bool
    date_from_file: bool | None  # None for what the lake remembers
