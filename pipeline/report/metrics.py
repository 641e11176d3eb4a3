"""Prometheus text, for a textfile collector. The series are in sql/morning/metrics.sql."""

from collections.abc import Iterator

from pipeline.report.alerts import KINDS, alerts
from pipeline.report.morning import Morning

# Each with its label, if it has one. All are gauges, since forget and reclassify can lower any count.
_METRICS = {
    "alerts": ("kind", "Messages of piplake check for the day, each under every kind that it joins."),
    "builds": ("outcome", "Builds in the lake, up to the day."),
    "day_builds": ("outcome", "Builds of the day."),
    "day_failure_ratio": (None, "Failures / finished builds of the day."),
    "day_failures": ("error_class", "Failures of the day."),
    "day_farm_failures": (None, "Failures of the day that a retry may cure."),
    "day_known_failures": (None, "Failures of the day that are acknowledged."),
    "day_timestamp_seconds": (None, "The start of the day that the other metrics describe."),
    "day_undated_builds": (None, "Builds of the day whose logs show no date, and that are judged on their file's day."),
    "files_set_aside": ("status", "Files that were not ingested."),
    "known_issues": (None, "Acknowledgements in force."),
    "last_ingest_timestamp_seconds": (None, "When an ingest last finished."),
    "newest_build_timestamp_seconds": (None, "When the newest build began, with the builder's clock taken for UTC."),
    "regressions": (None, "Releases that regressed, have no later fix and are not acknowledged."),
    "retry_candidates": (None, "Rows of retry_candidates."),
}


def prometheus_text(morning: Morning) -> str:
    found = alerts(morning)
    series = [(row["name"], row["label"], row["value"]) for row in morning.answer("metrics")]
    series += [("alerts", kind, sum(kind in alert["incident"]["kinds"] for alert in found)) for kind in KINDS]
    series.append(("regressions", None, len(morning.answer("regression"))))

    def lines() -> Iterator[str]:
        for name, (label, meaning) in _METRICS.items():
            yield f"# HELP piplake_{name} {meaning}\n# TYPE piplake_{name} gauge\n"
            for of, label_value, value in series:
                if of == name and value is not None:
                    yield f"piplake_{name}{_labels({'archive': morning.archive, label: label_value})} {value:.15g}\n"

    return "".join(lines())


def _labels(labels: dict[str | None, str | None]) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    pairs = [f'{name}="{value.translate(escapes)}"' for name, value in labels.items() if value is not None]
    return "{" + ",".join(pairs) + "}" if pairs else ""
