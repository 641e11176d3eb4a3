"""What a snapshot holds, as its manifest.json says."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import PiplakeError
from pipeline.lake import old_formats
from pipeline.lake.damage import DamagedLakeError, checksum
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
    """How far a bundle of this size and time was read under this size limit."""

    size: int
    mtime_ns: int
    limit: int
    members: int = 0
    finished: bool = False
    reader: str | None = None


@dataclass
class Manifest:
    format: int = FORMAT_VERSION
    snapshot: int = 0
    ingest_id: int = 0
    user_rules: str | None = None
    tables: dict[str, list[DataFile]] = field(default_factory=lambda: {table: [] for table in TABLES})
    bundles: dict[str, dict[str, BundleProgress]] = field(default_factory=dict)  # by archive and path
    path_patterns: dict[str, str] = field(default_factory=dict)  # by archive
    dated_by_file: list[str] = field(default_factory=list)  # the archives that were given --date-from-file

    def rows(self, table: str) -> int:
        return sum(file.rows for file in self.tables[table])

    def unlisted_files(self, snapshot: Path) -> list[Path]:
        """Parquet files in the tables' folders that do not belong there."""
        listed = {file.under(snapshot, table) for table, files in self.tables.items() for file in files}
        return sorted({path for table in self.tables for path in (snapshot / table).rglob("*.parquet")} - listed)

    def to_json(self) -> bytes:
        fields = asdict(self)
        stored = {_FORMAT_KEY: fields.pop("format"), **fields}
        return json.dumps(stored | {"checksum": _checksum(stored)}).encode()


def _checksum(stored: dict[str, object]) -> str:
    return checksum(json.dumps(stored).encode())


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
        if old_formats.has_checksum(stored[_FORMAT_KEY], stored) and stored.pop("checksum") != _checksum(stored):
            raise DamagedLakeError(f"{path} is not as it was written")
        stored = old_formats.completed_manifest(stored[_FORMAT_KEY], stored)
        return Manifest(
            format=stored[_FORMAT_KEY],
            snapshot=stored["snapshot"],
            ingest_id=stored["ingest_id"],
            user_rules=stored["user_rules"],
            tables={table: [DataFile(*file) for file in stored["tables"][table]] for table in TABLES},
            bundles={
                archive: {bundle: BundleProgress(*progress) for bundle, progress in bundles.items()}
                for archive, bundles in stored["bundles"].items()
            },
            path_patterns=stored["path_patterns"],
            dated_by_file=stored["dated_by_file"],
        )
    except (FileNotFoundError, NotADirectoryError):
        raise DamagedLakeError(f"{path} is missing") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedLakeError(f"{path} is damaged ({type(error).__name__}: {error})") from None
