"""What a package's page says. Its JSON file holds the same."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from pipeline.investigate.versions import version_order
from pipeline.lake.views import script
from pipeline.query.rows import Row
from pipeline.site.accounts import Accounts
from pipeline.site.public import public, public_or_none
from pipeline.site.source import Source

_WORKS = ("built", "ready_made", "degraded")


def packages(source: Source, accounts: Accounts) -> Iterator[tuple[str, Row]]:
    """Each name as the lake has it, with the facts for its page."""
    for name, rows in groupby(source.rows(script("site/packages")), itemgetter("package")):
        yield name, _facts(name, list(rows), accounts)


def pythons_in_order(pythons: Iterable[str | None]) -> list[str | None]:
    return sorted(set(pythons), key=lambda python: (python is None, version_order(python)))


def _facts(name: str, rows: list[Row], accounts: Accounts) -> Row:
    releases = [_standing(list(builds)) for _, builds in groupby(rows, itemgetter("version", "archive"))]
    # A build whose log names no version can only be placed by its time.
    newest = max(rows, key=itemgetter("moment"))
    releases.sort(key=lambda builds: builds[0]["version"] is not None or newest["version"] is not None)
    latest = [
        build for builds in {builds[0]["archive"]: builds for builds in reversed(releases)}.values() for build in builds
    ]

    current = {build["cause"] for build in latest}
    samples = sorted((row for row in rows if row["sample"]), key=lambda row: row["cause"] not in current)
    places = {row["cause"]: place for place, row in enumerate(samples)}

    def listed(build: Row) -> Row:
        return {
            **{name: public_or_none(build[name]) for name in ("version", "python", "platform")},
            **{name: build[name] for name in ("status", "date", "attempts", "build_id")},
            "failure": places.get(build["cause"]),
            "log_url": accounts.log_link(build),
        }

    alike: dict[int, list[Row]] = {}
    for row in rows:
        if row["cause"] is not None:
            alike.setdefault(row["cause"], []).append(listed(row))
    return {
        "package": public(name),
        "status": _status(latest),
        "version": public_or_none(releases[0][0]["version"]),
        "fails_on": pythons_in_order(
            public_or_none(build["python"]) for build in latest if build["status"] == "failed"
        ),
        "releases": [
            {
                "version": public_or_none(builds[0]["version"]),
                "archive": builds[0]["archive"],
                "builds": list(map(listed, builds)),
            }
            for builds in releases
        ],
        "failures": [
            {
                "status": row["status"],
                "current": row["cause"] in current,
                **accounts.of(row["sample"]),
                "builds": alike[row["cause"]],
            }
            for row in samples
        ],
    }


def _standing(builds: list[Row]) -> list[Row]:
    """Of one release's builds, the last first, those that say where it stands on each Python and platform.

    As in package_status: a failure stands until the release builds, and the farm's trouble hides no earlier cause.
    """
    failed = sorted((build for build in builds if build["status"] == "failed"), key=itemgetter("farm_trouble"))
    worked = [build for build in builds if build["status"] in _WORKS]
    standing: list[Row] = []
    for build in (*failed, *worked, *(build for build in builds if build["status"] == "incomplete")):
        if not any(_is_like_work(build, other) for other in standing):
            standing.append(build)
    return sorted(standing, key=lambda build: (build["python"] or "", build["platform"] or ""))


def _is_like_work(one: Row, other: Row) -> bool:
    platforms = one["platform"], other["platform"]
    return one["python"] == other["python"] and (None in platforms or platforms[0] == platforms[1])


def _status(latest: list[Row]) -> str:
    fails = any(build["status"] == "failed" for build in latest)
    works = any(build["status"] in _WORKS for build in latest)
    return "partly" if fails and works else "fails" if fails else "builds" if works else "unknown"
