"""Reads the data files, each once, and finds the entry that fits a build."""

import csv
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from pipeline.data_files import folder_of, read_toml

Entry = dict[str, Any]
_FOLDER = folder_of(__package__)
_SEARCHED = ("evidence", "text")


def first_fitting(kind: str, facts: Mapping[str, str]) -> Entry | None:
    """`kind` is system, cure, way or note."""
    for entry in _for_class(kind, facts["error_class"]):
        if all(_fits(name, pattern, facts[name]) for name, pattern in entry.get("when", {}).items()):
            return entry
    return None


@cache
def entries(kind: str) -> list[Entry]:
    return list(read_toml(_FOLDER / f"{kind}s.toml")[kind])


@cache
def system_labels() -> list[str]:
    return list(read_toml(_FOLDER / "systems.toml")["labels"])


@cache
def rows(name: str, *key: str) -> dict[tuple[str, ...], dict[str, str]]:
    """Those of a CSV file, by the lower-cased values of the columns `key`."""
    found = csv.DictReader((_FOLDER / f"{name}.csv").read_text(encoding="utf-8").splitlines())
    return {tuple(row[column].lower() for column in key): row for row in found}


@cache
def _for_class(kind: str, error_class: str) -> list[Entry]:
    return [entry for entry in entries(kind) if error_class in entry.get("classes", [error_class])]


def _fits(name: str, pattern: str, value: str) -> bool:
    return bool((_compiled(pattern).search if name in _SEARCHED else _compiled(pattern).fullmatch)(value))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)
