"""One failure as the site tells it: the cause, the lines around it, the advice, and what changed since it built."""

from collections.abc import Iterator

from pipeline.advice import Advice, advise
from pipeline.advice.changes import is_named
from pipeline.query.rows import Row
from pipeline.report.samples import log_link
from pipeline.site.public import public, public_or_none
from pipeline.site.source import Source

_TEXTS = ("version", "python", "platform", "failed_phase", "failed_requirement", "evidence", "excerpt")
_COMPARED = {
    "version": "release",
    "python": "Python",
    "platform": "platform",
    "tool": "tool",
    "pip_version": "pip",
    "backend": "backend",
}


class Accounts:
    def __init__(self, source: Source, log_url: str | None) -> None:
        self._user_rules, self._log_url = source.user_rules, log_url
        self._acknowledgements = {
            row["signature"]: {
                "note": public_or_none(row["note"]),
                "url": _address(row["url"]),
                "until": row["until"],
                "expired": row["expired"],
            }
            for row in source.rows("SELECT signature, note, url, until, expired FROM known_issues")
        }

    def log_link(self, build: Row) -> str | None:
        return self._log_url and log_link(self._log_url, build)

    def of(self, sample: Row) -> Row:
        """`sample` is from the view `accounts` of sql/site/shown.sql."""
        sample = sample | {"labels": dict(sample["labels"] or ())}  # Arrow gives a map as a list of pairs
        advice = advise(sample, self._user_rules, suspect=sample["suspect"], newer=sample["newer"])
        built = sample["built"]
        return {
            "error_class": sample["error_class"] or sample["survived_class"] or "unclassified",
            "subject": public_or_none(sample["subject"] or sample["survived_subject"]),
            **{name: public_or_none(sample[name]) for name in _TEXTS},
            **{name: sample[name] for name in ("evidence_line", "confidence", "transient", "signature", "date")},
            "hint": public_or_none(advice.hint),
            "commands": advice.commands,
            "last_built": built
            and {"date": built["date"], **{name: public_or_none(built[name]) for name in _TEXTS[:3]}},
            "changes": list(_changes(built, sample, advice)) if built else [],
            "acknowledgement": self._acknowledgements.get(sample["signature"]),
            "log_url": self.log_link(sample),
        }


def _changes(built: Row, failed: Row, advice: Advice) -> Iterator[Row]:
    """What only one of the two logs shows is no change. `suspect` marks what the failure itself points at."""

    def change(name: str, before: str | None, after: str | None, suspect: bool = False) -> Row:
        return {
            "name": public(name),
            "before": public_or_none(before),
            "after": public_or_none(after),
            "suspect": suspect,
        }

    for column, name in _COMPARED.items():
        if built[column] and failed[column] and built[column] != failed[column]:
            yield change(name, built[column], failed[column])
    if built["installed"] and failed["installed"]:
        before, after = ({row["name"]: row["version"] for row in build["installed"]} for build in (built, failed))
        for name in sorted(before | after):
            if before.get(name) != after.get(name):
                yield change(name, before.get(name), after.get(name), is_named(name, failed, advice))


def _address(url: str | None) -> str | None:
    """One that held a credential would lead nowhere without it."""
    return url if url and url.lower().startswith(("https://", "http://")) and public(url) == url else None
