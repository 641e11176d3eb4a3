"""Every attempt to build one package."""

from collections.abc import Iterator

from pipeline.investigate import account
from pipeline.investigate.lookup import archive_condition, in_time, release_condition, unknown
from pipeline.investigate.versions import version_order
from pipeline.query.results import text_table
from pipeline.query.rows import OpenLake, Row
from pipeline.terminal import counted, screen_width

_WIDE_ENOUGH_FOR_TIMES = 100
_DAY = len("2026-03-15")


def history(lake: OpenLake, package: str, archive: str | None = None) -> list[Row]:
    """Its rows of builds, oldest first."""
    condition = release_condition(package) or "false"
    if builds := lake.rows(f"FROM builds WHERE {condition} AND {archive_condition(archive)}"):
        return sorted(builds, key=in_time)
    raise unknown(lake, "build of", package, archive, "Give PACKAGE or PACKAGE==VERSION.")


def as_text(builds: list[Row]) -> Iterator[str]:
    """By release and Python, and within those by time, since a failure seldom shows its platform."""
    releases = counted(len({build["version"] for build in builds}), "release")
    failures = sum(build["outcome"] == "failure" for build in builds)
    yield f"{builds[0]['package']}: {counted(len(builds), 'build')} of {releases}, {failures:,} failed\n"
    several_archives = len({build["archive"] for build in builds}) > 1
    rows = [
        {
            "release": build["version"] or "?",
            "python": build["python"] or "?",
            "platform": build["platform"],
            "started": _started(build),
            "archive": build["archive"] if several_archives else None,
            "outcome": build["outcome"],
            "cause": _cause(build),
            "build": account.build_name(build) + (f" --run {build['run']}" if build["run"] > 1 else ""),
        }
        for build in sorted(builds, key=lambda build: (version_order(build["version"]), version_order(build["python"])))
    ]
    yield from text_table(rows)


def _started(build: Row) -> str | None:
    """On a narrow screen, the time of day would fold every row in two."""
    when, width = account.when(build), screen_width()
    return when[:_DAY] if when and width and width < _WIDE_ENOUGH_FOR_TIMES else when


def _cause(build: Row) -> str | None:
    if survived := account.cause(build["survived_class"], build["survived_subject"]):
        return f"survived {survived}"
    if build["outcome"] == "success" and build["from_source"] is False:
        return "a ready-made wheel"
    return account.cause(build["error_class"], build["subject"])
