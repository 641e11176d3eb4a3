"""A build's labels: those given by --label, and the named groups of --path-pattern."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache

from pipeline.errors import UsageError
from pipeline.identity.places import BUNDLE_IN_PATH, unpacked, unrotated
from pipeline.identity.verdicts import STATUS_WORDS
from pipeline.secrets import masked_text

Labels = dict[str, str]

_KEY = re.compile(r"[\w.-]+")
# (?<name>...) is how most languages name a group.
_NAME_WITHOUT_P = re.compile(r"(?<!\\)\(\?<(?![=!])")
_EXAMPLE = "'/(?P<builder>[^/]+)/(?P<date>[0-9-]+)/[^/]+$'"


class PathPattern:
    """With no text, it matches no path."""

    def __init__(self, text: str | None) -> None:
        self.text = text or None
        try:
            self._regex = re.compile(_NAME_WITHOUT_P.sub("(?P<", text)) if text else None
        except (re.error, OverflowError) as error:
            raise UsageError(
                f"the path pattern {text} is not a regular expression: {error}\n"
                f"Nothing was written. A pattern looks like {_EXAMPLE}"
            ) from None
        if self._regex and not self._regex.groupindex:
            raise UsageError(
                f"the path pattern {text} has no named group, so it gives no label\n"
                f"Nothing was written. A pattern looks like {_EXAMPLE}"
            )

    def __bool__(self) -> bool:
        return self._regex is not None

    @property
    def gives_verdicts(self) -> bool:
        return self._regex is not None and "outcome" in self._regex.groupindex

    def labels(self, path: str) -> Labels:
        """A pattern that was written for plain files also reads them once they are packed or rotated."""
        if not self._regex:
            return {}
        match = self._regex.search(path)
        if not match or (BUNDLE_IN_PATH.search(path) and any(map(BUNDLE_IN_PATH.search, match.groups("")))):
            plainer = unpacked(path)
            match = self._regex.search(plainer) or match or self._regex.search(unrotated(plainer))
        return masked_labels({key: value for key, value in match.groupdict().items() if value}) if match else {}


def masked_labels(labels: Mapping[str, str]) -> Labels:
    return {key: _masked(key, value) for key, value in labels.items()}


@lru_cache(maxsize=1 << 16)
def _masked(key: str, value: str) -> str:
    """As in KEY=VALUE, since the key may say that the value is a secret."""
    return masked_text(f"{key}={value}").removeprefix(f"{key}=")


def check_labels(labels: Mapping[str, str]) -> None:
    """An empty value is most likely a shell variable that was not set."""
    for key, value in labels.items():
        if not (isinstance(key, str) and isinstance(value, str)):
            raise UsageError(f"the label {key!r}: {value!r} is not text\nNothing was written.")
        if not (_KEY.fullmatch(key) and value.strip() and value.isprintable()):
            raise UsageError(
                f"{f'{key}={_masked(key, value)}' if value else key!a} is not a label\n"
                "Nothing was written. Write KEY=VALUE, such as toolchain=gcc14, with one word as the key."
            )
        if key == "outcome" and value.strip().lower() not in STATUS_WORDS:
            raise UsageError(f"{value} is not an outcome\nNothing was written. Write success, failure or timeout.")


def as_json(labels: Mapping[str, str]) -> str | None:
    """For logs.given_labels."""
    return json.dumps(dict(labels), sort_keys=True) if labels else None


def from_json(text: str | None) -> Labels:
    return json.loads(text) if text else {}
