"""The tables of schema.py as Polars sees them."""

import polars as pl

from pipeline.schema import TABLES

_TYPES: dict[str, pl.DataType] = {
    "BIGINT": pl.Int64(),
    "BLOB": pl.Binary(),
    "BOOLEAN": pl.Boolean(),
    "DATE": pl.Date(),
    "DOUBLE": pl.Float64(),
    "INTEGER": pl.Int32(),
    "TIMESTAMP": pl.Datetime("us"),
    "VARCHAR": pl.String(),
}

SCHEMAS = {
    name: pl.Schema({column.name: _TYPES[column.sql_type] for column in table.columns})
    for name, table in TABLES.items()
}


def empty(table: str) -> pl.DataFrame:
    return pl.DataFrame(schema=SCHEMAS[table])


def conform(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Exactly the table's columns, in its order and types; those that `rows` lacks are NULL."""
    present = set(rows.columns)
    return rows.select(
        (pl.col(name) if name in present else pl.repeat(None, pl.len())).cast(dtype).alias(name)
        for name, dtype in SCHEMAS[table].items()
    )


def rows_between(rows: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """The rows from `first` up to but without `end` of each span, with its `key` and their position `at`."""
    wanted = (
        spans.filter(pl.col("first") < pl.col("end"))
        .select("key", at=pl.int_ranges("first", "end", dtype=pl.UInt32))
        .explode("at")
    )
    return wanted.hstack(rows[wanted["at"]])


def first_and_last(chosen: pl.Expr, count: int) -> pl.Expr:
    """Whether a row is among the first or the last `count` of the chosen."""
    rank = chosen.cum_sum()
    return chosen & ((rank <= count) | (rank + count > chosen.sum()))


def normalised(name: pl.Expr) -> pl.Expr:
    """A project name as PEP 503 spells it."""
    return name.str.to_lowercase().str.replace_all(r"[-_.]+", "-")


def is_in_sorted(values: pl.Series, ascending: pl.Series) -> pl.Series:
    """As is_in, which would hash all of a long `ascending` again for each call."""
    if ascending.is_empty():
        return pl.repeat(False, len(values), eager=True)
    return ascending.gather(ascending.search_sorted(values).clip(0, len(ascending) - 1)) == values
