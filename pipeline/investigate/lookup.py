"""Finds the build that a user means."""

import os
import re
from collections.abc import Iterator
from datetime import date, timedelta

from pipeline.errors import PiplakeError, UsageError
from pipeline.investigate.account import build_name, job, release_on_python
from pipeline.lake.views import literal
from pipeline.query.rows import OpenLake, Row, matching
from pipeline.sources.entries import S3_PREFIX
from pipeline.sources.names import as_text

_RELEASE = re.compile(r"([A-Za-z0-9][A-Za-z0-9._-]*)(?:\s*==\s*(\S+))?")
_MOST_CHOICES = 5
_HOW_TO_NAME = "Give a build id, a log_id, a log's path, or PACKAGE[==VERSION]."
# Enough to choose among builds: the long texts of a row are read only for the one that is chosen.
_BRIEF = (
    "log_id, run, month, archive, build_id, package, version, python, platform, started_at, date, outcome, "
    "from_source, signature"
)


class NoBuildError(PiplakeError):
    """The name is that of a job's log, which holds no Python build."""

    def __init__(self, log: Row) -> None:
        super().__init__("\n".join([f"{log['path']} has no build", *job(log, [])]))
        self.log = log


class UnknownError(PiplakeError):
    """Nothing in the lake has that name."""


def find_build(lake: OpenLake, name: str, archive: str | None = None, run: int | None = None) -> Row:
    """A row of builds. Of a package, or of a log with several, it is the latest failure."""
    return _find(lake, name, archive, run, "failure")


def find_good_build(lake: OpenLake, name: str, archive: str | None = None) -> Row:
    """As find_build, with the latest success."""
    return _find(lake, name, archive, None, "success")


def whole_row(lake: OpenLake, build: Row) -> Row:
    return lake.rows(f"FROM builds WHERE {matching(build, 'month', 'log_id', 'run')}")[0]


def brief_rows(lake: OpenLake, condition: str) -> list[Row]:
    """Oldest first."""
    return sorted(lake.rows(f"SELECT {_BRIEF} FROM builds WHERE {condition}"), key=in_time)


def in_time(build: Row) -> tuple[str, int, int, int]:
    """The order of attempts in the views: first come builds that have no date, or one from a wrong clock."""
    is_trusted = "2008" <= (build["date"] or "") <= str(date.today() + timedelta(days=1))
    moment = build["started_at"] or build["date"] if is_trusted else ""
    return moment, build["build_id"] or 0, build["run"], build["log_id"]


def release_condition(name: str) -> str | None:
    """SQL for PACKAGE[==VERSION], if that is what `name` is."""
    if not (found := _RELEASE.fullmatch(name.strip())):
        return None
    package = f"package = {literal(re.sub(r'[-_.]+', '-', found[1]).lower())}"
    return f"{package} AND lower(version) = {literal(_text(found[2].lower()))}" if found[2] else package


def archive_condition(archive: str | None) -> str:
    return "true" if archive is None else f"archive = {literal(_text(archive))}"


def unknown(lake: OpenLake, what: str, name: str, archive: str | None, advice: str) -> PiplakeError:
    """Names what the lake has instead, if something is close."""
    place = "the lake" if archive is None else f"the archive {archive}"
    package, _, version = name.partition("==")
    if not name.isdecimal() and (condition := release_condition(package)):
        builds = f"builds WHERE {archive_condition(archive)}"
        likeness = f"jaro_winkler_similarity(package, {literal(package.strip().lower())})"
        if version and lake.rows(f"SELECT 1 FROM {builds} AND {condition} LIMIT 1"):
            advice = f"`piplake history {package.strip()}` lists its releases."
        elif close := lake.rows(
            f"FROM (SELECT DISTINCT package FROM {builds}) WHERE {likeness} > 0.9 ORDER BY {likeness} DESC, 1 LIMIT 3"
        ):
            advice = f"Did you mean {' or '.join(row['package'] for row in close)}?"
    return UnknownError(f"{place} has no {what} {name}\n{advice}")


