"""Reads the data files, each once, and finds the entry that fits a build."""

import csv
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

Entry = dict[str, Any]
_SEARCHED = ("evidence", "text")


def first_fitting(kind: str, facts: Mapping[str, str]) -> Entry | None:
    """`kind` is system, cure, way or note."""
    for entry in _for_class(kind, facts["error_class"]):
        if all(_fits(name, pattern, facts[name]) for name, pattern in entry.get("when", {}).items()):
            return entry
    return None


@cache
def entries(kind: str) -> list[Entry]:
    return list(tomllib.loads(_text(f"{kind}s.toml"))[kind])


@cache
def system_labels() -> list[str]:
    return list(tomllib.loads(_text("systems.toml"))["labels"])


@cache
def rows(name: str, *key: str) -> dict[tuple[str, ...], dict[str, str]]:
    """Those of a CSV file, by the lower-cased values of the columns `key`."""
    found = csv.DictReader(_text(f"{name}.csv").splitlines())
    return {tuple(row[column].lower() for column in key): row for row in found}


@cache
def _for_class(kind: str, error_class: str) -> list[Entry]:
    return [entry for entry in entries(kind) if error_class in entry.get("classes", [error_class])]


def _fits(name: str, pattern: str, value: str) -> bool:
    return bool((_compiled(pattern).search if name in _SEARCHED else _compiled(pattern).fullmatch)(value))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
