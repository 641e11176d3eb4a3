"""Makes the lake's text fit for strangers: no credentials, no paths of the farm, and safe names for files."""

import re
from functools import lru_cache

import xxhash

from pipeline.secrets import masked_text

# No underscore, so that no such name is another's with a hash. No capital, as some file systems tell none apart.
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,99}")
_PART = r"""[^\s/\\:;,'"`()<>\[\]|]+"""
_AFTER_A_GAP = r"(?<![\w./~*)\]}…:-])|(?<=-[ILFoBf])|(?<=-isystem)|(?<=file://)|(?<=\.\.\.)|(?<=:)(?!//)"
# setuptools sets a whole path behind its build folder, as in build/temp.linux-x86_64-3.13/home/ann/a.o.
_ANYWHERE = r"(?=/(?:home|Users|root|srv|mnt|var/lib)/)"
_POSIX_PATH = rf"(?:{_AFTER_A_GAP}|{_ANYWHERE})(?:/+{_PART}){{2,}}"
_WINDOWS_PATH = rf"\b[A-Za-z]:(?:[\\/]+{_PART}){{2,}}"
_ADDRESS = r"\b(?!file:)[a-z][a-z0-9+]{1,15}://[^\s'\"<>]+"
# A home folder may have a space in its name.
_HOME = rf"(?:\b[A-Za-z]:|(?<![\w.]))[\\/]+Users[\\/]+{_PART}(?: {_PART}){{1,2}}(?:[\\/]+{_PART})+"
_PATH = re.compile(rf"{_ADDRESS}|(?P<path>{_HOME}|{_WINDOWS_PATH}|{_POSIX_PATH})")
# These are the same on every machine, or are paths on an index, and often are the very clue.
_COMMON = re.compile(
    r"/(?:(?:usr|lib\d*|s?bin|etc|dev|proc|sys|simple|packages|nix/store|Library|System|Applications)/"
    r"|opt/(?:python|homebrew|conda|rh|hostedtoolcache|_internal)/|tmp/pip-)"
)


@lru_cache(maxsize=4096)
def public(text: str) -> str:
    return _PATH.sub(_shortened, masked_text(text))


def public_or_none(text: str | None) -> str | None:
    return text and public(text)


def file_name(name: str) -> str:
    """Without a folder or an extension. An ordinary name is its own."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    letters = "-".join(re.findall("[a-z0-9]+", public(name).lower()))[:60]
    return f"{letters or 'x'}_{xxhash.xxh3_64_hexdigest(name.encode())}"


def _shortened(found: re.Match[str]) -> str:
    """Keeps the end of a path, which says what the file is. Its start says whose it is."""
    path = found["path"]
    if path is None or (_COMMON.match(path) and not re.search(r"/(?:home|Users)/", path)):
        return found[0]
    parts = re.split(r"[\\/]+", path)[1:]
    library = [place for place, part in enumerate(parts) if part in ("site-packages", "dist-packages")]
    first_kept = library[-1] if library else len(parts) - 2 if len(parts) > 5 else max(len(parts) - 1, 2)
    return "/".join(["…", *parts[first_kept:]])
