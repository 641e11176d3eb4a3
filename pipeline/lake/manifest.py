"""What a snapshot holds, as its manifest.json says."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import xxhash

from pipeline.errors import PiplakeError
from pipeline.schema import FORMAT_VERSION, TABLES

MANIFEST = "manifest.json"
_FORMAT_KEY = "piplake_format"


class DataFile(NamedTuple):
    month: str
    name: str
    rows: int
    checksum: str

    def under(self, snapshot: Path, table: str) -> Path:
        return snapshot / table / f"month={self.month}" / self.name


class BundleProgress(NamedTuple):
    """How far a tar bundle of this size and time was read under this size limit."""

    size: int
    mtime_ns: int
    limit: int
    members: int = 0
    finished: bool = False


@dataclass
class Manifest:
    snapshot: int = 0
    ingest_id: int = 0
    user_rules: str | None = None
    tables: dict[str, list[DataFile]] = field(default_factory=lambda: {table: [] for table in TABLES})
    bundles: dict[str, dict[str, BundleProgress]] = field(default_factory=dict)  # by archive and path

    def to_json(self) -> bytes:
        return json.dumps({_FORMAT_KEY: FORMAT_VERSION, **asdict(self)}).encode()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def is_snapshot(folder: Path) -> bool:
    """Other programs write a manifest.json too."""
    try:
        with (folder / MANIFEST).open("rb") as file:
            return _FORMAT_KEY.encode() in file.read(4096)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return False


def read_manifest(snapshot: Path) -> Manifest:
    path = snapshot / MANIFEST
    try:
        stored = json.loads(path.read_bytes())
        if stored[_FORMAT_KEY] > FORMAT_VERSION:
            raise PiplakeError(
                f"{snapshot} has lake format {stored[_FORMAT_KEY]}, and this piplake knows format {FORMAT_VERSION}\n"
                "Nothing was changed. Upgrade piplake."
            )
        return Manifest(
            snapshot=stored["snapshot"],
            ingest_id=stored["ingest_id"],
            user_rules=stored["user_rules"],
            tables={table: [DataFile(*file) for file in stored["tables"][table]] for table in TABLES},
            bundles={
                archive: {bundle: BundleProgress(*progress) for bundle, progress in bundles.items()}
                for archive, bundles in stored["bundles"].items()
            },
        )
    except (ValueError, KeyError, TypeError) as error:
        raise PiplakeError(
            f"{path} is damaged ({error!r})\nNothing was changed. Restore the lake from a backup."
        ) from None
