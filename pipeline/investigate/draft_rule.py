"""A first rule for a failure that no rule knows, made from its evidence."""

import json
import re

from pipeline.investigate.account import Build
from pipeline.secrets import MASK, masked_text
from pipeline.terminal import printable

_LONGEST = 200
_LEVELS = re.compile(r"^\s*(?:(?:ERROR|WARNING): \s*)*")
# What differs between two builds that fail alike, and the pattern that takes its place.
_VARYING = {
    r"[^\s'\"(\[]*[/\\][^\s'\")\]]*": r"\S+",
    re.escape(MASK): r"\S+",
    r"\b(?:0x)?(?=[a-f]*[0-9])[0-9a-f]{7,}\b|\btmp[a-z0-9_]{8}\b": r"\w+",
    r"\b[0-9]+(?:\.[0-9]+)+[a-z0-9]*": r"\d[\w.]*",
    r"\b[0-9]+\b": r"\d+",
    r"\s+": r"\s+",
}


def draft_rule(build: Build) -> str | None:
    """TOML that `--rules` accepts; None if the build has no line to go by."""
    line = _LEVELS.sub("", masked_text(build["evidence"] or ""))[:_LONGEST].rstrip()
    if not line:
        return None
    return "\n".join(
        [
            "[[rule]]",
            f'id = "draft-{build["signature"]}"',
            'error_class = "new_cause"  # name it, or take a built-in class and its category',
            'error_category = "setup_code"',
            'tier = "fallback"  # every other rule wins over it; without this line, it wins over them',
            f"pattern = '{_pattern(line, build['package'])}'",
            f"examples = [{_toml_string(line)}]",
        ]
    )


def _pattern(line: str, package: str | None) -> str:
    varying = dict(_VARYING)
    if package:
        varying[rf"(?i:\b{'[-_.]+'.join(map(re.escape, package.split('-')))}\b)"] = r"\S+"
    stand_ins = list(varying.values())
    parts, words, done = [], "", 0
    for found in re.finditer("|".join(f"({pattern})" for pattern in varying), line, re.ASCII):
        assert found.lastindex
        # Rust's \S would stop at a space that is not ASCII.
        keep = found[0] == " " or not found[0].isascii()
        words += line[done : found.start()] + " "
        parts += [_escaped(line[done : found.start()]), _escaped(found[0]) if keep else stand_ins[found.lastindex - 1]]
        done = found.end()
    # With no word left, it would match nearly any line.
    return "".join([*parts, _escaped(line[done:])]) if re.search(r"\w{3}", words + line[done:]) else _escaped(line)


def _escaped(text: str) -> str:
    """For Rust's regex, inside TOML's single quotes."""
    text = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text).replace("'", r"\x27")
    return "".join(char if char.isprintable() else rf"\x{{{ord(char):x}}}" for char in text)


def _toml_string(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if printable(char) == char else rf"\u{ord(char):04x}" for char in quoted)
