"""What a run reports. The fields are the keys of --json."""

from dataclasses import dataclass, field
from typing import Any

STATUSES = ("ingested", "duplicate", "not_a_log", "unreadable", "too_large")
OUTCOMES = ("success", "failure", "incomplete")


@dataclass
class IngestSummary:
    ingest_id: int = 0
    files: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATUSES, 0))  # read by this run
    unchanged: int = 0  # known, and not read again
    builds: dict[str, int] = field(default_factory=lambda: dict.fromkeys(OUTCOMES, 0))  # added by this run
    same_name_other_content: int = 0  # logs kept beside another with their path or build id
    overdue: int = 0  # files too large, or unreadable and over an hour old
    builds_under_older_rules: int = 0
    unpacked_bytes: int = 0
    seconds: float = 0
    files_per_s: float = 0
    unpacked_mb_per_s: float = 0
    forgotten: int = 0  # files left out, because piplake forget removed them
    relabelled: int = 0  # stored builds to which a new path pattern gave other labels
    unmatched: int = 0  # new logs whose path the pattern does not match
    failed_outside_builds: int = 0  # new logs of jobs that failed, though no Python build in them did

    @property
    def set_aside(self) -> int:
        return sum(self.files[status] for status in STATUSES[2:])


@dataclass
class ReclassifySummary:
    dry_run: bool
    builds: int = 0  # read again
    moved: int = 0
    log_gone: int = 0  # builds that keep their rows
    moves: list[dict[str, Any]] = field(default_factory=list)  # from, to, builds, samples
