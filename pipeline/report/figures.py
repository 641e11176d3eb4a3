"""What the report shows, asked of the views. Every format is written from this, and JSON is this as it is."""

from datetime import timedelta
from typing import Any

from pipeline.report.alerts import findings
from pipeline.report.morning import Morning, Row, sql_date
from pipeline.report.samples import point_to_logs

TRAILING_DAYS = 28
TREND_DAYS = 90
NEWS_DAYS = 7
_LISTED = 8


def gather(morning: Morning, log_url: str | None = None) -> dict[str, Any]:
    day = morning.day

    def rates(dimensions: str, first: int, last: int = 0) -> list[Row]:
        """From so many days ago to so many days ago; of all builds in a lake without dates."""
        since, until = (sql_date(day and day - timedelta(days=ago)) for ago in (first, last))
        return morning.ask(f"{_RATES} FROM failure_rates({dimensions}, since := {since}, until := {until})")

    def listed(rows: list[Row]) -> Row:
        point_to_logs(rows[:_LISTED], morning, log_url)
        return {"total": len(rows), "rows": rows[:_LISTED]}

    found = findings(morning)
    alerts = [row for row in found if row["new"]]
    earlier = [row for row in found if not row["new"] and _is_recent(row, morning)][:_LISTED]
    point_to_logs(alerts + earlier, morning, log_url)
    retry = morning.answer("retry")
    install = morning.ask("FROM missing_system_packages")
    steps = morning.answer("failed_jobs")
    spikes = {row["date"] for row in morning.ask("SELECT DISTINCT date FROM error_spikes")}
    return {
        "date": day,
        "archive": morning.archive,
        "lake": morning.ask(_LAKE)[0],
        "today": next(iter(rates("[]", 0)), None),
        "usual": next(iter(rates("[]", TRAILING_DAYS, 1)), None) if day else None,
        "blame": morning.answer("blame")[0],
        "alerts": alerts,
        "earlier": earlier,
        "days": [row | {"spike": row["period"] in spikes} for row in (rates("['day']", TREND_DAYS - 1) if day else [])],
        "causes": listed(morning.answer("causes")),
        "pythons": rates("['python']", TRAILING_DAYS),
        "python_classes": rates("['python', 'error_class']", TRAILING_DAYS),
        "install": {"total": len(install), "rows": install[:_LISTED]},
        "retry": listed(retry) | {"with_wheels": sum(row["has_wheels"] for row in retry)},
        "regressions": listed([row for row in found if row["kind"] == "regression"]),
        "signatures": listed(morning.answer("first_sightings")),
        "failed_jobs": {
            "total": sum(step["jobs"] for step in steps),
            "on_day": sum(step["on_day"] for step in steps),
            "rows": steps[:_LISTED],
        },
        "known": morning.answer("known"),
    }


_RATES = """
    SELECT * EXCLUDE (archive, package, platform, tool, label, label_2, label_3, backend, failed_phase, subject),
        successes + failures AS finished
"""
_LAKE = """
    SELECT count(*) AS builds, count(*) - count(date) AS undated, count(date) - count(_trusted(date)) AS wrong_clock,
        count(*) FILTER (dated_by_file) AS dated_by_file, count(DISTINCT archive) AS archives
    FROM builds
"""


def _is_recent(finding: Row, morning: Morning) -> bool:
    if finding["kind"] != "suspect_requirement":
        return bool(finding["kind"] == "spike")
    first_seen = finding["first_seen"]
    return not (first_seen and morning.day) or (morning.day - first_seen).days <= TRAILING_DAYS
