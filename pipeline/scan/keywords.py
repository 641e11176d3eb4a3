"""Finds the words that every match of a pattern holds or starts with, so that it need be tried only on such lines.

Patterns are in Rust's syntax, which Python's parser reads differently. Where in doubt, there are no keywords.
"""

import re
from collections.abc import Iterator
from functools import cache
from string import digits
from typing import NamedTuple

_SHORTEST_KEYWORD = 3
_LONG_ENOUGH = 20
_MOST_SPELLINGS = 12
START_LENGTH = 4
_ESCAPE = r"\\(?:[pPxuUb]\{[^}]*\}|[pP].|x..|u.{4}|U.{8}|.)"
_ESCAPED_SIGN = r"\\[][().+*?|$]|\\x2[27]"
_TOKEN = re.compile(
    rf"""(?P<flags>\(\?[a-zA-Z-]+\))
    |(?P<open>\((?:\?P?<[^>]+>|\?[a-zA-Z-]*:)?)
    |(?P<set>\[\^?+\]?+(?:{_ESCAPE}|\[:\^?\w+:\]|[^\[\]\\])*\])
    |(?P<repeat>[?*+]|\{{[^}}]*\}})\??
    |(?P<words>(?:[A-Za-z0-9 :,_/='"!%;@`-]|{_ESCAPED_SIGN}){{2,}}(?![?*+{{]))
    |{_ESCAPE}|.""",
    re.VERBOSE | re.DOTALL,
)


class _Part(NamedTuple):
    exactly: set[str] | None  # all that it can match, if that is only a few texts
    holds: set[str]  # each match holds one of these
    starts: set[str]  # and starts with one of these


_ANYTHING = _Part(None, {""}, {""})


def keywords(pattern: str) -> list[str]:
    """Literals, with ASCII in lower case, of which every match holds one; empty if none is worth searching for."""
    found = _parsed(pattern).holds
    return sorted(found) if _shortest(found) >= _SHORTEST_KEYWORD else []


def starts(pattern: str) -> list[str]:
    """Short literals, with ASCII in lower case, of which every match starts with one. One may be empty.

    For a pattern that runs with `ascii_classes`.
    """
    return sorted(_parsed(pattern).starts)


def _parsed(pattern: str) -> _Part:
    tokens = list(_TOKEN.finditer(pattern))
    flags = "".join(re.findall(r"\(\?([a-zA-Z-]+)[:)]", pattern))
    if "x" in flags or any(token[0] == "[" for token in tokens):  # blanks that mean nothing, or a nested set
        return _ANYTHING
    return _sequence(_group(iter(tokens), folds_case="i" in flags))


def _group(tokens: Iterator[re.Match[str]], folds_case: bool) -> list[_Part]:
    """Reads up to the closing bracket. Without a choice, the parts stay apart, to join the literals around them."""
    options: list[list[_Part]] = [[]]
    last: list[_Part] = []
    for token in tokens:
        if token[0] == ")":
            break
        if token["repeat"]:
            del options[-1][len(options[-1]) - len(last) :]
            last = [_repeated(_sequence(last), token["repeat"])]
        elif token["open"]:
            last = _group(tokens, folds_case)
        elif token["words"]:
            last = [_literal(token[0])]
        else:
            last = [] if token["flags"] or token[0] == "|" else [_characters(token[0], folds_case)]
        options[-1] += last
        if token[0] == "|":
            options.append([])
    return options[0] if len(options) == 1 else [_choice(list(map(_sequence, options)))]


def _choice(parts: list[_Part]) -> _Part:
    exactly = {text for part in parts for text in part.exactly or ()}
    is_exact = all(part.exactly for part in parts) and len(exactly) <= _MOST_SPELLINGS
    holds = {text for part in parts for text in part.holds}
    return _Part(exactly if is_exact else None, holds, {text for part in parts for text in part.starts})


def _sequence(parts: list[_Part]) -> _Part:
    if len(parts) == 1:
        return parts[0]
    choices, run, unbroken = [], {""}, True
    for exactly, holds, _ in parts:
        choices += [run, holds]
        if exactly and len(run) * len(exactly) <= _MOST_SPELLINGS:
            run = {start + end for start in run for end in exactly}
        else:
            run, unbroken = exactly or {""}, False
    choices = [texts for texts in (*choices, run) if "" not in texts]
    best = max(choices, default={""}, key=lambda texts: (min(_shortest(texts), _LONG_ENOUGH), -len(texts)))
    return _Part(run if unbroken else None, best, _starts(parts))


def _starts(parts: list[_Part]) -> set[str]:
    found = {""}
    for part in parts:
        found = {(start + end)[:START_LENGTH] for start in found for end in part.exactly or part.starts}
        if not part.exactly or min(map(len, found)) == START_LENGTH:
            break
    return found


def _one_of(texts: set[str]) -> _Part:
    return _Part(texts, texts, {text[:START_LENGTH] for text in texts})


@cache
def _literal(words: str) -> _Part:
    return _one_of({re.sub(_ESCAPED_SIGN, lambda sign: _character(sign[0]), words).lower()})


def _repeated(part: _Part, count: str) -> _Part:
    if count == "?":
        return _Part(part.exactly and part.exactly | {""}, {""}, {""})
    return part._replace(exactly=None) if re.match(r"\+|\{[1-9]", count) else _ANYTHING


@cache
def _characters(token: str, folds_case: bool) -> _Part:
    if token == r"\d":
        return _ANYTHING._replace(starts=set(digits))
    if token.startswith("["):
        inside = token[1:-1]
        spelled = [] if re.search(r"^\^|.-.|\[|&&|~~|--", inside) else re.findall(f"{_ESCAPE}|.", inside)
    else:
        spelled = [] if token in ".^$" else [token]
    found = set(map(_character, spelled))
    # The search folds the case of ASCII alone.
    if not found or "" in found or (folds_case and any(not it.isascii() and it != it.swapcase() for it in found)):
        return _ANYTHING
    found = {it.lower() if it.isascii() else it for it in found}
    return _one_of(found) if len(found) <= _MOST_SPELLINGS else _ANYTHING


def _character(spelled: str) -> str:
    """Empty for an escape that is no single character."""
    if re.fullmatch(r"\\x[0-7][0-9a-fA-F]", spelled):
        return chr(int(spelled[2:], 16))
    return spelled[-1] if re.fullmatch(r"[^\\]|\\[^\w<>]", spelled) else ""


def _shortest(texts: set[str]) -> int:
    return min(map(len, map(str.encode, texts)))
