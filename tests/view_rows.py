"""A few rows in, a few rows out: the real views over tables in memory or in a lake."""

import subprocess
import sys
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import duckdb
import polars as pl

from pipeline.lake.manifest import MANIFEST, read_manifest
from pipeline.lake.views import blank_database
from pipeline.lake.writer import open_writer
from pipeline.query.rows import OpenLake
from pipeline.report.morning import Morning
from pipeline.schema import TABLES, polars_schema

PIPLAKE = Path(sys.executable).with_name("piplake")
_SQL = Path(__file__).parents[1] / "sql"
VIEWS = sorted(path.stem for path in [*_SQL.glob("*.sql"), *_SQL.glob("cures/*.sql")])
CALLS = [name + "(['python'])" * (name == "failure_rates") for name in VIEWS]
FIRST_DAY = datetime(2025, 3, 1, 12)
CATEGORIES = dict.fromkeys(["disk_full", "network_error", "out_of_memory"], "infrastructure")


def built(release="demo==1.0", python="3.11", day=0, **columns):
    """A row of builds. Rows of the same day happen in the order in which they are listed."""
    package, _, version = release.partition("==")
    started_at = None if day is None else FIRST_DAY + timedelta(days=day)
    return {
        "archive": "default",
        "run": 1,
        "path": "/logs/pip.log",
        "package": package or None,
        "version": version or None,
        "python": python,
        "started_at": started_at,
        "date": started_at and started_at.date(),
        "outcome": "success",
        "from_source": True,
        **columns,
    }


def failed(release="demo==1.0", error_class="compile_error", python="3.11", day=0, **columns):
    cause = {"error_class": error_class, "error_category": CATEGORIES.get(error_class, "other")}
    return built(release, python, day, outcome="failure", **cause, **columns)


def cut_off(release="demo==1.0", python="3.11", day=0, **columns):
    return built(release, python, day, outcome="incomplete", **columns)


def batch(builds, failures, error_class="removed_api", signature=None, name="p", **columns):
    """So many builds, each of its own package, of which the first ones fail."""
    return [
        failed(f"{name}{number}==1", error_class, signature=signature, **columns)
        if number < failures
        else built(f"{name}{number}==1", **columns)
        for number in range(builds)
    ]


def numbered(builds):
    """The rows with ids from 1, and the requirements that they list under `uses`."""
    rows = [{"log_id": number, "build_id": number, **row} for number, row in enumerate(builds, 1)]
    requirements = [
        {"log_id": row["log_id"], "run": row["run"], "name": name, "version": version}
        for row in rows
        for name, version in row.pop("uses", {}).items()
    ]
    return {"builds": rows, "requirements": requirements}


def frame(table, rows):
    assert {name for row in rows for name in row} <= set(polars_schema(table))
    return pl.DataFrame(rows, schema=polars_schema(table))


def database(builds, **tables) -> duckdb.DuckDBPyConnection:
    connection = _shared()
    tables = numbered(builds) | tables
    for table in TABLES:
        connection.execute(f"DELETE FROM {table}")
        if tables.get(table):
            connection.from_arrow(frame(table, tables[table]).to_arrow()).insert_into(table)
    return connection


def ask(query, builds, **tables):
    return database(builds, **tables).sql(query).fetchall()


_shared = cache(blank_database)


def write_lake(lake, builds=(), **tables):
    """A real lake on disk that holds these rows."""
    with open_writer(lake, "ingest") as writer:
        for table, rows in (numbered(builds) | tables).items():
            if rows:
                writer.append(table, frame(table, rows).with_columns(month=pl.lit("2025-03")))
        writer.commit()
    return lake


def mark_as_format(lake, number):
    """Its rows are then taken to be as unmasked as that format's were."""
    manifest = read_manifest(lake / "current")
    manifest.format = number
    (lake / "current" / MANIFEST).write_bytes(manifest.to_json())


def piplake(*arguments, **options):
    return subprocess.run([PIPLAKE, *arguments], capture_output=True, text=True, **options)


def morning_of(connection, *scope, **options):
    return Morning(OpenLake(connection, None), *scope, **options)
