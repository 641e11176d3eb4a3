"""Reads the TOML files that come with piplake."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli  # tomllib, compiled: three times as fast


def folder_of(package: str) -> Path:
    return Path(str(files(package)))


@cache
def read_toml(path: Path) -> dict[str, Any]:
    """Once in each process, as parsing is a good part of a worker's start. So callers must not change the result."""
    return tomli.loads(path.read_text(encoding="utf-8"))
