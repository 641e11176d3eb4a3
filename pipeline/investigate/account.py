"""One build in words, as explain and show tell it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from pipeline.advice import Advice
from pipeline.investigate.runs import Phase

Build = Mapping[str, Any]

_CONFIDENCE = {
    "high": "high: a tool's own diagnostic",
    "medium": "medium: the package's own wording",
    "low": "low: a guess, so read the lines",
}
_LABEL_WIDTH = 13


def build_name(build: Build) -> str:
    """What to give `piplake show`."""
    return str(build["path"] if build["build_id"] is None else build["build_id"])


def release(build: Build) -> str:
    return " ".join(filter(None, (build["package"] or "unknown package", build["version"])))


def release_on_python(build: Build) -> str:
    return release(build) + (f" on Python {build['python']}" if build["python"] else "")


def cause(error_class: str | None, subject: str | None) -> str | None:
    return f"{error_class} ({subject})" if error_class and subject else error_class


def when(build: Build) -> str | None:
    """To the minute."""
    return str(build["started_at"] or build["date"] or "")[:16] or None


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def tool(build: Build) -> str | None:
    # A lake of format 1 names no tool, and holds only pip's logs.
    return f"pip {build['pip_version']}" if build["pip_version"] and build["tool"] in ("pip", None) else build["tool"]


def verdict(build: Build, advice: Advice, phases: Sequence[Phase]) -> Iterator[str]:
    """How it ended, why, and what to do."""
    yield f"{release_on_python(build)}: {build['outcome']}"
    yield from facts(
        {
            "cause": cause(build["error_class"], build["subject"]),
            "confidence": _CONFIDENCE.get(build.get("confidence", "")),
            "phase": last_phase(build, phases),
            "requirement": build["failed_requirement"],
            "rule": build["rule_id"],
            "wheel": build["wheel"],
            "survived": cause(build["survived_class"], build["survived_subject"]),
            "note": note(build),
            **what_to_do(advice),
            "tool": tool(build),
        }
    )


def what_to_do(advice: Advice) -> dict[str, str | None]:
    return {"hint": advice.hint, "try": "\n".join(advice.commands)}


def job(log: Mapping[str, Any], builds: Sequence[Build]) -> Iterator[str]:
    """What became of the whole job, unless its builds tell that already. `log` has the columns of logs."""
    if log["outcome"] == "failure" and all(build["outcome"] != "failure" for build in builds):
        yield "1 job failed outside any Python build."
        yield from facts({"failed step": log["failed_step"] or "The log does not name it."})
    elif not builds:
        yield f"The job {'succeeded' if log['outcome'] else 'shows no verdict'}, and its log holds no Python build."


def last_phase(build: Build, phases: Sequence[Phase]) -> str | None:
    """The one in which it failed or broke off."""
    if build["failed_phase"] or not (phases and breaks_off(build)):
        return cast("str | None", build["failed_phase"])
    return f"after {phases[-1].name}" if phases[-1].ended else phases[-1].name


def facts(values: Mapping[str, object]) -> Iterator[str]:
    """Those that are known, one a line."""
    for label, value in values.items():
        if value:
            yield f"  {label + ':':<{_LABEL_WIDTH}}{value}".replace("\n", "\n" + " " * (2 + _LABEL_WIDTH))


def evidence(build: Build, last_lines: Sequence[str] = ()) -> Iterator[str]:
    """`last_lines` are those of a build that breaks off."""
    excerpt = build["excerpt"].split("\n") if build["excerpt"] else []
    if excerpt and build["evidence"]:
        yield f"\nEvidence, at line {build['evidence_line']}:"
        # The excerpt's lines are clipped sooner than the evidence is.
        marked = next((at for at, line in enumerate(excerpt) if build["evidence"][:150] in line), None)
        yield from (f"{'>' if at == marked else ' '} {line}".rstrip() for at, line in enumerate(excerpt))
        last_lines = () if list(last_lines[-1:]) == excerpt[-1:] else last_lines
    else:
        last_lines = last_lines or excerpt
    if last_lines:
        yield "\nThe last lines:"
        yield from (f"  {line}".rstrip() for line in last_lines)


def breaks_off(build: Build) -> bool:
    return _has_no_verdict(build) or bool(build.get("cut"))


def _has_no_verdict(build: Build) -> bool:
    return "incomplete" in (build["outcome"], build.get("log_outcome"))


def note(build: Build) -> str | None:
    overruled = _has_no_verdict(build) and build["outcome"] != "incomplete"
    source = build.get("outcome_source") or ("farm" if overruled else None)
    notes = {
        f"The log stops before {build['tool'] or 'pip'} gives a verdict.": _has_no_verdict(build),
        "The outcome is from the farm's table.": source == "farm" and build["outcome"] != build.get("log_outcome"),
        "The outcome is that of the job's step.": source == "runner",
        f"The outcome is {build['tool']}'s, for the whole package.": source == "packager",
        "The log is cut: it ends in mid-line or has lost lines, as when a disk fills.": build.get("cut"),
    }
    return "\n".join(note for note, holds in notes.items() if holds)
