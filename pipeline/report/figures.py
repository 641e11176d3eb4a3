"""What the report shows, asked of the views. Every format is written from this, and JSON is this as it is."""

from datetime import timedelta
from typing import Any

from pipeline.report.alerts import alerts, in_words, incidents
from pipeline.report.morning import Morning, Row, sql_date
from pipeline.report.samples import describe_samples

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
        sampled.extend(rows[:_LISTED])
        return {"total": len(rows), "rows": rows[:_LISTED]}

    news = alerts(morning)
    told = [alert["incident"] for alert in news]
    others = [it for it in incidents(morning) if it.summary not in told and _is_recent(it.summary, morning)]
    earlier = in_words(morning, others[:_LISTED])
    sampled = news + earlier
    fixed = morning.answer("fixed")
    retry = morning.answer("retry")
    install = morning.ask("FROM missing_system_packages")
    steps = morning.answer("failed_jobs")
    spikes = {row["date"] for row in morning.ask("SELECT DISTINCT date FROM error_spikes")}
    facts = {
        "date": day,
        "archive": morning.archive,
        "lake": morning.ask(_LAKE)[0],
        "today": next(iter(rates("[]", 0)), None),
        "usual": next(iter(rates("[]", TRAILING_DAYS, 1)), None) if day else None,
        "blame": morning.answer("blame")[0],
        "fixes": listed(morning.answer("fixes")),
        "alerts": news,
        "earlier": earlier,
        "days": [row | {"spike": row["period"] in spikes} for row in (rates("['day']", TREND_DAYS - 1) if day else [])],
        "causes": listed(morning.answer("causes")),
        "pythons": rates("['python']", TRAILING_DAYS),
        "python_classes": rates("['python', 'error_class']", TRAILING_DAYS),
        "install": {"total": len(install), "rows": install[:_LISTED]},
        "retry": listed(retry) | {"with_wheels": sum(row["has_wheels"] for row in retry)},
        "regressions": listed([{"kind": "regression"} | row for row in morning.answer("regression")]),
        "fixed": {"total": len(fixed), "rows": fixed[:_LISTED]},
        "signatures": listed(morning.answer("first_sightings")),
        "failed_jobs": {
            "total": sum(step["jobs"] for step in steps),
            "on_day": sum(step["on_day"] for step in steps),
            "rows": steps[:_LISTED],
        },
        "known": morning.answer("known"),
    }
    describe_samples(sampled, morning, log_url)
    return facts


_RATES = """
    SELECT * EXCLUDE (archive, package, platform, tool, label, label_2, label_3, backend, failed_phase, subject),
        successes + failures AS finished
"""
_LAKE = """
    SELECT count(*) AS builds, count(*) - count(date) AS undated, count(date) - count(_trusted(date)) AS wrong_clock,
        count(*) FILTER (dated_by_file) AS dated_by_file, count(DISTINCT archive) AS archives
    FROM builds
"""


def _is_recent(incident: Row, morning: Morning) -> bool:
    """Regressions alone have a section of their own."""
    days: int = (morning.day - incident["last_day"]).days
    return days <= TRAILING_DAYS and incident["kinds"] != ["regression"]
