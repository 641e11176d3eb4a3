"""Harvests wait here until there are enough to be worth a file, and then become rows of the lake's tables."""

import time

import polars as pl

from pipeline.frames import conform
from pipeline.jobs.harvest import Harvest
from pipeline.lake.tables import Tables, among
from pipeline.reconcile import farm

DETAIL_TABLES = ("builds", "events", "requirements")
# Events in parcels take next to no memory, and do not count.
_MOST_FILES, _MOST_EVENTS, _MOST_SECONDS = 12_000, 1_000_000, 20


class Gathering:
    def __init__(self) -> None:
        self._harvests: list[Harvest] = []
        self._since = time.monotonic()

    def add(self, harvest: Harvest) -> None:
        self._harvests.append(harvest)

    @property
    def is_due(self) -> bool:
        return (
            sum(harvest.logs.height for harvest in self._harvests) >= _MOST_FILES
            or sum(harvest.events.height for harvest in self._harvests) >= _MOST_EVENTS
            or time.monotonic() - self._since >= _MOST_SECONDS
        )

    def take(self) -> Harvest | None:
        """The rows of all as one harvest."""
        harvests, self._harvests, self._since = self._harvests, [], time.monotonic()
        if not harvests:
            return None
        parts: dict[str, list[pl.DataFrame]] = {table: [] for table in DETAIL_TABLES}
        parcels, offset = [], 0
        for harvest in harvests:
            renumbered = pl.col("log") + offset
            for table, frames in parts.items():
                frames.append(getattr(harvest, table).with_columns(renumbered))
            parcels += [parcel._replace(logs=parcel.logs.with_columns(renumbered)) for parcel in harvest.parcels]
            offset += harvest.logs.height
        logs = pl.concat([harvest.logs for harvest in harvests], rechunk=True)
        details = {table: pl.concat(frames) for table, frames in parts.items()}
        return Harvest(logs, details["builds"], details["events"], details["requirements"], parcels, bundles=[])


def table_rows(lake: Tables, harvest: Harvest, fates: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The rows of the logs that `fates` names by `log`, with its other columns and the farm's facts, parcels aside."""
    rows = {}
    for table in DETAIL_TABLES:
        wanted = fates if table == "builds" else fates.select("log", "log_id", "month")
        rows[table] = getattr(harvest, table).join(wanted, on="log", maintain_order="left")
    return rows | {"builds": with_farm_rows(lake, farm.keeping_what_the_log_said(rows["builds"]))}


def with_farm_rows(lake: Tables, builds: pl.DataFrame) -> pl.DataFrame:
    if not lake.files("farm_builds"):
        return builds
    farm_rows = lake.scan("farm_builds").filter(among("build_id", builds["build_id"])).collect()
    return farm.merge(conform("builds", builds), farm_rows)
