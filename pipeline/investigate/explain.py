"""Reads one log with the code that ingest uses, and needs no lake."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pipeline.advice import advise
from pipeline.batch import analyse, scan
from pipeline.classify.rule_set import load_rules
from pipeline.classify.rules_file import read_rules
from pipeline.errors import PiplakeError
from pipeline.investigate import account, runs
from pipeline.investigate.last_lines import last_lines
from pipeline.lake.layout import StrPath, lake_path
from pipeline.lake.reader import open_snapshot
from pipeline.scan.formats import why_not_a_log
from pipeline.sources.compression import DAMAGED, TooLargeError, read_at_most, unpack

LARGEST_LOG = 256 << 20


class Explanation(NamedTuple):
    builds: list[dict[str, Any]]  # rows of the builds table, as JSON has them, with `hint` and `commands`
    text: list[str]
    not_a_log: str | None  # why there is neither a row nor a job
    job: list[str]  # what became of the job, where its builds do not tell
    job_failed: bool


def explain(log: StrPath | bytes, *, rules: StrPath | None = None, lake: StrPath | None = None) -> list[dict[str, Any]]:
    """The rows of builds that one log gives, as `piplake explain --json` prints them; none if it is no log.

    `log` is a path or the content, plain or packed. `rules` is a file of your own rules; without it, those that
    `lake` remembers are used, if a lake is given. Raises PiplakeError with a message for the user.
    """
    return explanation(log, rules, lake).builds


def explanation(log: StrPath | bytes | BinaryIO, rules: StrPath | None, lake: StrPath | None) -> Explanation:
    user_rules = None if lake is None else open_snapshot(lake_path(lake)).manifest.user_rules
    if rules is not None:
        user_rules = read_rules(Path(rules))
    content = _read(log)
    head, lines = content[:1024], scan(content)
    del content
    found = analyse(lines, load_rules(user_rules), bare=True)
    path = str(Path(log).absolute()) if isinstance(log, str | os.PathLike) else None
    builds = json.loads(json.dumps([{"path": path, **row} for row in found.builds.drop("log").to_dicts()], default=str))
    for build in builds:
        build |= advise(build, user_rules).as_json()
    events = found.events.to_dicts() if any(map(account.breaks_off, builds)) else []

    def told(build: dict[str, Any]) -> Iterator[str]:
        run = build["run"]
        if len(builds) > 1:
            yield from [""] * (build is not builds[0]) + [f"Run {run} of {len(builds)}"]
        yield from account.verdict(build, advise(build, user_rules), runs.phases(events, run))
        yield from account.evidence(
            build, last_lines(lines, runs.own_lines(events, run)) if account.breaks_off(build) else []
        )

    job = next(iter(found.jobs.to_dicts()), None)
    return Explanation(
        builds,
        [line for build in builds for line in told(build)],
        None if builds or job else why_not_a_log(head),
        list(account.job(job, builds)) if job else [],
        job is not None and job["outcome"] == "failure",
    )


def _read(log: StrPath | bytes | BinaryIO) -> bytes:
    name = "standard input"
    try:
        if isinstance(log, bytes | bytearray):
            name, stored = "the log", bytes(log)
        elif isinstance(log, str | os.PathLike):
            name = os.fspath(log)
            if "\n" in name and not os.path.exists(name):
                raise PiplakeError("a str names a file. To explain text, pass it as bytes: explain(text.encode())")
            with open(log, "rb") as file:
                stored = read_at_most(file, LARGEST_LOG)
        else:
            stored = read_at_most(log, LARGEST_LOG)
        return unpack(stored, LARGEST_LOG)
    except TooLargeError:
        raise PiplakeError(f"{name} holds more than 256 MiB, the limit. Give the part of it that failed.") from None
    except DAMAGED as error:
        raise PiplakeError(f"{name} is cut short or damaged, and cannot be unpacked: {error}") from None
    except OSError as error:
        raise PiplakeError(f"cannot read {name}: {error.strerror}. Give one log file, or - for a pipe.") from None
