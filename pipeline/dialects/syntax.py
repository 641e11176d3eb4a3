"""The keys of a dialect and of its messages, the values that each may have, and their checks."""

from dataclasses import MISSING, dataclass, field, fields
from typing import Any, NamedTuple

# The folder of a dialect's file says which it is.
KINDS = ("runner", "packager", "tool", "ending")
ROLES = (
    "start",
    "request",
    "step",
    "end",
    "listed",
    "requirements",
    "compiling",
    "unresolved",
    "report",
    "detail",
    "crash",
    "stop",
    "aside",
    "remark",
)
PHASES = (
    "resolve",
    "download",
    "patch",
    "build_dependencies",
    "get_requirements",
    "backend_dependencies",
    "metadata",
    "build_wheel",
    "install",
    "test",
    "package",
)
EVENTS = (
    "pip",
    "request",
    "search",
    "candidates",
    "download",
    "source",
    "installed",
    "wheel_built",
    "wheel_saved",
    "built",
    "warning",
    "error",
    "exception",
    "stopped",
)
VERDICTS = ("going", "quiet", "idle", "ok", "final", "doubt", "failed")
PROOFS = ("run", "in_pairs", "alone", "no_build")
SIGN_OFFS = ("anything", "a_command", "a_search", "the_work")
# Best first, as a name for the build.
NAMINGS = ("asked", "blamed", "tried", "listed", "present", "searched", "passing", "requirement", "nothing")
PYTHON_SOURCES = ("tool", "using_pip", "requires_python", "output")
SYSTEMS = ("debian", "fedora", "suse", "alpine", "arch", "gentoo", "nix", "conda", "macos", "windows")
TEXT_CAPTURES = ("name", "version", "file", "size", "count", "parent", "python", "backend")
# These only say whether their group matched.
FLAG_CAPTURES = ("over", "done", "failed", "nothing", "of_python")

NAMING_OF_ROLE = {
    "start": "asked",
    "request": "asked",
    "stop": "asked",
    "step": "tried",
    "listed": "listed",
    **dict.fromkeys(("end", "unresolved", "report", "detail"), "blamed"),
}
_CHOICES = {
    "role": ROLES,
    "event": EVENTS,
    "phase": PHASES,
    "fails_in": PHASES,
    "first_phase": PHASES,
    "verdict": VERDICTS,
    "proves": PROOFS,
    "signs_off": SIGN_OFFS,
    "names": NAMINGS,
    "python_source": PYTHON_SOURCES,
    "system": SYSTEMS,
}


class DialectError(Exception):
    """A mistake in a dialect's file."""


@dataclass(frozen=True)
class Message:
    tool: str | None  # None if any tool's run may show it
    role: str
    pattern: str
    examples: list[dict[str, str]]
    counter_examples: list[str] = field(default_factory=list)
    indents: list[int] | None = None
    event: str | None = None
    phase: str | None = None
    fails_in: str | None = None
    verdict: str | None = None
    proves: str | None = None
    signs_off: str | None = None
    names: str | None = None
    python_source: str = "tool"
    asks: bool = False
    ends: bool = False
    gives_up: bool = False
    skips: bool = False
    streams: bool = False
    in_phase: bool = False
    stands_in: bool = False
    anonymous: bool = False


class Wrapping(NamedTuple):
    box: str
    indent: int
    width: int


@dataclass(frozen=True)
class Dialect:
    tool: str
    kind: str
    depth: int
    messages: list[Message]
    command: str | None = None
    first_phase: str | None = None
    system: str | None = None
    nesting_indent: int | None = None
    usual: bool = False
    bare: bool = False
    checks: bool = False
    side_by_side: bool = False
    usually_python: bool = False
    streams_apart: bool = False
    margin: str | None = None
    wrapping: Wrapping | None = None
    margin_lines: list[str] = field(default_factory=list)
    inner_lines: list[str] = field(default_factory=list)
    closing_lines: list[str] = field(default_factory=list)
    last_lines: list[str] = field(default_factory=list)
    farewells: list[str] = field(default_factory=list)
    fails_silently: bool = False
    landmarks: dict[str, list[str]] = field(default_factory=dict)


def check_keys(entry: dict[str, Any], shape: type, given: tuple[str, ...]) -> None:
    """`given` are the fields of `shape` that the loader fills, which a file may not hold."""
    known = {each.name: each for each in fields(shape) if each.name not in given}
    for key, value in entry.items():
        if key not in known:
            raise DialectError(f"unknown key '{key}'. The keys are {', '.join(known)}")
        if key in _CHOICES and value not in _CHOICES[key]:
            raise DialectError(f"unknown {key} {value!r}. It is one of {', '.join(_CHOICES[key])}")
        if known[key].type is bool and not isinstance(value, bool):
            raise DialectError(f"{key} must be true or false")
    for key, each in known.items():
        if each.default is MISSING and each.default_factory is MISSING and not entry.get(key):
            raise DialectError(f"the key '{key}' is missing")
