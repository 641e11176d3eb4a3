"""A lake opened for a few small questions, whose answers are rows as JSON has them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb

from pipeline.errors import UsageError
from pipeline.lake.connection import querying
from pipeline.lake.layout import StrPath
from pipeline.lake.reader import open_snapshot
from pipeline.lake.views import literal, statements
from pipeline.query.masking import MASKED_SINCE_FORMAT, masked_values
from pipeline.query.results import query_errors

Row = dict[str, Any]


class OpenLake(NamedTuple):
    connection: duckdb.DuckDBPyConnection
    user_rules: str | None
    is_masked: bool = True

    def rows(self, query: str) -> list[Row]:
        # As JSON, so that values are spelled as `piplake sql --format json` spells them.
        found = self.connection.execute(f"SELECT to_json(found) FROM ({query}) AS found").fetchall()
        rows = [json.loads(row) for (row,) in found]
        return rows if self.is_masked else list(map(masked_values, rows))

    def add_views(self) -> None:
        """It opens with the tables alone, which is quicker."""
        self.connection.execute("\n".join(statements()))

    def builds_where(self, condition: str, name: str) -> duckdb.DuckDBPyRelation:
        """The builds that meet a user's condition, which messages call `name`."""
        example = """Give a condition on the columns of builds, such as "date = '2026-03-14' AND python = '3.13'"."""
        if "(" in condition:  # as any subquery or macro has
            self.add_views()
        try:
            builds = self.connection.sql("FROM builds").set_alias("builds")
            expression = duckdb.SQLExpression(condition.encode(errors="replace").decode())
            # DuckDB would take 3.13 or 2026-03-14 for a number, and any number but 0 for true.
            if [kind.id for kind in builds.select(expression).types] != ["boolean"]:
                raise UsageError(f"{name} is neither true nor false: {condition}\n{example}")
            return builds.filter(expression)
        except duckdb.Error as error:
            raise UsageError(f"{name} is wrong: {str(error).partition(chr(10) * 2)[0]}\n{example}") from None


@contextmanager
def open_lake(lake: StrPath | None) -> Iterator[OpenLake]:
    snapshot = open_snapshot(lake)
    with querying(snapshot, views=False) as connection, query_errors():
        connection.execute("SET python_enable_replacements = false; SET enable_progress_bar = false")
        yield OpenLake(connection, snapshot.manifest.user_rules, snapshot.manifest.format >= MASKED_SINCE_FORMAT)


def matching(row: Row, *columns: str) -> str:
    """SQL for the rows that have these values of `row`. Bound parameters would make DuckDB import pandas."""
    return " AND ".join(
        f"{name} = {row[name] if isinstance(row[name], int) else literal(row[name])}" for name in columns
    )
