"""What the report shows, asked of the views."""

from datetime import date, timedelta
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

Row = dict[str, Any]

TRAILING_DAYS = 28
TREND_DAYS = 90
NEWS_DAYS = 7
_LISTED = 8
_NEWEST_FIRST = "date DESC NULLS LAST, package, version, archive"


class Top(NamedTuple):
    rows: list[Row]
    total: int


def gather(connection: DuckDBPyConnection) -> dict[str, Any]:
    def ask(query: str, **parameters: object) -> list[Row]:
        return connection.sql(query, params=parameters).to_dicts()

    def top(query: str, order: str, **parameters: object) -> Top:
        rows = ask(f"SELECT *, count(*) OVER () AS total FROM ({query}) ORDER BY {order} LIMIT {_LISTED}", **parameters)
        return Top(rows, rows[0]["total"] if rows else 0)

    def rates(dimensions: str, since: date | None, until: date | None) -> list[Row]:
        return ask(f"FROM failure_rates({dimensions}, since := $since, until := $until)", since=since, until=until)

    # One builder with a wrong clock must not move the report to a day that has yet to come.
    [lake] = ask(
        """
        SELECT count(*) AS builds, count(*) - count(date) AS undated, count(DISTINCT archive) AS archives,
            coalesce(max(date) FILTER (date <= $tomorrow), max(date)) AS latest
        FROM builds
        """,
        tomorrow=date.today() + timedelta(days=1),
    )
    latest: date | None = lake["latest"]

    def ago(days: int) -> date | None:
        """None, which sets no bound, in a lake without dates."""
        return latest and latest - timedelta(days=min(days, latest.toordinal() - 1))

    month, week = ago(TRAILING_DAYS), ago(NEWS_DAYS - 1)
    spikes = ask("FROM error_spikes WHERE date BETWEEN $since AND $until", since=ago(TREND_DAYS - 1), until=latest)
    return {
        "lake": lake,
        "latest": latest,
        "trailing_days": TRAILING_DAYS,
        "news_days": NEWS_DAYS,
        "today": next(iter(rates("[]", latest, latest)), None),
        "usual": next(iter(rates("[]", month, ago(1))), None) if latest else None,
        "days": rates("['day']", ago(TREND_DAYS - 1), latest) if latest else [],
        "spike_days": {spike["date"] for spike in spikes},
        "spikes": _one_per_incident([spike for spike in spikes if spike["date"] >= week])[:_LISTED],
        "causes": ask(_CAUSES, since=month, until=latest),
        "pythons": rates("['python']", month, latest),
        "python_class_rates": {
            (row["python"], row["error_class"]): row for row in rates("['python', 'error_class']", month, latest)
        },
        "suspects": top(
            "FROM suspect_requirements WHERE coalesce(first_seen >= $since, true)", "failures DESC", since=month
        ),
        "install": top("FROM missing_system_packages", "packages DESC, degraded_packages DESC, subjects"),
        "retry": top(_by_release("retry_candidates"), _NEWEST_FIRST),
        "regressions": top(_by_release("regressions WHERE fixed_in IS NULL"), _NEWEST_FIRST),
        "signatures": top("FROM failure_signatures WHERE first_seen >= $since", "failures DESC, signature", since=week),
    }


# Each class with a sample of its commonest signature, on the latest day if it occurred then.
_CAUSES = """
    WITH alike AS (
        SELECT error_class, count(*) AS failures, count(*) FILTER (date = $until) AS today,
            arg_max({'package': package, 'version': version, 'evidence': evidence, 'path': path,
                'evidence_line': evidence_line}, (coalesce(date, DATE '0001-01-01'), log_id)) AS sample
        FROM builds
        WHERE outcome = 'failure' AND ($until::DATE IS NULL OR date BETWEEN $since AND $until)
        GROUP BY error_class, signature
    )
    SELECT error_class, sum(failures) AS failures, sum(today) AS today,
        unnest(arg_max(sample, (today, failures, sample)))
    FROM alike
    GROUP BY error_class
    ORDER BY today DESC, failures DESC, error_class
"""


def _by_release(source: str) -> str:
    """A view's rows folded into one for each release, which lists the Pythons and describes the oldest of them."""
    return f"""
        SELECT *, string_agg(coalesce(python, 'unknown'), ', ') OVER release AS pythons
        FROM (SELECT DISTINCT ON (archive, package, version, python) * FROM {source} ORDER BY ALL)
        WINDOW release AS (
            PARTITION BY archive, package, version ORDER BY _python_order(python)
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
        )
        QUALIFY row_number() OVER release = 1
    """


def _one_per_incident(spikes: list[Row]) -> list[Row]:
    """A class that spikes takes its signatures with it, and may do so for days: keep its newest, biggest row."""
    kept: dict[tuple[str, str], Row] = {}
    for spike in sorted(spikes, key=lambda spike: (spike["date"], spike["failures"], spike["kind"] == "class"))[::-1]:
        kept.setdefault((spike["archive"], spike["error_class"]), spike)
    return list(kept.values())
