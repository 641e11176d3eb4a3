"""What the readers of tar and zip bundles hand over."""

from typing import NamedTuple

from pipeline.sources.names import as_text

CUT = "it is cut short"


class SetAside(NamedTuple):
    status: str
    reason: str


LINK = SetAside("not_a_log", "a link inside a bundle, which is not followed")


class BadBundleError(Exception):
    """The bundle is cut or corrupt."""


class Member(NamedTuple):
    name: str
    size: int
    stored: bytes | None  # None if over the limit, or if there is a problem
    problem: SetAside | None


def member_name(name: bytes) -> str:
    return as_text(name.removeprefix(b"./").lstrip(b"/"))
