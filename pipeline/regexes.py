"""Derives from a pattern what makes it cheap to run, so that sieves cannot drift from the patterns."""

import re
import warnings
from collections.abc import Iterable, Iterator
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
_LONG_ENOUGH = 20
_MOST_SPELLINGS = 12
_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT)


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
    """The most telling set of literals of which each match of the parsed sequence holds one."""
    choices: list[set[str]] = []
    run = {""}
    for operator, argument in _ungrouped(sequence):
        spellings = _spellings(operator, argument)
        if spellings and len(run) * len(spellings) <= _MOST_SPELLINGS:
            choices.append(run)
            run = {start + end for start in run for end in spellings}
            continue
        choices.append(run)
        run = spellings or {""}
        if operator is _parser.BRANCH:
            choices.append(set().union(*map(_required, argument[1])))
        elif operator in _REPEATS and argument[0] > 0:
            choices.append(_required(argument[2]))
    return max([*choices, run], key=lambda literals: (min(_shortest(literals), _LONG_ENOUGH), -len(literals)))


def _ungrouped(sequence: Any) -> Iterator[tuple[Any, Any]]:
    for operator, argument in sequence:
        if operator is _parser.SUBPATTERN:
            yield from _ungrouped(argument[-1])
        else:
            yield operator, argument


def _spellings(operator: Any, argument: Any) -> set[str] | None:
    """All that one parsed element can match, if that is only a few literals."""
    if operator is _parser.LITERAL:
        # \< and \> are word boundaries to Polars, and the search folds only ASCII case.
        return {chr(argument).lower()} if argument < 128 and chr(argument) not in "<>" else None
    if operator is _parser.IN:
        options = [[item] for item in argument]
    elif operator is _parser.BRANCH:
        options = argument[1]
    elif operator in _REPEATS and argument[:2] == (0, 1):
        options = [[], argument[2]]
    else:
        return None
    found: set[str] = set()
    for option in options:
        texts = {""}
        for element in _ungrouped(option):
            endings = _spellings(*element)
            if not endings or len(texts) * len(endings) > _MOST_SPELLINGS:
                return None
            texts = {start + end for start in texts for end in endings}
        found |= texts
    return found if len(found) <= _MOST_SPELLINGS else None
