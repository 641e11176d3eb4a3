"""Puts a command's output back in order where a program has quoted it, repeated it or shown stderr first."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np

from pipeline.scan.draft import Draft
from pipeline.scan.loops import INNER, MARGIN, MARKS, START, TIME
from pipeline.scan.wording import DATA, MARK, regex

_QUOTED, _SUMMARY = DATA["quoted"], DATA["summary"]
_STRING = r'"(?:[^"\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_FIELD = rf'"({_QUOTED["keys"]})" ?: ?({_STRING}|(?<=MESSAGE":)\[{_BYTE}(?:,{_BYTE})*+\])'
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_decode = json.JSONDecoder(strict=False).decode


def unquote(log: Draft) -> bool:
    """In a log that holds a tool's lines as JSON strings, each such string becomes its lines."""
    rows = log.having(MARK["quoted"])
    return any(_proves(log, row) for row in rows) and log.replace((row, _unquoted(log, row)) for row in rows)


def _proves(log: Draft, row: int) -> bool:
    line, has_tool = log.line(row), log.rows[row, MARKS] & (MARGIN | INNER)
    shown = regex(_QUOTED["proof"]).search(line) or (
        has_tool and regex(rf'(?:"|\\n|: ) *{log.wording.tool}').search(line)
    )
    return bool(shown and regex(_FIELD).search(line))


def _unquoted(log: Draft, row: int) -> str:
    line, parts = log.line(row), []
    for key, quoted in regex(_FIELD).findall(line):
        if any(regex(DATA["sections"][name]).match(f"{key}:") for name in ("stdout", "stderr")):
            parts.append(f"{key}:")
        value = _decode(quoted)
        parts.append(value if isinstance(value, str) else bytes(value).decode(errors="replace"))
    if parts and (time := regex(_QUOTED["time"]).search(line)):
        with suppress(ValueError):
            moment = datetime.fromisoformat(time[1]) if time[1] else _EPOCH + timedelta(microseconds=int(time[2]))
            since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
            log.rows[row, TIME] = since // timedelta(milliseconds=1) * 1000
    return "\n".join(parts) if parts else line


def put_stdout_first(log: Draft) -> None:
    """Where a log shows a command's stderr and then its stdout, each under a heading, swap the two."""
    headings = log.having(MARK["stdout"] | MARK["stderr"])
    is_stderr = log.rows[:, MARKS] & MARK["stderr"] > 0
    if is_stderr[headings[0]]:
        late = np.repeat([False, *is_stderr[headings]], np.diff([0, *headings, len(is_stderr)]))
        log.rows = log.rows[np.lexsort((late, is_stderr.cumsum()))]


def remove_summaries(log: Draft) -> bool:
    """Drop the lines that docker's closing summary repeats. It may also be all that was kept."""
    clock, closes = regex(_SUMMARY["clock"]).match, regex(_SUMMARY["closes"]).match
    inside: dict[int, str] = {}
    row = 0
    for opens in log.having(MARK["summary"]):
        row = max(row, opens)
        while row < len(log.rows) and not closes(line := log.line(row)):
            if found := clock(line):
                inside[row] = line[found.end() :]
                log.rows[row, START] += found.end()
            row += 1
    new = set(inside.values())
    while new and (row := row - 1) >= 0:
        if row not in inside and (found := clock(line := log.line(row))):
            new.discard(line[found.end() :])
    if inside:
        log.rows = np.delete(log.rows, [row for row, said in inside.items() if said not in new], axis=0)
    return bool(inside)
