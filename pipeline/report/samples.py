"""What goes with a sample build: its advice, a command that shows it, and a link if the user gave --log-url."""

import shlex
from collections.abc import Sequence
from string import Formatter
from urllib.parse import quote

from pipeline.advice.changes import can_explain
from pipeline.advice.in_lake import advise_all
from pipeline.errors import UsageError
from pipeline.report.morning import Morning, Row

_FIELDS = ("build_id", "build_path", "path", "name", "log_id", "archive", "package", "version")
_EXAMPLE = "https://www.piwheels.org/logs/{build_path}.txt.gz"


def check_log_url(template: str) -> None:
    try:
        fields = {field for _, field, _, _ in Formatter().parse(template) if field is not None}
        usable = fields and fields <= set(_FIELDS) and template.lower().startswith(("https://", "http://", "file://"))
        if usable:
            template.format_map(dict.fromkeys(_FIELDS, "") | {"build_id": 1, "log_id": 1})
            return
    except (ValueError, LookupError):
        pass
    raise UsageError(
        f"--log-url cannot make links of {template}\nIt starts with https://, http:// or file://, and has one or more "
        f"of {', '.join('{' + field + '}' for field in _FIELDS)}. For piwheels: {_EXAMPLE}"
    )


def describe_samples(rows: Sequence[Row], morning: Morning, log_url: str | None = None) -> None:
    """Adds `show`, `log_url`, `hint` and `commands` to the sample of each row, and `likely_changes` to a regression."""
    if not rows:
        return
    logs = ", ".join(str(row["sample"]["log_id"]) for row in rows)
    builds = morning.ask(f"FROM builds WHERE log_id IN ({logs}) AND outcome = 'failure'")
    advised = zip(builds, advise_all(morning.ask, builds, morning.lake.user_rules), strict=True)
    by_key = {(build["log_id"], build["run"]): (build, advice) for build, advice in advised}
    for row in rows:
        sample = row["sample"]
        build, advice = by_key[sample["log_id"], sample["run"]]
        if "changed_requirements" in row:
            row["likely_changes"] = [it for it in row["changed_requirements"] if can_explain(it["name"], build, advice)]
        sample |= advice.as_json()
        sample["show"] = _show(sample, several_archives=len(morning.archives) > 1)
        sample["log_url"] = log_url and log_link(log_url, sample)


def _show(sample: Row, several_archives: bool) -> str:
    # By number, so that a command to paste holds nothing from a log.
    words = ["piplake", "show", str(sample["log_id"] if sample["build_id"] is None else sample["build_id"])]
    if several_archives and sample["build_id"] is not None:
        words += ["--archive", sample["archive"]]
    if sample["run"] > 1:
        words += ["--run", str(sample["run"])]
    return shlex.join(words)


def log_link(template: str, sample: Row) -> str | None:
    """None if the build lacks a field that the template names."""
    values = sample | {"name": sample["path"].rpartition("/")[2]}
    if sample["build_id"] is not None:
        digits = f"{sample['build_id']:012}"
        values["build_path"] = f"{digits[:4]}/{digits[4:8]}/{digits[8:]}"
    quoted = {
        name: quote(value, safe="/" if name.endswith("path") else "") if isinstance(value, str) else value
        for name, value in values.items()
        if name in _FIELDS and value is not None
    }
    try:
        return template.format_map(quoted)
    except KeyError:
        return None
