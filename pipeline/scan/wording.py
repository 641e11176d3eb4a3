"""What wrappers and tools say, as the loops need it. The comments of wrappers.toml explain its fields."""

import re
from functools import cache, cached_property
from typing import NamedTuple

from pipeline.data_files import folder_of, read_toml
from pipeline.scan import loops
from pipeline.scan.automata import Automaton, automaton
from pipeline.scan.patterns import any_of

DATA = read_toml(folder_of(__package__) / "wrappers.toml")
GARBLED = {
    garbled: sign
    for sign in DATA["garbled"]["signs"]
    for code_page in DATA["garbled"]["code_pages"]
    if "\ufffd" not in (garbled := sign.encode().decode(code_page, "replace"))
}
_OF_A_PREFIX = "pattern", "proof", "pause", "resume", "restart"
# By name: patterns for the start of a line, and for any place in it.
_STARTS = {
    **{f"{entry['id']} {key}": [entry[key]] for entry in DATA["prefix"] for key in _OF_A_PREFIX if key in entry},
    **{name: [DATA["sections"][name]] for name in ("stdout", "stderr")},
    **{name: [DATA["log_file"][name]] for name in ("stamp", "opens")},
    "summary": [DATA["summary"]["opens"]],
    "continued": [DATA["continued"]["sign"]],
    "error record": [DATA["error_record"]["sign"]],
    "rewrite at the start": [entry["pattern"] for entry in DATA["rewrite"] if entry["pattern"].startswith("^")],
}
_ANYWHERE = {
    **{f"{entry['id']} sign": [entry["sign"]] for entry in DATA["prefix"] if "sign" in entry},
    "break": [entry["sign"] for entry in DATA["break"]],
    "quoted": [rf'"(?:{DATA["quoted"]["keys"]})" ?: ?["\[]'],
    "garbled": list(map(re.escape, GARBLED)),
    "rewrite": [entry["pattern"] for entry in DATA["rewrite"] if not entry["pattern"].startswith("^")],
}
MARK = {name: loops.INNER << bit for bit, name in enumerate([*_STARTS, *_ANYWHERE, "closing", "opening"], 1)}


class Landmarks(NamedTuple):
    """What the scanner must know of the tools' words. The bytes are how lines start."""

    openings: tuple[bytes, ...]  # the first line of a --log file
    links: tuple[bytes, ...] = ()  # the index's listing: two thirds of all bytes, and as a rule only counted
    kept_links: tuple[bytes, ...] = ()  # links that are always kept
    keeps_links: tuple[bytes, ...] = ()  # lines for which all links of their log are kept
    telling: tuple[str, ...] = ()  # not starts but patterns: the kinds of line that thinning spares
    margin_lines: tuple[str, ...] = ()  # patterns too: lines that only a tool prints, at column 0 unless nested,
    inner_lines: tuple[str, ...] = ()  # and those that it may indent. What stands before either is a wrapper's
    closing_lines: tuple[str, ...] = ()  # the margin's lines after which nothing is nested in the command


@cache
def regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


class Wording:
    """The tables that only wrapped logs need are made for the first of those."""

    def __init__(self, landmarks: Landmarks) -> None:
        self.landmarks = landmarks
        self.tool = any_of([*landmarks.margin_lines, *landmarks.inner_lines] or [r"[^\s\S]"])
        self.codes = automaton({loops.CODE: [DATA["terminal"]["code"]], loops.CLOCK: [DATA["terminal"]["clock"]]})
        self.breaks = automaton({MARK["break"]: _ANYWHERE["break"]})
        marks = MARK["opening"], loops.LINK, loops.KEPT_LINK, loops.KEEPS_LINKS
        kinds = landmarks.openings, landmarks.links, landmarks.kept_links, landmarks.keeps_links
        starts = ([re.escape(start.decode()) for start in kind] for kind in kinds)
        self.said = automaton(dict(zip(marks, starts, strict=True)))

    @cached_property
    def starts(self) -> Automaton:
        closing = {MARK["closing"]: self.landmarks.closing_lines}
        # A prefix with a sign may be as long as the line, so it is looked for only after that sign.
        signed = {f"{entry['id']} pattern" for entry in DATA["prefix"] if "sign" in entry}
        return automaton({MARK[name]: tuple(some) for name, some in _STARTS.items() if name not in signed} | closing)

    @cached_property
    def anywhere(self) -> Automaton:
        own = {loops.MARGIN: self.landmarks.margin_lines, loops.INNER: self.landmarks.inner_lines}
        return automaton({MARK[name]: tuple(some) for name, some in _ANYWHERE.items()} | own)
