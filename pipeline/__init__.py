"""piplake: Python build logs in, Parquet tables and failure-rate views out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline.errors import PiplakeError

# Not lazy: the package of the same name, if imported later, would take the function's place.
from pipeline.ingest.start import ingest

if TYPE_CHECKING:
    from pipeline.investigate.explain import explain
    from pipeline.lake.connection import connect

__all__ = ["PiplakeError", "connect", "explain", "ingest"]

_HOMES = {"connect": "pipeline.lake.connection", "explain": "pipeline.investigate.explain"}


def __getattr__(name: str) -> Any:
    """Imports on first use: Polars alone takes longer than `piplake --help` may."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
