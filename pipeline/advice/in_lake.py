"""Advice in a lake, which knows more than one log: a suspect requirement, or a later release that has built."""

from collections.abc import Callable, Sequence
from typing import Any

from pipeline.advice import Advice, advise
from pipeline.advice.facts import Build
from pipeline.lake.literals import literal

Ask = Callable[[str], list[dict[str, Any]]]
_MOST_IN_A_LIST = 500


def advise_all(ask: Ask, builds: Sequence[Build], user_rules: str | None) -> list[Advice]:
    """For whole rows of builds, in their order. `ask` runs a query on a connection that has the views."""
    failures = [build for build in builds if build["outcome"] == "failure"]
    logs = {str(build["log_id"]) for build in failures}
    packages = {literal(build["package"]) for build in failures if build["package"]}

    def among(helper: str, column: str, values: set[str]) -> list[dict[str, Any]]:
        condition = f"{column} IN ({', '.join(values)})" if len(values) <= _MOST_IN_A_LIST else "true"
        return ask(f"FROM {helper}() WHERE {condition}") if values else []

    suspects = {_key(row): f"{row['requirement']}<{row['version']}" for row in among("_suspected", "log_id", logs)}
    newer = {_key(row): row["newer"] for row in among("_outdated", "package", packages)}
    return [
        advise(build, user_rules, suspect=suspects.get(_key(build)), newer=newer.get(_key(build))) for build in builds
    ]


def _key(row: Build) -> tuple[int, int]:
    return row["log_id"], row["run"]
