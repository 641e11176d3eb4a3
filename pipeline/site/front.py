"""What the front page says. Every list is cut, so that the page stays small however large the lake."""

from collections import Counter, defaultdict
from datetime import date

from pipeline.lake.views import script
from pipeline.query.rows import Row
from pipeline.site.charts import chart
from pipeline.site.packages import pythons_in_order
from pipeline.site.public import public, public_or_none
from pipeline.site.source import Source

MOST_LISTED = 10
_MOST_PYTHONS, _MOST_CLASSES, _MOST_RELEASES = 20, 8, 12
_FIXES = f"""
    SELECT
        kind, subject, wanted, system, command, packages, archive, signature,
        releases[:{_MOST_RELEASES}] AS releases, len(releases) AS all_releases, count(*) OVER () AS total
    FROM fixes
    ORDER BY packages DESC, len(releases) DESC, archive, kind, subject, wanted, system
    LIMIT {MOST_LISTED}
"""
# The builder's name is the farm's own business.
_INCIDENTS = """
    SELECT
        first_day, last_day, state, error_class, signatures, packages, failures, suspect, archive,
        builder IS NOT NULL AS on_one_builder, if(packages = 1, package, NULL) AS package
    FROM incidents
    LEFT JOIN (SELECT log_id, run, package FROM builds) USING (log_id, run)
    WHERE state <> 'over'
    ORDER BY packages DESC, last_day DESC, archive, cause
"""


def incidents(source: Source) -> list[Row]:
    """Those that are open, the widest first."""
    return [row | {"suspect": public_or_none(row["suspect"])} for row in source.rows(_INCIDENTS)]


def fixes(source: Source) -> list[Row]:
    return [row | {"subject": public(row["subject"])} for row in source.rows(_FIXES)]


def rates(source: Source) -> Row:
    """The failure rate of all builds, on each Python and of each class. Undated builds count in all but the charts."""
    finished: defaultdict[object, Counter[date | None]] = defaultdict(Counter)
    failures: defaultdict[object, Counter[date | None]] = defaultdict(Counter)
    pythons: Counter[str | None] = Counter()
    classes: Counter[str | None] = Counter()
    for row in source.rows(script("site/rates")):
        day, python, error_class, builds = row.values()
        pythons[python] += builds
        for group in ("all", ("python", python)):
            finished[group][day] += builds
        if error_class:
            classes[error_class] += builds
            for group in ("all", ("python", python), ("class", error_class)):
                failures[group][day] += builds
    days = sorted(filter(None, finished["all"]))

    def figure(name: str | None, group: object, among: object, most_columns: int) -> Row:
        failed, tried = (
            {day: count for day, count in by_day.items() if day} for by_day in (failures[group], finished[among])
        )
        return {
            "name": public_or_none(name),
            "failures": failures[group].total(),
            "finished": finished[among].total(),
            "chart": chart(failed, tried, days[0], days[-1], most_columns) if len(days) > 1 and tried else None,
        }

    return {
        "last_day": days[-1] if days else None,
        "undated": finished["all"][None],
        "all": figure(None, "all", "all", 120),
        # Few builds share a day and a Python, so these columns are wider.
        "pythons": [
            figure(name, ("python", name), ("python", name), 26)
            for name in pythons_in_order(_commonest(pythons, _MOST_PYTHONS))
        ],
        "classes": [figure(name, ("class", name), "all", 64) for name in _commonest(classes, _MOST_CLASSES)],
    }


def _commonest(counts: Counter[str | None], most: int) -> list[str | None]:
    """Ties go by name, so that the same lake gives the same page."""
    return sorted(counts, key=lambda name: (-counts[name], name or ""))[:most]
