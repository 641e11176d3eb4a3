"""The lake, or one archive of it, as the site reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from pipeline.errors import UsageError
from pipeline.lake.layout import StrPath
from pipeline.lake.views import literal, script
from pipeline.query.rows import OpenLake, Row, open_lake

_BATCH_ROWS = 2048
# DuckDB would take most of the machine. Past this it sorts on disk, but it needs some room for each build.
_LEAST_MEMORY, _MEMORY_FOR_A_BUILD = 700 << 20, 400


class Source:
    def __init__(self, lake: OpenLake, archive: str | None) -> None:
        self._connection, self.user_rules = lake.connection, lake.user_rules
        self.archives = [row["archive"] for row in self.rows("SELECT DISTINCT archive FROM builds ORDER BY 1")]
        if archive is None:
            return
        # One whose builds are all forgotten cannot be told from a slip, which must not empty a site.
        if archive not in self.archives:
            known = ", ".join(self.archives) or "none"
            raise UsageError(f"the lake has no builds of the archive {archive}\nIts archives: {known}.")
        self.archives = [archive]
        # A temporary view hides the table of the same name, also from the other views.
        for table in ("builds", "farm_builds"):
            self._connection.execute(
                f"CREATE TEMP VIEW {table} AS FROM memory.main.{table} WHERE archive = {literal(archive)}"
            )
        self._connection.execute(
            "CREATE TEMP VIEW requirements AS FROM memory.main.requirements SEMI JOIN builds USING (log_id, run)"
        )

    def prepare(self, has_log_links: bool) -> None:
        """Makes the tables that the queries of sql/site/ read."""
        self._connection.execute(f"CREATE TEMP MACRO _has_log_links() AS {has_log_links}; {script('site/shown')}")

    def count(self, query: str) -> int:
        return int(self._connection.execute(f"SELECT count(*) FROM ({query})").fetchall()[0][0])

    def rows(self, query: str) -> Iterator[Row]:
        """Streamed, so the next query must wait until these are read."""
        with self._connection.sql(query).to_arrow_reader(_BATCH_ROWS) as reader:
            for batch in reader:
                yield from batch.to_pylist()


@contextmanager
def open_source(lake: StrPath, archive: str | None) -> Iterator[Source]:
    with TemporaryDirectory(prefix="piplake-") as scratch, open_lake(lake) as opened:
        opened.add_views()
        source = Source(opened, archive)
        memory = max(_LEAST_MEMORY, _MEMORY_FOR_A_BUILD * source.count("FROM builds"))
        opened.connection.execute(f"SET temp_directory = {literal(scratch)}; SET memory_limit = '{memory} bytes'")
        yield source