def _find(lake: OpenLake, name: str, archive: str | None, run: int | None, outcome: str) -> Row:
    if not name.strip():
        raise UsageError(f"no build was named\n{_HOW_TO_NAME}")
    for condition, is_one_log in _readings(lake, name, archive):
        if builds := brief_rows(lake, f"{condition} AND {archive_condition(archive)}"):
            if is_one_log:
                return whole_row(lake, _of_one_log(lake, name, builds, run, outcome))
            if run is not None:
                raise UsageError(f"--run chooses among the builds of one log, and {name} is a package\nName the log.")
            return whole_row(lake, _of_package(lake, name, builds, outcome))
        if is_one_log and condition.startswith("log_id"):
            _refuse_a_job_without_builds(lake, f"{condition} AND {archive_condition(archive)}")
    raise unknown(lake, "build", name, archive, _HOW_TO_NAME)


def _refuse_a_job_without_builds(lake: OpenLake, condition: str) -> None:
    if logs := lake.rows(f"FROM logs WHERE status = 'ingested' AND {condition} LIMIT 1"):
        raise NoBuildError(logs[0])


def _readings(lake: OpenLake, name: str, archive: str | None) -> Iterator[tuple[str, bool]]:
    """What the name may mean, likeliest first: a condition on builds, and whether it is to name one log."""
    if re.fullmatch("[0-9]{1,19}", name):
        yield f"build_id = {int(name)}", True
        yield f"log_id = {int(name)}", True
    if release := release_condition(name):
        yield release, False
    files = f"SELECT log_id, archive, mtime_ns FROM logs WHERE {archive_condition(archive)}"
    for path in _paths(name):
        if found := lake.rows(f"{files} AND log_id IS NOT NULL AND {path} LIMIT 1000"):
            # A path that was used again means the log that is there now.
            present = [file for file in found if file["mtime_ns"] is not None]
            yield f"log_id IN ({', '.join(str(file['log_id']) for file in present or found)})", True
        elif found := lake.rows(f"SELECT status, reason FROM logs WHERE log_id IS NULL AND {path} LIMIT 1"):
            raise PiplakeError(
                f"{name} has no build: ingest set it aside as {found[0]['status']} ({found[0]['reason']})"
            )
        elif os.path.isfile(name):
            raise PiplakeError(f"the file {name} is not in the lake\n`piplake explain` reads a log without one.")


def _paths(name: str) -> Iterator[str]:
    """Conditions on a path: the file itself, then any whose path ends so."""
    spellings = [name]
    if not name.startswith(S3_PREFIX):
        path = os.path.expanduser(name)
        folder, file = os.path.split(path)
        spellings += [os.path.join(os.path.realpath(folder), file), os.path.realpath(path)]
    yield f"path IN ({', '.join(literal(text) for text in {*map(_text, spellings), _as_lake_prints_it(name)})})"
    yield f"ends_with(path, {literal('/' + _text(name).removeprefix('./'))})"


def _of_one_log(lake: OpenLake, name: str, builds: list[Row], run: int | None, outcome: str) -> Row:
    logs = list({build["log_id"]: build for build in builds}.values())
    if len(logs) > 1:
        rows = [whole_row(lake, build) for build in logs[:_MOST_CHOICES]]
        choices = "".join(f"  {row['log_id']}  archive {row['archive']}  {row['path']}\n" for row in rows)
        more = "  and others\n" if len(logs) > len(rows) else ""
        or_archive = ", or add --archive NAME" if len({build["archive"] for build in logs}) > 1 else ""
        raise PiplakeError(f"{name} is ambiguous: several logs fit\n{choices}{more}Give one of these ids{or_archive}.")
    runs = sorted(builds, key=lambda build: build["run"])
    if run is None:
        return next((build for build in reversed(runs) if build["outcome"] == outcome), runs[-1])
    if chosen := next((build for build in runs if build["run"] == run), None):
        return chosen
    raise PiplakeError(f"{name} has no run {run}\nIts last is run {runs[-1]['run']}.")


def _of_package(lake: OpenLake, name: str, builds: list[Row], outcome: str) -> Row:
    if chosen := next((build for build in reversed(builds) if build["outcome"] == outcome), None):
        return chosen
    latest = whole_row(lake, builds[-1])
    raise PiplakeError(
        f"{name} has no {outcome} in the lake\n"
        f"Its latest build is {build_name(latest)} ({release_on_python(latest)}: {latest['outcome']})."
    )


def _text(argument: str) -> str:
    return as_text(os.fsencode(argument))


def _as_lake_prints_it(path: str) -> str:
    """A path that was copied from piplake's output has its odd bytes spelled out already."""
    return path.encode(errors="replace").decode()
