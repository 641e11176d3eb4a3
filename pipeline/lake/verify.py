"""piplake verify: are the files as they were written, and do the tables agree with each other?"""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from pipeline.lake import layout
from pipeline.lake.connection import querying
from pipeline.lake.damage import DamagedLakeError, damage
from pipeline.lake.duckdb_file import duckdb_file_damage
from pipeline.lake.reader import Snapshot, open_snapshot

_INGESTED = "(FROM logs WHERE status = 'ingested')"


def _repeated(table: str, key: str) -> str:
    return f"SELECT {key} FROM {table} GROUP BY ALL HAVING count(*) > 1"


def _orphans(table: str, parent: str, key: str) -> str:
    return f"FROM (SELECT DISTINCT {key} FROM {table}) ANTI JOIN {parent} USING ({key})"


# What must not be, and the query that finds it. These give a log_id, so that repair can drop the log.
FAULTS_OF_LOGS = {
    "logs that more than one file stands for": _repeated(_INGESTED, "log_id"),
    "repeated keys in builds": _repeated("builds", "log_id, run"),
    "repeated keys in requirements": _repeated("requirements", "log_id, run, name"),
    "builds with no log at their path and in their month": _orphans("builds", _INGESTED, "log_id, path, month"),
    "logs with no build": _orphans(
        "(FROM logs WHERE status = 'ingested' AND build_count IS DISTINCT FROM 0)", "builds", "log_id"
    ),
    "copies of no log": _orphans("(FROM logs WHERE status = 'duplicate')", _INGESTED, "log_id"),
    "events with no build in their month": _orphans("events", "builds", "log_id, run, month"),
    "requirements with no build in their month": _orphans("requirements", "builds", "log_id, run, month"),
    "builds whose class does not fit their outcome": """
        SELECT log_id, run FROM builds WHERE (outcome = 'failure') IS DISTINCT FROM (error_class IS NOT NULL)""",
}
UNKNOWN_INGESTS = _orphans("logs", "ingests", "ingest_id")
_FAULTS = FAULTS_OF_LOGS | {
    "paths with more than one present file": _repeated("(FROM logs WHERE mtime_ns IS NOT NULL)", "archive, path"),
    "repeated keys in farm_builds": _repeated("farm_builds", "archive, build_id, path"),
    "repeated keys in ingests": _repeated("ingests", "ingest_id"),
    "logs from an unknown ingest": UNKNOWN_INGESTS,
}


def verify(lake: Path) -> list[str]:
    """The problems found in the current snapshot and in piplake.duckdb."""
    lake = layout.lake_path(lake)
    try:
        snapshot = open_snapshot(lake, check=False)
    except DamagedLakeError as error:
        problems = [error.problem]
    else:
        problems = list(_damaged_files(snapshot)) or list(_disagreements(snapshot))
    return [*problems, *filter(None, [duckdb_file_damage(lake)])]


def _damaged_files(snapshot: Snapshot) -> Iterator[str]:
    for table, files in snapshot.manifest.tables.items():
        yield from filter(None, (damage(file.under(snapshot.folder, table), file.checksum) for file in files))
    for path in snapshot.manifest.unlisted_files(snapshot.folder):
        yield f"{path} is not in the manifest, but a plain scan reads it"


def _disagreements(snapshot: Snapshot) -> Iterator[str]:
    with querying(snapshot, views=False) as connection:
        for fault, query in _FAULTS.items():
            try:
                summary = f"SELECT count(*), min(found)::VARCHAR FROM ({query}) found"
                [(count, example)] = connection.sql(summary).fetchall()
            except duckdb.Error as error:
                yield f"cannot look for {fault}: {str(error).splitlines()[0]}"
                continue
            if count:
                yield f"{count:,} {fault}, such as {example}"
