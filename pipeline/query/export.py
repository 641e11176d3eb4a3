"""One DuckDB file that holds a lake's tables and views, and needs neither the lake nor piplake."""

from pathlib import Path

import duckdb

from pipeline.errors import PiplakeError, UsageError
from pipeline.lake.layout import is_lake
from pipeline.lake.views import literal, statements
from pipeline.query.masking import masked_columns
from pipeline.query.results import replacing
from pipeline.query.rows import open_lake
from pipeline.schema import TABLES

_OTHER_FORMATS = (".csv", ".tsv", ".json", ".parquet", ".xlsx", ".html")
# Every table and view, as one value. An export keeps its own, so that a later one can tell what an analyst has added.
_CONTENTS = """
    SELECT string_agg(table_schema || '.' || table_name, ' ' ORDER BY table_schema, table_name)
    FROM information_schema.tables
    WHERE table_catalog = 'export'
"""


def export(lake: Path, target: Path) -> dict[str, int]:
    """Gives the rows of each table."""
    _require_replaceable(target)
    with open_lake(lake) as opened, replacing(target) as draft:
        connection = opened.connection
        # The oldest storage format, so that any client of an analyst's opens it.
        connection.execute(f"ATTACH {literal(str(draft))} AS export (TYPE duckdb, STORAGE_VERSION 'v1.0.0')")
        connection.execute(f"SET temp_directory = {literal(f'{draft}.tmp')}; USE export")
        columns = {} if opened.is_masked else masked_columns(connection)
        rows = {name: _copy(connection, name, columns.get(name, "*")) for name in TABLES}
        connection.execute("\n".join(statements()))
        connection.execute(f"CREATE MACRO _exported() AS {literal(_one(connection, _CONTENTS))}")
        connection.execute("USE memory; DETACH export")
        # DuckDB would replay what a client left unfinished in the old file on the new one.
        Path(f"{target.resolve()}.wal").unlink(missing_ok=True)
    return rows


def _copy(connection: duckdb.DuckDBPyConnection, name: str, columns: str) -> int:
    table = TABLES[name]
    rows = _one(connection, f"CREATE TABLE {name} AS SELECT {columns} FROM memory.main.{name}")
    comments = [f'COMMENT ON COLUMN {name}."{column.name}" IS {literal(column.comment)}' for column in table.columns]
    connection.execute(";".join([f"COMMENT ON TABLE {name} IS {literal(table.comment)}", *comments]))
    return int(rows)


def _require_replaceable(target: Path) -> None:
    cure = "Nothing was written. Give another name, such as builds.duckdb."
    if target.suffix.lower() in _OTHER_FORMATS:
        raise UsageError(
            f"export writes a DuckDB file, not {target.suffix}\n{cure}\n"
            "For one table as CSV, JSON or Parquet: piplake sql 'FROM builds' --out builds.csv"
        )
    if target.name == "-" or (target.exists() and not target.is_file()):
        raise UsageError(f"export needs a file to write to, and {target} is none\n{cure}")
    if lake := next(filter(is_lake, target.resolve().parents), None):
        raise UsageError(f"{target} is inside the lake {lake}\nNothing was written. Give a place outside it.")
    if not target.exists() or not target.stat().st_size:
        return
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        try:
            connection.execute(f"ATTACH {literal(str(target.resolve()))} AS export (TYPE duckdb, READ_ONLY)")
            is_as_written = _one(connection, "SELECT export.main._exported()") == _one(connection, _CONTENTS)
        except duckdb.Error as error:
            problem = "is open in another program" if "lock" in str(error).split() else "exists, and is no export"
            raise PiplakeError(f"{target} {problem}\n{cure}") from None
    if not is_as_written:
        raise PiplakeError(f"somebody has added or dropped tables or views in {target}\n{cure}")


def _one(connection: duckdb.DuckDBPyConnection, query: str) -> str:
    return str(connection.execute(query).fetchall()[0][0])
