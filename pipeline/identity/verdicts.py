"""What a farm says of a log, where that makes the log one build."""

import json
from collections.abc import Mapping
from typing import NamedTuple

_WORDS = {
    "success": "success, succeeded, successful, pass, passed, passing, ok, built, t, true, y, yes",
    "failure": "failure, fail, failed, failing, error, errored, broken, f, false, n, no",
    "timeout": "timeout, timed out, timed_out, timed-out, timedout, time out, time-out",
}
# A spreadsheet writes true and false in its own language.
_TRANSLATED = {"success": "wahr, vrai, verdadero, verdadeiro, vero, waar", "failure": "falsch, faux, falso, onwaar"}
STATUS_WORDS = {
    word: status for words in (_WORDS, _TRANSLATED) for status, text in words.items() for word in text.split(", ")
}

# logs.reason for piwheels' note in place of a log. Whatever the farm says, that was no build.
IMPORTED_BY_HAND = "imported by hand"
BY_PATH, BY_LABEL, BY_BUILD_ID = "path", "label", "build_id"


class Verdict(NamedTuple):
    by: str  # a row that names the file's path, the label `outcome`, or a row with the file's build id
    status: str  # success, failure or timeout
    package: str  # empty if the farm names none

    def __str__(self) -> str:
        """For logs.verdict."""
        return " ".join(self)

    @classmethod
    def from_text(cls, text: str) -> "Verdict":
        return cls(*text.split(" ", 2))


def verdict_of(farm_row: str | None, labels: Mapping[str, str]) -> str | None:
    """`farm_row` is as in logs, and wins."""
    if farm_row:
        row = json.loads(farm_row)
        return of_row(BY_PATH, row["status"], row["timed_out"], row["package"])
    status = STATUS_WORDS.get(labels.get("outcome", "").strip().lower())
    return status and str(Verdict(BY_LABEL, status, labels.get("package", "")))


def of_row(by: str, status: bool, timed_out: bool | None, package: str | None) -> str:
    return str(Verdict(by, "success" if status else "timeout" if timed_out else "failure", package or ""))


def path_in(farm_row: str | None) -> str | None:
    return json.loads(farm_row)["path"] if farm_row else None


def say_the_same(farm_row: str | None, other: str | None) -> bool:
    """Apart from their paths."""
    return bool(json.loads(farm_row or "{}") | {"path": None} == json.loads(other or "{}") | {"path": None})
