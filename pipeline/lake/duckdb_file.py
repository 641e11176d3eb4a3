"""piplake.duckdb: the views, for the stock DuckDB CLI and SQL clients."""

import glob
import os
from datetime import UTC, datetime
from pathlib import Path

import xxhash

from pipeline.lake.layout import DUCKDB_FILE, STAGING
from pipeline.lake.views import literal, statements, table_views
from pipeline.schema import FORMAT_VERSION, TABLES
from pipeline.terminal import warn_on_stderr

# Says what the file was last given, so that most runs need not open it.
_STAMP = f"{DUCKDB_FILE}.stamp"
# DuckDB's words when another process, or this one, has the file open.
_IN_USE = ("Could not set lock", "file handle conflict")
# Formats 1 and 2 had these helpers as views, which a client's list of tables would go on showing.
_OLD_HELPERS = "_apt_packages _attempts _blamed _failing_releases _open_failures _versions _wheels _with_builders"


def refresh_duckdb_file(lake: Path, lake_format: int = FORMAT_VERSION, force: bool = False) -> None:
    """In place, since the file may hold a user's own tables."""
    database, stamp = lake / DUCKDB_FILE, lake / _STAMP
    patterns = {table: [f"{glob.escape(str(lake / table))}/*/*.parquet"] for table in TABLES}
    script = "\n".join(table_views(patterns, lake_format, _guard(database)) + statements())
    wanted = xxhash.xxh3_64_hexdigest(script.encode()).encode()
    if not force and database.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return

    import duckdb

    target = database if database.exists() else lake / STAGING / DUCKDB_FILE
    try:
        with duckdb.connect(config={"threads": 1}) as connection:
            options = "" if target.exists() else "(STORAGE_VERSION 'v1.0.0')"
            connection.execute(f"ATTACH {literal(str(target))} AS lake {options}; USE lake")
            views = {name for (name,) in connection.execute("SELECT view_name FROM duckdb_views()").fetchall()}
            drops = "".join(f"DROP VIEW {name};" for name in _OLD_HELPERS.split() if name in views)
            connection.execute(f"BEGIN; {drops} {script}; COMMIT; CHECKPOINT")
    except duckdb.Error as error:
        cure = "The next run tries again."
        if isinstance(error, duckdb.CatalogException):
            cure = "If a table of yours has the name of a view, rename it."
        elif duckdb_file_damage(lake):
            cure = "piplake verify --repair makes a new file."
        warn_on_stderr(f"the views in {database} were not refreshed: {str(error).splitlines()[0]}\n{cure}")
        return
    target.rename(database)
    stamp.write_bytes(wanted)


def duckdb_file_damage(lake: Path) -> str | None:
    """Why DuckDB cannot use the file. One that is missing is made by the next run, and one in use is not judged."""
    import duckdb

    database = lake / DUCKDB_FILE
    if not os.access(database, os.R_OK):
        return None
    try:
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.execute(f"ATTACH {literal(str(database))} AS lake (TYPE duckdb, READ_ONLY)")
            connection.execute("FROM duckdb_views()").fetchall()
    except duckdb.Error as error:
        if not any(words in str(error) for words in _IN_USE):
            return f"{database} cannot be opened: {str(error).splitlines()[0]}"
    return None


def set_duckdb_file_aside(lake: Path) -> Path:
    kept = lake / f"{DUCKDB_FILE}.broken-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
    if (log := lake / f"{DUCKDB_FILE}.wal").exists():
        log.rename(f"{kept}.wal")
    return (lake / DUCKDB_FILE).rename(kept)


def _guard(database: Path) -> str:
    """The views name files by absolute path, so a copy's would answer from the original."""
    home = literal(str(database))
    # Older clients report the path as it was typed.
    is_home = f"path = {home} OR ends_with({home}, '/' || regexp_replace(path, '^(\\.\\.?/)+', ''))"
    advice = literal(
        f"These views are for {database}. If this is a copy, use piplake sql, or run piplake ingest on it once."
    )
    return f"WHERE (SELECT CASE WHEN bool_or({is_home}) THEN true ELSE error({advice}) END FROM duckdb_databases())"
