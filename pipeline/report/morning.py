"""A lake as it stood at the end of one day."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from pipeline.errors import UsageError
from pipeline.lake.layout import StrPath
from pipeline.lake.views import literal, script
from pipeline.query.masking import masked_values
from pipeline.query.rows import OpenLake, open_lake

Row = dict[str, Any]
_ARCHIVES = "SELECT archive FROM memory.main.builds UNION SELECT archive FROM logs WHERE log_id IS NOT NULL ORDER BY 1"


class Morning:
    """Without a day, the latest that has builds. `thresholds` replace those of sql/helpers/0_thresholds.sql."""

    def __init__(
        self,
        lake: OpenLake,
        archive: str | None = None,
        day: date | None = None,
        thresholds: Mapping[str, float] | None = None,
    ) -> None:
        self.archive = archive
        self.lake, self._thresholds = lake, thresholds or {}
        # What is temporary belongs to the cursor, so the caller's connection still sees the whole lake.
        self._cursor = lake.connection.cursor()
        self._cursor.execute("SET enable_progress_bar = false")
        if archive is not None and archive not in self.archives:
            raise UsageError(
                f"the lake has no builds of the archive {archive}\nIts archives: {', '.join(self.archives) or 'none'}."
            )
        self._define(archive="NULL::VARCHAR" if archive is None else literal(archive), last_day=sql_date(day))
        self._define(**{name: repr(value) for name, value in self._thresholds.items()})
        self._cursor.execute(script("morning/scope"))
        self.day: date | None = day or self.ask("SELECT max(_trusted(date)) AS day FROM builds")[0]["day"]
        self._define(day=sql_date(self.day))
        self._cursor.execute(script("morning/failures"))

    @cached_property
    def archives(self) -> list[str]:
        """All that the lake has."""
        return [row["archive"] for row in self.ask(_ARCHIVES)]

    @cached_property
    def day_before(self) -> "Morning":
        assert self.day is not None
        return Morning(self.lake, self.archive, self.day - timedelta(days=1), self._thresholds)

    @cached_property
    def undated(self) -> int:
        """How many builds of the last week are judged on their file's day."""
        return int(self.ask("SELECT count(*) AS n FROM builds WHERE dated_by_file AND date > _day() - 7")[0]["n"])

    @cached_property
    def signs(self) -> list[Row]:
        """The rows of sql/morning/signs.sql, whose table the file of each kind of alert reads."""
        self._cursor.execute(script("morning/signs"))
        return self.ask("FROM _signs")

    def ask(self, query: str) -> list[Row]:
        rows = self._cursor.sql(query).to_dicts()
        return rows if self.lake.is_masked else list(map(masked_values, rows))

    def answer(self, name: str) -> list[Row]:
        """The rows of sql/morning/NAME.sql."""
        return self.ask(script(f"morning/{name}"))

    def _define(self, **constants: str) -> None:
        for name, value in constants.items():
            self._cursor.execute(f"CREATE TEMP MACRO _{name}() AS {value}")


@contextmanager
def open_morning(
    lake: StrPath, archive: str | None, day: date | None, thresholds: Mapping[str, float] | None = None
) -> Iterator[Morning]:
    with open_lake(lake) as opened:
        opened.add_views()
        yield Morning(opened, archive, day, thresholds)


def sql_date(day: date | None) -> str:
    return f"DATE '{day}'" if day else "NULL::DATE"
