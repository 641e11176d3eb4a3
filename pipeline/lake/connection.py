"""Opens a lake for SQL."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakSet

import duckdb

from pipeline.errors import PiplakeError
from pipeline.lake.layout import StrPath
from pipeline.lake.reader import Snapshot, open_snapshot
from pipeline.lake.views import statements, table_views
from pipeline.schema import TABLES

_NOT_FROM_DAMAGE = (duckdb.ParserException, duckdb.CatalogException, duckdb.BinderException, BrokenPipeError)

# So that a signal can end their queries.
OPEN_CONNECTIONS: WeakSet[duckdb.DuckDBPyConnection] = WeakSet()


def connect(lake: StrPath | None = None) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB connection with every table and view of the lake as it is now.

    Its answers stay the same until it is closed, whatever is ingested meanwhile. `lake` defaults to
    $PIPLAKE_LAKE, then data/lake.
    """
    snapshot = open_snapshot(lake)
    connection = _connect_to(snapshot, views=True)
    # In a schema of its own, so that SHOW TABLES leaves it out.
    connection.execute("CREATE SCHEMA _held; USE _held")
    connection.from_arrow(_SnapshotTable(snapshot)).create_view("_snapshot")
    return connection.execute("USE main")


@contextmanager
def querying(lake: Snapshot | StrPath | None, views: bool = True) -> Iterator[duckdb.DuckDBPyConnection]:
    """As connect, for a command: if a damaged file makes the block fail, the error names that file.

    Without `views` it has only the tables, and opens sooner.
    """
    snapshot = lake if isinstance(lake, Snapshot) else open_snapshot(lake)
    with _connect_to(snapshot, views) as connection, _checking_on_failure(snapshot):
        yield connection


def connect_to_files(files: dict[str, list[Path]], lake_format: int, views: bool) -> duckdb.DuckDBPyConnection:
    patterns = {table: [glob.escape(str(path)) for path in paths] for table, paths in files.items()}
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    OPEN_CONNECTIONS.add(connection)
    return connection.execute("\n".join(table_views(patterns, lake_format) + (statements() if views else [])))


def _connect_to(snapshot: Snapshot, views: bool) -> duckdb.DuckDBPyConnection:
    try:
        return connect_to_files({table: snapshot.files(table) for table in TABLES}, snapshot.manifest.format, views)
    except (duckdb.Error, UnicodeDecodeError):  # DuckDB's message may quote the damaged bytes
        snapshot.check(thoroughly=True)
        raise


@contextmanager
def _checking_on_failure(snapshot: Snapshot) -> Iterator[None]:
    """A damaged file can fail a query with any error at all. To check reads the whole lake, so a typo is spared it."""
    try:
        yield
    except Exception as error:
        cause = error.__context__ if isinstance(error, PiplakeError) else error
        if cause is not None and not isinstance(cause, _NOT_FROM_DAMAGE):
            snapshot.check(thoroughly=True)
        raise


class _SnapshotTable:
    """DuckDB keeps a view's source until the last cursor closes, which is how long the snapshot must be held."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # From DuckDB, since importing PyArrow and with it pandas takes longer than most queries.
        self._source = duckdb.connect(config={"threads": 1})
        number = f"SELECT {int(self._snapshot.manifest.snapshot)}::BIGINT AS snapshot"
        return self._source.sql(number).__arrow_c_stream__(requested_schema)
