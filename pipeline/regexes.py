"""Derives from a pattern what makes it cheap to run, so that sieves cannot drift from the patterns."""

import re
import warnings
from collections.abc import Iterable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_ASCII = {
    r"\w": "[[:word:]]",
    r"\W": "[[:^word:]]",
    r"\d": "[[:digit:]]",
    r"\D": "[[:^digit:]]",
    r"\s": "[[:space:]]",
    r"\S": "[[:^space:]]",
    r"\b": r"(?-u:\b)",
}
_GROUP_NAME = re.compile(r"\(\?P?<(\w+)>")
_ESCAPE_SET_OR_GROUP = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*\]|\(\?P?<(\w+)>|\((?!\?)")
_SHORTEST_KEYWORD = 3


def ascii_classes(pattern: str) -> str:
    """Unicode classes take ten times as long to compile, and Polars compiles again for each batch."""
    return re.sub(r"\\.", lambda escape: _ASCII.get(escape[0], escape[0]), pattern)


def group_names(pattern: str) -> list[str]:
    return _GROUP_NAME.findall(pattern)


def capturing_only(name: str, pattern: str) -> str:
    """With the group of that name as group 1, if there is one, and no other group."""

    def rewritten(token: re.Match[str]) -> str:
        return token[0] if not token[0].startswith("(") else "(" if token[1] == name else "(?:"

    return _ESCAPE_SET_OR_GROUP.sub(rewritten, pattern)


def any_of(patterns: Iterable[str]) -> str:
    return "(?:" + "|".join(f"(?:{_GROUP_NAME.sub('(?:', pattern)})" for pattern in patterns) + ")"


def keywords(pattern: str) -> list[str]:
    """Lower-case literals of which every match holds one; empty if there are none worth searching for."""
    try:
        with warnings.catch_warnings(action="error"):  # Python warns of the nested sets that it reads otherwise
            found = _required(_parser.parse(pattern))
    except (re.error, FutureWarning):
        return []
    return sorted(found) if _shortest(found) >= _SHORTEST_KEYWORD else []


def _shortest(literals: set[str]) -> int:
    return min(map(len, literals), default=0)


def _required(sequence: Any) -> set[str]:
    choices: list[set[str]] = []
    literal = ""
    for operator, argument in sequence:
        # \< and \> are word boundaries to Polars; the search folds only ASCII case.
        if operator is _parser.LITERAL and argument < 128 and chr(argument) not in "<>":
            literal += chr(argument).lower()
            continue
        choices.append({literal})
        literal = ""
        if operator is _parser.SUBPATTERN:
            choices.append(_required(argument[-1]))
        elif operator is _parser.BRANCH:
            choices.append(set().union(*map(_required, argument[1])))
        elif operator in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and argument[0] > 0:
            choices.append(_required(argument[2]))
    return max([*choices, {literal}], key=_shortest)
