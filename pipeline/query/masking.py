"""Lakes before format 3 hold log text as it was. A command that only reads one masks what it takes from it."""

from typing import Any

from pipeline.secrets import masked_text

MASKED_SINCE_FORMAT = 3
# These lead to files and rows, and come from the user and not from a log.
_KEPT = frozenset({"path", "bundle", "archive", "signature"})


def masked_values(value: Any) -> Any:
    """Rows, lists and structs, with every text in them masked."""
    if isinstance(value, dict):
        return {name: _masked_field(name, inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [masked_values(inner) for inner in value]
    return masked_text(value) if isinstance(value, str) else value


def _masked_field(name: str, value: Any) -> Any:
    if name == "labels" and value:
        # A label's name may be all that tells of a secret.
        return {key: masked_text(f"{key}={text}").partition("=")[2] for key, text in value.items()}
    return value if name in _KEPT else masked_values(value)
