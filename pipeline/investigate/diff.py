"""What differs between a failure and a good build."""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline.advice import advise
from pipeline.advice.changes import can_explain, is_named, likeliest_setting
from pipeline.investigate import account
from pipeline.investigate.new_lines import Log, new_lines
from pipeline.investigate.runs import own_lines
from pipeline.investigate.show import log_events, requirements
from pipeline.investigate.stored import LogGoneError, stored_log
from pipeline.query.rows import OpenLake, Row

MOST_LINES = 40
_SETTINGS = {
    "pip_version": "pip",
    "python": "Python",
    "platform": "platform",
    "tool": "tool",
    "backend": "backend",
    "version": "release",
}


class Change(NamedTuple):
    name: str
    before: str | None
    after: str | None


class Diff(NamedTuple):
    good: Row
    bad: Row
    chosen: str  # how the good build stands to the bad one
    requirements: list[Change]
    requirements_note: str | None  # why there is no change to list
    environment: list[Change]
    new_lines: list[tuple[int, str]]
    log_gone: str | None

    def changes(self) -> tuple[list[Change], list[Change]]:
        """Those that can explain the cause, the likeliest first, and the requirements that hardly can."""
        advice = advise(self.bad)
        unlikely = [it for it in self.requirements if not can_explain(it.name, self.bad, advice)]
        requirements = [it for it in self.requirements if it not in unlikely]
        requirements.sort(key=lambda it: not is_named(it.name, self.bad, advice))
        settings = sorted(self.environment, key=lambda it: it.name != likeliest_setting(self.bad, advice))
        return requirements + settings, unlikely

    def as_json(self) -> dict[str, object]:
        return {
            "good": self.good,
            "bad": self.bad,
            "requirements": [change._asdict() for change in self.requirements],
            "new_lines": [text for _, text in self.new_lines],
            "chosen": self.chosen,
            "environment": [change._asdict() for change in self.environment],
            "likely_changes": [change._asdict() for change in self.changes()[0]],
            "log_gone": self.log_gone,
        }


def diff(lake: OpenLake, bad: Row, good: Row, chosen: str) -> Diff:
    before, after = requirements(lake, good), requirements(lake, bad)
    changes = [Change(name, before.get(name), after.get(name)) for name in sorted(before | after)]
    # New versions first, then what is new, then what is missing.
    changes = sorted((it for it in changes if it.before != it.after), key=lambda it: (not it.after, not it.before))
    note = None if changes else "The build requirements are the same."
    if not (before and after):
        # A log that names none may have stopped too soon or be too terse, which is no change.
        silent = "Neither log names" if before == after else f"Only the {'good' if before else 'bad'} build's log names"
        changes, note = [], f"{silent} its build requirements."
    try:
        lines, gone = new_lines(_log(lake, good), _log(lake, bad)), None
    except LogGoneError as error:
        lines, gone = [], str(error)
    return Diff(good, bad, chosen, changes, note, _environment(good, bad), lines, gone)


def as_text(diff: Diff, all_lines: bool) -> Iterator[str]:
    likely, unlikely = diff.changes()
    for change in (*likely, *unlikely):
        remark = ", which hardly explains it" * (change in unlikely)
        yield f"{change.name} {change.before or '(none)'} → {change.after or '(none)'}{remark}"
    if diff.requirements_note:
        yield diff.requirements_note
    yield ""
    yield from account.facts(
        {
            "good": f"{_summary(diff.good)}\n{diff.chosen}",
            "bad": _summary(diff.bad),
            "cause": account.cause(diff.bad["error_class"], diff.bad["subject"]),
        }
    )
    if diff.log_gone:
        yield f"\nThe lines cannot be compared: {diff.log_gone}."
        yield from account.evidence(diff.bad)
    elif not diff.new_lines:
        yield "\nThe bad build's log has no line that the good one's lacks."
    else:
        yield "\nLines that only the bad build has:"
        yield from _numbered(
            diff.new_lines, diff.bad["evidence_line"], len(diff.new_lines) if all_lines else MOST_LINES
        )


def _environment(good: Row, bad: Row) -> list[Change]:
    """What only one of the two shows is no change."""
    changes = [Change(name, good[column], bad[column]) for column, name in _SETTINGS.items()]
    labels = good["labels"] or {}, bad["labels"] or {}
    changes += [Change(f"label {key}", value, labels[1].get(key)) for key, value in labels[0].items()]
    return [change for change in changes if change.before and change.after and change.before != change.after]


def _log(lake: OpenLake, build: Row) -> Log:
    return Log(stored_log(lake, build), build, own_lines(log_events(lake, build), build["run"]))


def _summary(build: Row) -> str:
    run = f" run {build['run']}" if build["run"] > 1 else ""
    parts = account.build_name(build) + run, account.release_on_python(build), account.when(build), build["outcome"]
    return ", ".join(filter(None, parts))


def _numbered(lines: list[tuple[int, str]], evidence_line: int | None, most: int) -> Iterator[str]:
    """Those that lead up to the evidence, or else the last."""
    at = sum(number < evidence_line for number, _ in lines) if evidence_line else len(lines)
    first = max(min(at - most * 3 // 4, len(lines) - most), 0)
    if first:
        yield f"  ... {first:,} before; --all shows them"
    for number, text in lines[first : first + most]:
        yield f"{'>' if number == evidence_line else ' '} {number:>5}  {text}"
    if (rest := len(lines) - first - most) > 0:
        yield f"  ... {rest:,} more; --all shows them"
