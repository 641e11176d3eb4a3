"""Turns patterns into tables, so that a loop can match them all at once with one look-up for each byte."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np

from pipeline.scan.primitives import Array

# The next state by state and byte, the marks of the patterns that end in each state, and a sieve for searching.
# State 0 matches nothing more, and state 1 is the start.
Automaton = tuple[Array, Array, Array]

_LINE_END = frozenset(b"\n")
_ASCII, _NOT_ASCII = frozenset(range(128)) - _LINE_END, frozenset(range(128, 256))
_IGNORE_CASE = int(re.IGNORECASE)
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


def automaton(patterns: Mapping[int, Iterable[str]]) -> Automaton:
    """Each pattern ends in its key, a bit. `$` takes a newline, which nothing else does.

    `.` and a negated set take one byte, and `\\b` counts only at the end of a pattern.
    """
    graph = _Graph()
    starts = [graph.add(pattern, mark) for mark, some in patterns.items() for pattern in some]
    states = [frozenset[int](), graph.reach(starts)]
    numbers = {state: number for number, state in enumerate(states)}
    moves = bytearray()
    for state in states:  # which grows meanwhile
        row = array("H", bytes(512))
        for taken, nodes in graph.ways_on(state):
            if (target := graph.reach(nodes)) not in numbers:
                numbers[target] = len(states)
                states.append(target)
            number = numbers[target]
            for byte in taken:
                row[byte] = number
        moves += row.tobytes()
    table = np.frombuffer(moves, np.uint16).reshape(-1, 256)
    marks = np.array([sum({graph.marks.get(node, 0) for node in state}) for state in states], np.int64)
    return table, marks, _sieve(table, marks)


def _sieve(table: Array, marks: Array) -> Array:
    """By pair of bytes: a bit for where it leads from the start, and 8 higher, the bits of all that it may follow.

    So two look-ups tell of nearly any four bytes that no match starts with them. Bit 0 is for a match within two.
    """
    table = np.where(marks[:, None] > 0, np.arange(len(table))[:, None], table)  # a match stays one
    after_pair = table[table[1]].T
    bits = np.where(marks > 0, 1, 2 << np.arange(len(table)) % 7).astype(np.uint16)
    bits[0] = 0
    sieve = bits[after_pair]
    for state in set(table[table[1][table[1] > 0]].ravel().tolist()):
        sieve |= (table[table[state]].T > 0) * (bits[state] << 8)
    return np.ravel(sieve)


class _Graph:
    """A node takes one of some bytes and leads to the next, or takes none and leads to several."""

    def __init__(self) -> None:
        self.marks: dict[int, int] = {}
        self._nodes: list[tuple[frozenset[int], list[int]]] = []

    def add(self, pattern: str, mark: int) -> int:
        self.marks[end := self._node([])] = mark
        parsed = _parser.parse(pattern)
        return self._sequence(parsed, end, parsed.state.flags)

    def reach(self, nodes: Iterable[int]) -> frozenset[int]:
        """Those nodes, and all to which they lead without a byte."""
        found, waiting = set(), list(nodes)
        while waiting:
            if (node := waiting.pop()) not in found:
                found.add(node)
                if not self._nodes[node][0]:
                    waiting += self._nodes[node][1]
        return frozenset(found)

    def ways_on(self, state: frozenset[int]) -> list[tuple[frozenset[int], list[int]]]:
        """Sets of bytes that do not overlap, and the nodes to which each leads."""
        alike: dict[frozenset[int], list[int]] = defaultdict(list)
        for taken, after in (self._nodes[node] for node in state if self._nodes[node][0]):
            alike[taken] += after
        if len(alike) == 1 or all(len(taken) == 1 for taken in alike):
            return list(alike.items())
        ways: list[tuple[frozenset[int], list[int]]] = []
        for taken, after in alike.items():
            new = taken.difference(*(old for old, _ in ways))
            split = (part for old, nodes in ways for part in ((old & taken, nodes + after), (old - taken, nodes)))
            ways = [way for way in (*split, (new, after)) if way[0]]
        return ways

    def _node(self, after: list[int], taken: frozenset[int] = frozenset()) -> int:
        self._nodes.append((taken, after))
        return len(self._nodes) - 1

    def _sequence(self, items: Any, after: int, flags: int) -> int:
        for kind, value in reversed(list(items)):
            if kind is _parser.LITERAL and value < 128 and not flags & _IGNORE_CASE:  # most are
                after = self._node([after], frozenset([value]))
            else:
                after = self._item(kind.name, value, after, flags)
        return after

    def _item(self, kind: str, value: Any, after: int, flags: int) -> int:
        match kind, value:
            case "SUBPATTERN", (_, on, off, items):
                return self._sequence(items, after, (flags | on) & ~off)
            case "BRANCH", (_, options):
                return self._node([self._sequence(option, after, flags) for option in options])
            case "MAX_REPEAT" | "MIN_REPEAT", (least, most, items):
                rest = self._node([after])
                if most == _parser.MAXREPEAT:
                    self._nodes[rest][1].append(self._sequence(items, rest, flags))
                for _ in range(0 if most == _parser.MAXREPEAT else most - least):
                    rest = self._node([after, self._sequence(items, rest, flags)])
                return self._sequence(list(items) * least, rest, flags)
            case "AT", _parser.AT_END:
                return self._node([after], _LINE_END)
            case "AT", _parser.AT_BOUNDARY if after in self.marks:
                return self._node([after], _category("NOT_WORD") | _LINE_END)
            case "AT", _:
                return after
            case "ANY", _:
                return self._node([after], _ASCII | _NOT_ASCII)
            case "LITERAL" | "NOT_LITERAL", _:
                return self._set([(_parser.LITERAL, value)], kind == "NOT_LITERAL", after, flags)
            case "IN", _:
                negated = value[0][0] == _parser.NEGATE
                return self._set(value[negated:], negated, after, flags)
        raise ValueError(f"the scanner cannot match {kind} in a pattern")

    def _set(self, members: Any, negated: bool, after: int, flags: int) -> int:
        taken, options = set[int](), []
        for kind, value in members:
            if kind == _parser.CATEGORY:
                taken |= _category(value.name.removeprefix("CATEGORY_"))
                continue
            for code in range(value[0], value[1] + 1) if kind == _parser.RANGE else [value]:
                if code < 128:
                    taken |= {code, ord(chr(code).swapcase()) if flags & _IGNORE_CASE else code}
                else:
                    options.append(after)
                    for byte in reversed(chr(code).encode()):
                        options[-1] = self._node([options[-1]], frozenset([byte]))
        if negated:
            return self._node([after], (_ASCII | _NOT_ASCII) - taken)
        options += [self._node([after], frozenset(taken))] if taken else []
        return options[0] if len(options) == 1 else self._node(options)


@cache
def _category(name: str) -> frozenset[int]:
    members = frozenset(b"".join(re.findall(_CATEGORIES[name.removeprefix("NOT_")].encode(), bytes(_ASCII))))
    return (_ASCII | _NOT_ASCII) - members if name.startswith("NOT_") else members
