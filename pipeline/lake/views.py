"""The SQL that defines the views. It needs only the tables of schema.py, under their plain names."""

from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from string import Template
from typing import TYPE_CHECKING

from pipeline.lake import advice_sql
from pipeline.lake.literals import literal as literal
from pipeline.schema import TABLES

if TYPE_CHECKING:
    import duckdb


@cache
def statements() -> list[str]:
    """Scripts in dependency order: helpers, the views on those, and then the same again for what builds on views."""
    folder = resources.files("pipeline") / "sql"
    expressions = advice_sql.expressions()
    on_views = [*_scripts(folder / "cures/helpers"), *_scripts(folder / "cures")]
    return [
        *advice_sql.macros(),
        *_scripts(folder / "helpers"),
        *_scripts(folder),
        *(Template(text).safe_substitute(expressions) for text in on_views),
    ]


def blank_database() -> "duckdb.DuckDBPyConnection":
    """The views over empty tables in memory, for what needs no lake."""
    import duckdb

    connection = duckdb.connect()
    for name, table in TABLES.items():
        columns = ", ".join(f'"{column.name}" {column.sql_type}' for column in table.columns)
        connection.execute(f"CREATE TABLE {name} ({columns})")
    return connection.execute("\n".join(statements()))


def script(name: str) -> str:
    """The text of sql/NAME.sql."""
    return (resources.files("pipeline") / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def _scripts(folder: Traversable) -> list[str]:
    files = sorted(folder.iterdir(), key=lambda file: file.name)
    return [file.read_text(encoding="utf-8") for file in files if file.name.endswith(".sql")]


def table_views(patterns: dict[str, list[str]], lake_format: int, guard: str = "") -> list[str]:
    """`patterns` are each table's files, as globs; `guard` is a clause that ends each table's query."""
    return [_table_view(name, patterns[name], lake_format, guard) for name in TABLES]


def _table_view(name: str, patterns: list[str], lake_format: int, guard: str = "") -> str:
    """With the columns of the newest format. Those that the lake's format lacks are NULL."""
    table = TABLES[name]
    stored = [column for column in table.columns if patterns and column.since <= lake_format]
    columns = ", ".join(f'"{c.name}"' if c in stored else f'NULL::{c.sql_type} AS "{c.name}"' for c in table.columns)
    # The files hold their month. Hive partitioning would let a parent folder, package=x, override a column.
    files = f"FROM read_parquet([{', '.join(map(literal, patterns))}], hive_partitioning = false) {guard}"
    return "\n".join(
        [
            f"CREATE OR REPLACE VIEW {name} AS SELECT {columns} {files if stored else 'WHERE false'};",
            f"COMMENT ON VIEW {name} IS {literal(table.comment)};",
            *(f'COMMENT ON COLUMN {name}."{c.name}" IS {literal(c.comment)};' for c in table.columns),
        ]
    )
