"""A file, as the decision of which log it holds needs to know it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from pipeline.identity.labels import Labels, as_json
from pipeline.identity.verdicts import path_in

# logs.reason for a step's file in GitHub's download.
A_STEP = "one step of a known job"


@dataclass(eq=False, slots=True)
class SeenFile:
    """A row of `logs`, and what is known beside it. `identify` changes the fields in DECIDED, and `kept`."""

    path: str
    bundle: str | None
    source: str | None
    build_id: int | None
    size: int | None
    mtime_ns: int | None
    content_hash: int | None
    unpacked_size: int
    head_hashes: bytes
    log_id: int | None
    status: str
    reason: str | None
    month: str
    reader: str | None
    given_labels: str | None
    farm_row: str | None
    verdict: str | None
    verdict_read: str | None
    outcome: str | None
    failed_step: str | None
    build_count: int | None
    fresh: bool  # just read, and not from the lake
    finished: bool  # known to end with a verdict
    suspect: bool  # read from a bundle that then proved damaged
    grown_from: int | None  # the log that it starts with, and whose own path no longer holds it
    id_verdict: str | None  # of the farm's row with its build id, if the file shows no tool's run
    path_labels: Labels
    kept: bool = True
    lends_labels: bool = False

    @property
    def is_log(self) -> bool:
        return self.log_id is not None

    @property
    def name(self) -> int | str:
        return self.path if self.build_id is None else self.build_id

    @property
    def keys(self) -> tuple[int | None, str | None, str | None]:
        """Two files that differ in one of these hold two logs, whatever their bytes. None differs from nothing."""
        return self.build_id, path_in(self.farm_row), as_json(self.path_labels)


# What only a log's main file has.
OF_THE_LOG = ("reason", "reader", "verdict_read", "outcome", "failed_step", "build_count")
DECIDED = ("log_id", "status", "month", "mtime_ns", "given_labels", "farm_row", "verdict", *OF_THE_LOG)


class Files(Protocol):
    def unchanged(self, seen: SeenFile) -> bool:
        """Is the file still where and as it was seen?"""

    def holds(self, seen: SeenFile) -> bool:
        """As unchanged, but it may have been touched, or have grown."""

    def starts_with(self, longer: SeenFile, shorter: SeenFile) -> bool | None:
        """None if the longer content can no longer be read."""


def grouped(seen_files: Iterable[SeenFile], key: Callable[[SeenFile], Hashable]) -> list[list[SeenFile]]:
    groups = defaultdict(list)
    for seen in seen_files:
        groups[key(seen)].append(seen)
    return list(groups.values())


def parted_by_keys(seen_files: list[SeenFile]) -> list[list[SeenFile]]:
    """A file that lacks a key is a copy of one that has it: it goes with the lowest."""
    if len(seen_files) == 1:
        return [seen_files]
    keys: dict[SeenFile, tuple[Any, ...]] = {seen: seen.keys for seen in seen_files}

    def parted(group: list[SeenFile], at: int) -> list[list[SeenFile]]:
        lowest = min((keys[s][at] for s in group if keys[s][at] is not None), default=None)
        return grouped(group, lambda s: lowest if keys[s][at] is None else keys[s][at])

    groups = [seen_files]
    for at in range(len(keys[seen_files[0]])):
        groups = [part for group in groups for part in parted(group, at)]
    return groups
