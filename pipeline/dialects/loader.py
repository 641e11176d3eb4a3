"""Reads the dialects, and refuses one that has an unknown role, key or capture."""

import re
from collections.abc import Iterable
from typing import Any

from pipeline.data_files import folder_of, read_toml
from pipeline.dialects.syntax import (
    FLAG_CAPTURES,
    KINDS,
    NAMING_OF_ROLE,
    TEXT_CAPTURES,
    Dialect,
    DialectError,
    Message,
    Wrapping,
    check_keys,
)
from pipeline.scan.patterns import any_of, ascii_classes, group_names
from pipeline.scan.scanner import Landmarks

# A dialect's lines may lie in the steps of one with a lower depth.
DEPTHS = {"runner": 1, "packager": 4, "tool": 7, "ending": 8}
_FOLDER = folder_of(__package__)
COMMON = read_toml(_FOLDER / "common.toml")


def starting(patterns: Iterable[str]) -> str:
    return ascii_classes("^" + any_of(patterns))


def parse_dialect(tool: str, kind: str, document: dict[str, Any]) -> Dialect:
    data = dict(document)
    fragments, entries = COMMON["fragments"] | data.pop("fragments", {}), data.pop("message", [])
    data.setdefault("depth", DEPTHS[kind])
    try:
        check_keys(data, Dialect, given=("tool", "kind", "messages"))
        if "wrapping" in data:
            data["wrapping"] = Wrapping(**data["wrapping"])
        if "command" in data:
            data["command"] = expanded(data["command"], fragments)
        return Dialect(tool, kind, messages=[_message(tool, kind, entry, fragments) for entry in entries], **data)
    except DialectError as error:
        raise DialectError(f"{kind}s/{tool}.toml: {error}") from None


def expanded(pattern: str, fragments: dict[str, str] = COMMON["fragments"]) -> str:
    # Last first, as a fragment may use those above it.
    for name, fragment in reversed(fragments.items()):
        pattern = pattern.replace(f"{{{name}}}", fragment)
    if unknown := re.search(r"(?<!\\[pPx])\{[A-Z_]+\}", pattern):
        raise DialectError(f"unknown fragment {unknown[0]}")
    # A long pattern goes on in the next line after a backslash.
    return pattern.replace("\\\n", "")


def _message(tool: str | None, kind: str, entry: dict[str, Any], fragments: dict[str, str]) -> Message:
    check_keys(entry, Message, given=("tool",))
    pattern, role = expanded(entry["pattern"], fragments), entry["role"]
    if unknown := set(group_names(pattern)).difference(TEXT_CAPTURES, FLAG_CAPTURES):
        raise DialectError(f"unknown capture '{min(unknown)}'. They are {', '.join(TEXT_CAPTURES + FLAG_CAPTURES)}")
    implied: dict[str, Any] = {"names": "nothing" if kind == "runner" else NAMING_OF_ROLE.get(role, "nothing")}
    if role == "report":
        implied |= {"verdict": "failed", "event": "error", "ends": True, "proves": "in_pairs"}
    keys: dict[str, Any] = {**implied, **entry, "pattern": pattern}
    return Message(tool, **keys)


def _load(kind: str) -> list[Dialect]:
    paths = sorted(_FOLDER.glob(f"{kind}s/*.toml"))
    return [parse_dialect(path.stem, kind, read_toml(path)) for path in paths]


DIALECTS = [dialect for kind in KINDS for dialect in _load(kind)]
(USUAL,) = (dialect for dialect in DIALECTS if dialect.usual)
COMMANDS = {dialect.tool: dialect.command for dialect in DIALECTS if dialect.command}
ANY_COMMAND = {"COMMAND": any_of(COMMANDS.values())}
COMMON_MESSAGES = [_message(None, "tool", entry, COMMON["fragments"] | ANY_COMMAND) for entry in COMMON["message"]]
MESSAGES = [*(message for dialect in DIALECTS for message in dialect.messages), *COMMON_MESSAGES]

WARNING, ERROR = (COMMON["levels"][level][0] for level in ("warning", "error"))
_TELLING = any_of([ERROR, WARNING, *(message.pattern for message in MESSAGES)])
LANDMARKS = Landmarks(
    margin_lines=tuple(pattern for dialect in DIALECTS for pattern in dialect.margin_lines),
    inner_lines=tuple(pattern for dialect in DIALECTS for pattern in dialect.inner_lines),
    closing_lines=tuple(pattern for dialect in DIALECTS for pattern in dialect.closing_lines),
    **{kind: tuple(start.encode() for start in starts) for kind, starts in USUAL.landmarks.items()},
    telling=(ascii_classes(rf"^(?:[-0-9T:,]{{19,24}})? *{_TELLING}"), COMMON["trouble"]),
)
