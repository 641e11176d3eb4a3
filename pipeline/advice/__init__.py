"""A build's row to a hint and commands to paste. The texts are the data files of this folder.

The view `fixes` is made from the same files, by lake/advice_sql.py.
"""

import tomllib
from functools import lru_cache
from typing import NamedTuple

from pipeline.advice.entries import first_fitting
from pipeline.advice.facts import Build, facts_of, header_folder, with_backend


class Advice(NamedTuple):
    hint: str | None
    commands: list[str]
    action: str = ""  # as in cures.toml
    wanted: str = ""  # what to pin, install or set

    def as_json(self) -> dict[str, object]:
        return {"hint": self.hint, "commands": self.commands}


def advise(
    build: Build, user_rules: str | None = None, *, suspect: str | None = None, newer: str | None = None
) -> Advice:
    """What to do about a row of builds: about its failure, or about the extension that a success lacks.

    A lake may know more. `suspect` is a constraint that keeps out the requirement which broke such builds, as
    `cython<3.2.0`, and `newer` is a later release that has built.
    """
    facts = facts_of(build, suspect, newer)
    if not facts["error_class"]:
        return Advice(None, [])
    cure = first_fitting("cure", facts) or {}
    facts |= {"action": cure.get("action", ""), "wanted": cure.get("wanted", "").format_map(facts)}
    facts["with_backend"] = with_backend(facts)
    way, note = first_fitting("way", facts) or {}, first_fitting("note", facts) or {}
    folder = header_folder(facts)
    sentences = (
        facts["blocked"] and f"This is about its requirement `{facts['culprit']}`.",
        _own_hints(user_rules).get(facts["rule_id"]) or cure.get("hint", "").format_map(facts),
        folder and f"If the build does not look in `{folder}`, add that to `CPATH`.",
        note.get("hint", "").format_map(facts),
        facts["newer"] and f"Release `{facts['newer']}` has built.",
    )
    commands = [command.format_map(facts) for command in way.get("commands", [])]
    return Advice(" ".join(filter(None, sentences)) or None, commands, facts["action"], facts["wanted"])


@lru_cache(maxsize=4)
def _own_hints(user_rules: str | None) -> dict[str, str]:
    return {rule["id"]: rule.get("hint", "") for rule in tomllib.loads(user_rules or "").get("rule", [])}
