"""What each view answers, read from the comments in sql/."""

from typing import NamedTuple

from pipeline.lake.views import blank_database
from pipeline.schema import Column


class View(NamedTuple):
    name: str
    comment: str
    columns: tuple[Column, ...]  # Empty for a table macro: its comment describes them.

    @property
    def question(self) -> str:
        return " ".join(self.comment.partition("?")[0].split()) + "?"


def views() -> list[View]:
    """The public views by name, and then the table macros."""
    with blank_database() as connection:
        found = connection.sql("""
            SELECT view_name, views.comment, list([column_name, data_type, columns.comment] ORDER BY column_index), 1
            FROM duckdb_views() AS views
            JOIN duckdb_columns() AS columns ON table_name = view_name
            WHERE NOT views.internal
            GROUP BY ALL
            UNION ALL
            SELECT function_name, comment, [], 2
            FROM duckdb_functions()
            WHERE NOT internal AND NOT starts_with(function_name, '_')
            ORDER BY 4, 1
        """).fetchall()
    return [View(name, comment, tuple(Column(*column) for column in columns)) for name, comment, columns, _ in found]
