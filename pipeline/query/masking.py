"""Lakes before format 3 hold log text as it was. A command that only reads one masks what it takes from it."""

from typing import TYPE_CHECKING, Any

from pipeline.schema import TABLES, Column
from pipeline.secrets import masked, masked_text

if TYPE_CHECKING:
    import duckdb

MASKED_SINCE_FORMAT = 3
# These lead to files and rows, and come from the user and not from a log.
_KEPT = frozenset({"path", "bundle", "archive", "signature"})


def masked_values(value: Any) -> Any:
    """Rows, lists and structs, with every text in them masked."""
    if isinstance(value, dict):
        return {name: _masked_field(name, inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [masked_values(inner) for inner in value]
    return masked_text(value) if isinstance(value, str) else value


def _masked_field(name: str, value: Any) -> Any:
    if name == "labels" and value:
        # A label's name may be all that tells of a secret.
        return {key: masked_text(f"{key}={text}").partition("=")[2] for key, text in value.items()}
    return value if name in _KEPT else masked_values(value)


def masked_columns(connection: "duckdb.DuckDBPyConnection") -> dict[str, str]:
    """For each table, what to select on this connection to get its rows masked."""
    import polars as pl
    from duckdb.func import PythonUDFType

    def mask(texts: Any) -> Any:
        return pl.select(masked(pl.lit(pl.Series(texts)))).to_series().to_arrow()

    connection.create_function("_masked", mask, ["VARCHAR"], "VARCHAR", type=PythonUDFType.ARROW)
    return {name: ", ".join(map(_masked_column, table.columns)) for name, table in TABLES.items()}


def _masked_column(column: Column) -> str:
    if column.name == "labels":
        value = "substr(_masked(label.key || '=' || label.value), length(label.key) + 2)"
        return f"map(map_keys(labels), [{value} FOR label IN map_entries(labels)]) AS labels"
    is_text = column.sql_type == "VARCHAR" and column.name not in _KEPT
    return f'_masked("{column.name}") AS "{column.name}"' if is_text else f'"{column.name}"'
