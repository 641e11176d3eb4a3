"""The data files of advice/ as SQL, so that the views advise as explain does, also where piplake is not installed."""

import csv
from collections.abc import Callable
from string import Formatter
from typing import Any

from pipeline.data_files import folder_of, read_toml
from pipeline.lake.literals import literal

Entry = dict[str, Any]
_FOLDER = folder_of("pipeline") / "advice"
_SEARCHED = ("evidence", "text")


def macros() -> list[str]:
    system = _first_fitting("system", lambda system: literal(system["name"]))
    distro = ", ".join(f"labels[{literal(key)}]" for key in read_toml(_FOLDER / "systems.toml")["labels"])
    return [
        _table("_apt_packages", "debian.csv", "error_class", "subject", "apt_package"),
        _table("_other_systems", "other_systems.csv", "debian", "fedora", "alpine", "arch", "macos", "conda"),
        _table("_projects", "projects.csv", "name", "project"),
        f"CREATE OR REPLACE MACRO _distro(labels) AS lower(concat_ws(' ', {distro}));",
        f"CREATE OR REPLACE MACRO _system(shown, tool, platform, text, distro) AS coalesce(shown, {system}, 'debian');",
    ]


def expressions() -> dict[str, str]:
    """What stands for $cure and $command in sql/. Each reads the facts of advice/facts.py as columns."""
    return {
        "cure": _first_fitting("cure", _cure),
        "command": _first_fitting("way", lambda way: _filled(" && ".join(way["commands"]))),
    }


def _cure(cure: Entry) -> str:
    return f"[{', '.join(_filled(cure.get(key, '')) for key in ('kind', 'action', 'wanted'))}]"


def _first_fitting(kind: str, value: Callable[[Entry], str]) -> str:
    branches = []
    for entry in read_toml(_FOLDER / f"{kind}s.toml")[kind]:
        tests = [f"error_class IN ({', '.join(map(literal, entry['classes']))})"] if "classes" in entry else []
        tests += [
            f"""{"regexp_matches" if name in _SEARCHED else "regexp_full_match"}("{name}", {literal(pattern)})"""
            for name, pattern in entry.get("when", {}).items()
        ]
        branches.append(f"WHEN {' AND '.join(tests)} THEN {value(entry)}")
    return f"CASE {' '.join(branches)} END"


def _filled(template: str) -> str:
    parts = [
        part
        for text, fact, _, _ in Formatter().parse(template)
        for part in (text and literal(text), fact and f'"{fact}"')
        if part
    ]
    return " || ".join(parts) or "''"


def _table(name: str, file: str, *columns: str) -> str:
    rows = list(csv.DictReader((_FOLDER / file).read_text(encoding="utf-8").splitlines()))
    # One string a column binds many times faster than a VALUES list.
    lists = (f"unnest(string_split({literal(','.join(row[it] for row in rows))}, ',')) AS {it}" for it in columns)
    return f"CREATE OR REPLACE MACRO {name}() AS TABLE SELECT {', '.join(lists)};"
