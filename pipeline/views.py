"""The SQL that defines the views. It needs only the tables of schema.py, under their plain names."""

from importlib import resources
from importlib.resources.abc import Traversable


def statements() -> list[str]:
    """Scripts in dependency order: the numbered helpers, then the views, which build on tables and helpers alone."""
    folder = resources.files("pipeline") / "sql"
    return [*_scripts(folder / "helpers"), *_scripts(folder)]


def _scripts(folder: Traversable) -> list[str]:
    files = sorted(folder.iterdir(), key=lambda file: file.name)
    return [file.read_text(encoding="utf-8") for file in files if file.name.endswith(".sql")]
