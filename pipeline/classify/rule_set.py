"""Reads and checks the rules, and lays them out as tables for the engine. docs/rules.md explains each key."""

import tomllib
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import polars as pl
import xxhash

from pipeline.classify.rule_syntax import CLASSES, PLACES, TIERS, Rule, RuleError, parse_rule
from pipeline.data_files import folder_of, read_toml
from pipeline.errors import PiplakeError
from pipeline.extract.reader_id import READER_ID, digest_of_data
from pipeline.scan.keywords import keywords
from pipeline.scan.patterns import capturing_only, group_names

# Raise it when a change to the code in classify/ can give a log another row: reclassify then reads old logs again.
ENGINE_VERSION = 7

_COLUMNS = {
    "rule_id": pl.String,
    "error_class": pl.String,
    "error_category": pl.String,
    "pattern": pl.String,
    "has_subject": pl.Boolean,
    "unless": pl.String,
    "context": pl.String,
    "reach": pl.Int32,
    "fixed_subject": pl.String,
    "subject_form": pl.String,
    "own_package": pl.Boolean,
    "tier": pl.UInt8,
    "place": pl.UInt16,
    "is_users": pl.Boolean,
    "confidence": pl.String,
    "transient": pl.Boolean,
}


@dataclass(frozen=True, eq=False)
class RuleSet:
    id: str
    rules: tuple[Rule, ...]

    @cached_property
    def matchers(self) -> pl.DataFrame:
        """One row per pattern, in order of rank; its position is the `matcher`."""
        rows = [_row(rule, pattern) for rule in self.rules for pattern in rule.patterns]
        return pl.DataFrame(rows, schema=_COLUMNS, orient="row")

    @cached_property
    def triggers(self) -> pl.DataFrame:
        """`keyword` and `matcher`: every match holds a keyword; NULL where none is known."""
        rows: list[tuple[str | None, int]] = []
        for matcher, pattern in enumerate(pattern for rule in self.rules for pattern in rule.patterns):
            rows += [(word, matcher) for word in keywords(pattern)] or [(None, matcher)]
        return pl.DataFrame(rows, schema={"keyword": pl.String, "matcher": pl.UInt32}, orient="row")

    @property
    def sees_noise(self) -> bool:
        return any(rule.where == "any_line" for rule in self.rules)


@lru_cache(maxsize=8)
def load_rules(user_toml: str | None = None) -> RuleSet:
    """The user's rules, then the built-in ones. Examples are not tried here: see rules_file.py."""
    built_in, digest = _built_in()
    entries = _entries(user_toml or "")
    users = [parse_rule(entry, number, is_users=True) for number, entry in enumerate(entries, 1)]
    taken = {rule.id for rule in built_in}
    for rule in users:
        if rule.id in taken:
            raise RuleError(rule.id, "another rule, yours or built in, has this id")
        taken.add(rule.id)
    return RuleSet(
        xxhash.xxh3_64_hexdigest(f"{ENGINE_VERSION} {READER_ID} {digest} {users}".encode()), (*users, *built_in)
    )


@cache
def _built_in() -> tuple[list[Rule], str]:
    entries = [
        entry for path in sorted(folder_of(__package__).glob("rules/*.toml")) for entry in read_toml(path)["rule"]
    ]
    rules = [parse_rule(entry, number, is_users=False) for number, entry in enumerate(entries, 1)]
    return rules, digest_of_data(__package__)


def _entries(toml: str) -> list[dict[str, Any]]:
    try:
        document = tomllib.loads(toml)
    except tomllib.TOMLDecodeError as error:
        raise PiplakeError(f"the rules are not valid TOML: {error}. Put patterns in 'single quotes'.") from None
    entries = document.pop("rule", [])
    if document or not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        found = next(iter(document), "rule")
        raise PiplakeError(f"each rule must stand under a [[rule]] line, but '{found}' does not")
    return entries


def _row(rule: Rule, pattern: str) -> tuple[object, ...]:
    context = rule.preceded_by or rule.followed_by
    return (
        rule.id,
        rule.error_class,
        rule.error_category,
        capturing_only("subject", rule.runnable(pattern)),
        "subject" in group_names(pattern),
        rule.unless and rule.runnable(rule.unless),
        context and capturing_only("subject", rule.runnable(context)),
        -rule.within if rule.preceded_by else rule.within,
        rule.subject,
        # These rules capture a name only to compare it with the package's.
        "none" if rule.own_package and not rule.is_users else CLASSES.get(rule.error_class, {}).get("subject"),
        rule.own_package,
        TIERS[rule.tier],
        PLACES[rule.where],
        rule.is_users,
        rule.confidence,
        rule.transient,
    )
