"""One rule: its keys and their checks."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import polars as pl

from pipeline.data_files import folder_of, read_toml
from pipeline.errors import PiplakeError
from pipeline.scan.patterns import ascii_classes

CLASSES: dict[str, dict[str, Any]] = read_toml(folder_of(__package__) / "classes.toml")


class Tier(IntEnum):
    """Strongest first."""

    DECISIVE = 0
    CAUSE = 1
    SYMPTOM = 2
    HINT = 3
    GENERIC = 4
    FALLBACK = 5


TIERS = {tier.name.lower(): tier.value for tier in Tier}
# Where in a failed command's lines a rule may match: one bit each.
_PLACES = (
    "any_line",
    "output_or_crash",
    "output",
    "crash",
    "exception",
    "last_words",
    "final_message",
    "last_line",
    "tests",
)
PLACES = {name: 1 << bit for bit, name in enumerate(_PLACES)}
FARTHEST_CONTEXT = 200
CONFIDENCES = ("high", "medium", "low")

# Parts that the built-in patterns share, written as {NAME}.
FRAGMENTS: dict[str, str] = read_toml(folder_of(__package__) / "fragments.toml")

_TEXTS = ("id", "error_class", "error_category", "subject", "hint", "tier", "where", "confidence")
_PATTERNS = ("unless", "preceded_by", "followed_by")
_KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(_TEXTS + _PATTERNS, ((str,), "text")),
    "pattern": ((str, list), "text or a list of texts"),
    "within": ((int,), "a whole number"),
    "own_package": ((bool,), "true or false"),
    "transient": ((bool,), "true or false"),
    "examples": ((list,), "a list"),
    "counter_examples": ((list,), "a list"),
}


class RuleError(PiplakeError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"rule '{name}': {problem}")


@dataclass(frozen=True)
class Example:
    line: str
    subject: str | None = None


@dataclass(frozen=True)
class Rule:
    """Its repr holds all that can change a row, and nothing else: the rule set's id is made from it."""

    id: str
    error_class: str
    error_category: str
    patterns: tuple[str, ...]
    tier: str
    where: str
    confidence: str
    is_users: bool
    subject: str | None = None
    unless: str | None = None
    preceded_by: str | None = None
    followed_by: str | None = None
    within: int = 10
    own_package: bool | None = None
    transient: bool | None = None
    hint: str | None = field(default=None, repr=False)
    examples: tuple[Example, ...] = field(default=(), repr=False)
    counter_examples: tuple[str, ...] = field(default=(), repr=False)

    def runnable(self, pattern: str) -> str:
        return pattern if self.is_users else ascii_classes(pattern)


def parse_rule(entry: dict[str, Any], number: int, *, is_users: bool) -> Rule:
    name = str(entry.get("id") or f"number {number}")
    if problem := _wrong_key(entry) or _wrong_value(entry):
        raise RuleError(name, problem)
    written = entry["pattern"]
    fill = (lambda pattern: pattern) if is_users else _with_fragments
    defaults: dict[str, Any] = (
        {"tier": "decisive", "where": "any_line"} if is_users else {"tier": "cause", "where": "output"}
    )
    tier = TIERS[entry.get("tier", defaults["tier"])]
    defaults["confidence"] = "high" if tier <= Tier.SYMPTOM else "medium" if tier < Tier.FALLBACK else "low"
    if not is_users:
        defaults["transient"] = CLASSES[entry["error_class"]].get("transient", False)
    derived = {
        "error_category": entry.get("error_category") or CLASSES[entry["error_class"]]["category"],
        "patterns": tuple(map(fill, [written] if isinstance(written, str) else written)),
        "examples": tuple(Example(it) if isinstance(it, str) else Example(**it) for it in entry.get("examples", [])),
        "counter_examples": tuple(entry.get("counter_examples", [])),
        **{key: fill(entry[key]) for key in _PATTERNS if key in entry},
    }
    fields: dict[str, Any] = defaults | entry | derived
    del fields["pattern"]
    return Rule(**fields, is_users=is_users)


def _with_fragments(pattern: str) -> str:
    # Backwards, as a fragment may use those above it.
    for name, fragment in reversed(FRAGMENTS.items()):
        pattern = pattern.replace(f"{{{name}}}", fragment)
    # A long pattern goes on in the next line after a backslash.
    return pattern.replace("\\\n", "")


def _wrong_key(entry: dict[str, Any]) -> str | None:
    for key, value in entry.items():
        if key not in _KEYS:
            return f"unknown key '{key}'. The keys are {', '.join(_KEYS)}"
        types, wanted = _KEYS[key]
        if type(value) not in types:
            return f"{key} must be {wanted}"
    return next((f"it has no {key}" for key in ("id", "error_class", "pattern") if not entry.get(key)), None)


def _wrong_value(entry: dict[str, Any]) -> str | None:
    error_class, category = entry["error_class"], entry.get("error_category")
    if error_class not in CLASSES and not category:
        return f"unknown class '{error_class}'. Give an error_category for a new one, or use: {', '.join(CLASSES)}"
    if error_class in CLASSES and category not in (None, CLASSES[error_class]["category"]):
        return f"{error_class} belongs to the category {CLASSES[error_class]['category']}"
    for key, allowed in (("tier", TIERS), ("where", PLACES), ("confidence", CONFIDENCES)):
        if key in entry and entry[key] not in allowed:
            return f"{key} must be one of {', '.join(allowed)}"
    if "preceded_by" in entry and "followed_by" in entry:
        return "it may have preceded_by or followed_by, but not both"
    if not 1 <= entry.get("within", 1) <= FARTHEST_CONTEXT:
        return f"within must be from 1 to {FARTHEST_CONTEXT}"
    for key in ("pattern", "counter_examples"):
        if not all(isinstance(text, str) for text in entry.get(key, [])):
            return f"{key} must hold only texts"
    if not all(map(_is_example, entry.get("examples", []))):
        return 'an example must be "a line" or { line = "a line", subject = "what it names" }'
    return None


def _is_example(example: object) -> bool:
    if not isinstance(example, dict):
        return isinstance(example, str)
    return set(example) - {"subject"} == {"line"} and all(isinstance(value, str) for value in example.values())


def check_patterns(rule: Rule) -> None:
    for pattern in filter(None, (*rule.patterns, rule.unless, rule.preceded_by, rule.followed_by)):
        try:
            matches_all = pl.Series([""]).str.contains(rule.runnable(pattern)).item()
        except pl.exceptions.ComputeError as error:
            reasons = [line.removeprefix("error: ") for line in str(error).splitlines() if line.startswith("error: ")]
            raise RuleError(rule.id, f"'{pattern}' is no valid pattern: {reasons[0] if reasons else error}") from None
        if matches_all:
            raise RuleError(rule.id, f"'{pattern}' matches an empty line, so it says nothing")
