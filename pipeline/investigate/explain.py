"""Reads logs with the code that ingest uses, and needs no lake."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.advice import advise
from pipeline.batch import analyse, scan
from pipeline.classify.rule_set import load_rules
from pipeline.classify.rules_file import read_rules
from pipeline.errors import PiplakeError
from pipeline.investigate import account, runs
from pipeline.investigate.given import Given, given_logs
from pipeline.investigate.last_lines import last_lines
from pipeline.lake.layout import StrPath, lake_path
from pipeline.lake.reader import open_snapshot
from pipeline.scan.formats import why_not_a_log
from pipeline.sources.members import SetAside

# A batch costs little more than a single log.
_BATCH_LOGS, _BATCH_BYTES = 500, 16 << 20

Row = dict[str, Any]


class Explanation(NamedTuple):
    name: str
    builds: list[Row]  # rows of the builds table, as JSON has them, with `hint` and `commands`
    text: list[str]
    job: list[str]  # what became of the job, where its builds do not tell
    job_failed: bool = False
    not_a_log: str | None = None  # why there is neither a row nor a job
    error: str | None = None  # why the file could not be read


def explain(log: StrPath | bytes, *, rules: StrPath | None = None, lake: StrPath | None = None) -> list[Row]:
    """The rows of builds that a log gives, as `piplake explain --json` prints them; none if it is no log.

    `log` is a file, a folder or the content, plain or packed. `rules` is a file of your own rules; without it, those
    that `lake` remembers are used, if a lake is given. Raises PiplakeError with a message for the user.
    """
    builds = []
    for found in explanations(given_logs(log), rules, lake):
        if found.error:
            raise PiplakeError(found.error)
        builds += found.builds
    return builds


def explanations(logs: Iterable[Given], rules: StrPath | None, lake: StrPath | None) -> Iterator[Explanation]:
    """One for each log, in their order."""
    user_rules = None if lake is None else open_snapshot(lake_path(lake)).manifest.user_rules
    if rules is not None:
        user_rules = read_rules(Path(rules))
    batch: list[Given] = []
    size = 0
    for log in logs:
        batch.append(log)
        size += 0 if isinstance(log.content, SetAside) else len(log.content)
        if len(batch) == _BATCH_LOGS or size >= _BATCH_BYTES:
            yield from _explained(batch, user_rules)
            batch, size = [], 0
    if batch:
        yield from _explained(batch, user_rules)


def _explained(logs: list[Given], user_rules: str | None) -> Iterator[Explanation]:
    lines = scan(*(b"" if isinstance(log.content, SetAside) else log.content for log in logs))
    found = analyse(lines, load_rules(user_rules), bare=True)
    rows: list[list[Row]] = [[] for _ in logs]
    for row in json.loads(json.dumps(found.builds.to_dicts(), default=str)):
        place = row.pop("log")
        rows[place].append({"path": logs[place].path, **row, **advise(row, user_rules).as_json()})
    jobs = {job["log"]: job for job in found.jobs.to_dicts()}

    def told(place: int, builds: list[Row]) -> Iterator[str]:
        events = found.events.filter(log=place).to_dicts() if any(map(account.breaks_off, builds)) else []
        for build in builds:
            run = build["run"]
            if len(builds) > 1:
                yield from [""] * (build is not builds[0]) + [f"Run {run} of {len(builds)}"]
            yield from account.verdict(build, advise(build, user_rules), runs.phases(events, run))
            ending = last_lines(lines, runs.own_lines(events, run), place) if account.breaks_off(build) else []
            yield from account.evidence(build, ending)

    for place, (log, builds) in enumerate(zip(logs, rows, strict=True)):
        nothing, job = Explanation(log.name, [], [], []), jobs.get(place)
        if isinstance(log.content, SetAside):
            if log.content.status == "not_a_log":
                yield nothing._replace(not_a_log=log.content.reason)
            else:
                yield nothing._replace(error=f"cannot read {log.name}: {log.content.reason}")
        elif builds or job:
            of_job = list(account.job(job, builds)) if job else []
            yield Explanation(
                log.name, builds, list(told(place, builds)), of_job, bool(job and job["outcome"] == "failure")
            )
        else:
            yield nothing._replace(not_a_log=why_not_a_log(log.content[:1024]))
