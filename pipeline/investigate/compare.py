"""Two groups of builds side by side. compare.sql decides what became of each package."""

from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from pipeline.errors import PiplakeError
from pipeline.investigate import account
from pipeline.lake.views import script
from pipeline.query.results import text_table
from pipeline.query.rows import OpenLake, Row
from pipeline.terminal import counted

_HEADINGS = {"broke": "Broke", "fixed": "Fixed", "new_cause": "New cause", "still_failing": "Still failing"}
_CHANGES = str([*_HEADINGS, "transient"])
_MOST_CAUSES, _MOST_NAMES = 15, 3
# What is fixed is grouped by the cause that it had, and all else by the cause that it has.
_CAUSE = "if(change = 'fixed', before_{0}, after_{0})"
_GROUP = f"change, {_CAUSE.format('class')}, {_CAUSE.format('subject')}"


class Comparison(NamedTuple):
    lake: OpenLake
    packages: dict[str, int]  # by change, with still_building, only_before and only_after
    failing: dict[str, int]  # those of them that have a failure

    def changes(self) -> list[Row]:
        """The packages of both groups that fail in either: by change, and then by cause, the largest first."""
        return self.lake.rows(f"""
            FROM _changes WHERE change IN {_CHANGES}
            ORDER BY list_position({_CHANGES}, change), count(*) OVER (PARTITION BY {_GROUP}) DESC, {_GROUP}, package
        """)

    def causes(self, change: str) -> list[Row]:
        return self.lake.rows(f"""
            SELECT {_CAUSE.format("class")} AS error_class, {_CAUSE.format("subject")} AS subject,
                count(*) AS packages, min(package, {_MOST_NAMES}) AS names,
                arg_min(coalesce(build_id, log_id), package) AS sample,
                list(DISTINCT before_class ORDER BY before_class) AS classes_before
            FROM _changes WHERE change = '{change}'
            GROUP BY 1, 2 ORDER BY packages DESC, 1, 2
        """)


def compare(lake: OpenLake, before: str, after: str) -> Comparison:
    """`before` and `after` are SQL conditions on builds."""
    lake.builds_where(before, "BEFORE").create_view("_before")
    lake.builds_where(after, "AFTER").create_view("_after")
    query = files(__package__).joinpath("compare.sql").read_text(encoding="utf-8")
    lake.connection.execute(script("helpers/2_attempts"))
    lake.connection.execute(f"CREATE TEMP TABLE _changes AS {query}")
    counts = lake.rows("SELECT change, count(*) AS packages, count(log_id) AS failing FROM _changes GROUP BY change")
    packages = {row["change"]: row["packages"] for row in counts}
    for name, condition, other in (("BEFORE", before, "only_after"), ("AFTER", after, "only_before")):
        if set(packages) <= {other}:
            raise PiplakeError(f"no finished build of any package meets {name}: {condition}")
    return Comparison(lake, packages, {row["change"]: row["failing"] for row in counts})


def as_text(comparison: Comparison) -> Iterator[str]:
    def count(change: str) -> int:
        return comparison.packages.get(change, 0)

    in_both = sum(map(count, [*_HEADINGS, "still_building", "transient"]))
    yield (
        f"{counted(in_both, 'package')} in both groups: {count('broke'):,} broke, {count('fixed'):,} fixed, "
        f"{count('new_cause'):,} with a new cause, {count('still_failing'):,} still failing, "
        f"{count('still_building'):,} still building"
    )
    if count("transient"):
        yield f"{counted(count('transient'), 'package')} left out: only transient failures, such as a full disk"
    for side in ("before", "after"):
        failing = comparison.failing.get(f"only_{side}", 0)
        yield f"{counted(count(f'only_{side}'), 'package')} only in {side.upper()}, {failing:,} of them failing"
    for change, heading in _HEADINGS.items():
        if count(change):
            causes = comparison.causes(change)
            yield f"\n{heading}: {counted(count(change), 'package')}"
            yield from (f"  {line}" for line in text_table([_cells(change, row) for row in causes[:_MOST_CAUSES]]))
            if rest := causes[_MOST_CAUSES:]:
                yield f"  and {counted(len(rest), 'more cause')}; --json lists every package"


def _cells(change: str, cause: Row) -> dict[str, str | int | None]:
    return {
        "packages": cause["packages"],
        "cause": account.cause(cause["error_class"], cause["subject"]),
        "was": ", ".join(filter(None, cause["classes_before"])) if change == "new_cause" else None,
        "sample": str(cause["sample"]),
        "names": ", ".join(cause["names"]) + (", ..." if cause["packages"] > _MOST_NAMES else ""),
    }
