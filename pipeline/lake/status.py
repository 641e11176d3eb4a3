"""piplake status: the state of a lake, for a person or a monitor."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from pipeline.lake import layout
from pipeline.lake.connection import querying
from pipeline.lake.reader import open_snapshot
from pipeline.lake.views import script

# A run whose row was lost to damage has only its id.
_RECENT_INGESTS = "SELECT * EXCLUDE (month) FROM ingests WHERE started_at IS NOT NULL ORDER BY ingest_id DESC LIMIT 5"
_SET_ASIDE = """
    SELECT status, reason, count(*) AS files, min(path) AS example
    FROM logs WHERE log_id IS NULL
    GROUP BY ALL ORDER BY files DESC, status, reason LIMIT 20
"""
# A wrong clock must not pass for a fresh build. A right one is at most 14 hours ahead of UTC when its log is read.
_TIMES = """
    WITH dated AS (
        SELECT coalesce(builds.started_at, date, written_at) AS moment, date IS NULL AS undated,
               moment > least(finished_at, $now) + INTERVAL 14 HOUR AS in_future
        FROM builds LEFT JOIN ingests USING (ingest_id) LEFT JOIN _file_times() USING (log_id)
    )
    SELECT max(moment) FILTER (NOT in_future AND year(moment) > 0), count(*) FILTER (in_future),
           count(*) FILTER (undated),
           (SELECT arg_max(finished_at, ingest_id) FROM ingests
            WHERE command = 'ingest' AND finished_at <= $now + INTERVAL 1 HOUR)
    FROM dated
"""


@dataclass
class Status:
    lake: str
    snapshot: int
    snapshots: list[int]
    size_bytes: int
    rows: dict[str, int]
    newest_build: datetime | None
    last_ingest: datetime | None
    recent_ingests: list[dict[str, Any]]
    set_aside: list[dict[str, Any]]
    format: int
    future_builds: int
    undated_builds: int  # newest_build takes their files' times


def status(lake: Path) -> Status:
    lake = layout.lake_path(lake)
    snapshot = open_snapshot(lake)
    with querying(snapshot, views=False) as connection:
        now = f"TIMESTAMP '{datetime.now(UTC):%Y-%m-%d %H:%M:%S}'"
        connection.execute(script("helpers/6_file_times"))
        [(newest_build, future_builds, undated_builds, last_ingest)] = connection.sql(
            _TIMES.replace("$now", now)
        ).fetchall()
        return Status(
            lake=str(lake),
            snapshot=snapshot.manifest.snapshot,
            snapshots=[int(path.name) for path in layout.snapshots(lake)],
            size_bytes=_size(lake),
            rows={table: snapshot.manifest.rows(table) for table in snapshot.manifest.tables},
            newest_build=newest_build,
            last_ingest=last_ingest,
            recent_ingests=_records(connection.sql(_RECENT_INGESTS)),
            set_aside=_records(connection.sql(_SET_ASIDE)),
            format=snapshot.manifest.format,
            future_builds=future_builds,
            undated_builds=undated_builds,
        )


def hours_since(moment: datetime) -> float:
    return (datetime.now(UTC) - moment.replace(tzinfo=UTC)).total_seconds() / 3600


def _records(result: duckdb.DuckDBPyRelation) -> list[dict[str, Any]]:
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


def _size(lake: Path) -> int:
    """Snapshots share most of their files, which count once."""
    sizes = {}
    for folder, _, names in os.walk(lake):
        for name in names:
            with suppress(FileNotFoundError):  # a run is cleaning up
                found = os.lstat(os.path.join(folder, name))
                sizes[found.st_ino] = found.st_size
    return sum(sizes.values())
