"""Takes from a Jupyter notebook what its cells printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

# Jupyter sorts the keys, and Colab starts with the format.
_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"(?:(cells"\s*:\s*\[\s*\{\s*"|nbformat)|cells"|metadata")')


class BadNotebookError(Exception):
    """It starts as a notebook does, and does not go on so."""


def outputs(content: bytes) -> bytes | None:
    """The outputs of all cells, in order. None if the content is no notebook."""
    if not (start := _START.match(content)):
        return None
    try:
        notebook = json.loads(content.decode("utf-8-sig", "replace"))
        if "nbformat" not in notebook:
            return None
        cells = ("".join(_printed(cell)) for cell in notebook["cells"])
        return "".join(text.removesuffix("\n") + "\n" for text in cells if text).encode(errors="replace")
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        if start[1]:
            raise BadNotebookError from None
        return None


def _printed(cell: dict[str, Any]) -> Iterator[str]:
    """A text is a string or a list of them. A stream may break off in the middle of a line, and go on in the next."""
    for output in cell.get("outputs") or ():
        yield "".join(output.get("text", ""))
        for shown in (output.get("data", {}).get("text/plain", ""), *output.get("traceback", ())):
            if shown:
                yield "".join(shown).removesuffix("\n") + "\n"
