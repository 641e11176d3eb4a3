"""Every table, declared once. Polars is imported late, so that opening a lake for queries stays quick."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import polars as pl

UNDATED = "0000-00"
DEFAULT_ARCHIVE = "default"


class Column(NamedTuple):
    name: str
    sql_type: str
    comment: str
    since: int = 1  # the lake format that added it; in older ones it is NULL


class Table(NamedTuple):
    comment: str
    columns: tuple[Column, ...]


def _table(comment: str, *columns: tuple[str, str, str] | tuple[str, str, str, int]) -> Table:
    return Table(comment, tuple(Column(*column) for column in columns))


_LOG_ID = ("log_id", "BIGINT", "The log: a hash of archive, build id and content, the same in any lake.")
_RUN = ("run", "INTEGER", "Which build of the log, from 1.")
_ARCHIVE = ("archive", "VARCHAR", "The farm, as named by --archive.")
_BUILD_ID = ("build_id", "BIGINT", "The integer in a piwheels path; NULL for any other path.")
_INGEST_ID = ("ingest_id", "BIGINT", "The run of piplake that read the file.")
_LOG_MONTH = ("month", "VARCHAR", "Partition: the month of the log's first timestamp, or 0000-00 if it has none.")

TABLES = {
    "logs": _table(
        "What became of each file? One row per file seen, and one more for each other log that its path once held.",
        ("log_id", "BIGINT", "The log that the file holds; NULL if none. Unique among rows with status ingested."),
        _ARCHIVE,
        ("path", "VARCHAR", "Absolute path or s3:// URL. A member of a bundle is BUNDLE/MEMBER."),
        ("bundle", "VARCHAR", "The bundle that holds the file, if any."),
        _BUILD_ID,
        ("size", "BIGINT", "Bytes as stored."),
        ("mtime_ns", "BIGINT", "Modification time when read, in ns since 1970; NULL once other content is there."),
        ("status", "VARCHAR", "ingested, duplicate, not_a_log, unreadable or too_large."),
        ("reason", "VARCHAR", "Why the file was set aside, or what is odd about it."),
        ("unpacked_size", "BIGINT", "Bytes after unpacking."),
        ("content_hash", "BIGINT", "Internal: hash of the unpacked content."),
        ("head_hashes", "BLOB", "Internal: hashes of the content's first bytes, to recognise a cut copy."),
        _INGEST_ID,
        _LOG_MONTH,
        ("reader", "VARCHAR", "Id of the code and dialects that read the file; NULL in format 1.", 2),
        ("given_labels", "VARCHAR", "Internal: what --label gave the log, as JSON. Query builds.labels.", 2),
        ("outcome", "VARCHAR", "How the whole job ended: success, failure, or NULL if nothing shows it.", 3),
        ("failed_step", "VARCHAR", "The runner's step that failed, as the log names it.", 3),
        ("build_count", "INTEGER", "The log's rows in builds; 0 for a runner's job that built no Python package.", 3),
        ("source", "VARCHAR", "What was given to ingest, and holds the file; NULL if the path has a build id.", 3),
        ("farm_row", "VARCHAR", "Internal: the row of farm_builds that names the file by its path, as JSON.", 3),
        ("verdict", "VARCHAR", "Internal: what the farm says of the log, if that makes it one build.", 3),
        ("verdict_read", "VARCHAR", "Internal: the verdict under which the log's builds were made.", 3),
    ),
    "builds": _table(
        "How did each build end, and why? One row per attempt at one package; the key is (log_id, run).",
        _LOG_ID,
        _RUN,
        _ARCHIVE,
        _BUILD_ID,
        ("path", "VARCHAR", "Where the log was last found."),
        _INGEST_ID,
        ("package", "VARCHAR", "The project that was to be built, normalised as in PEP 503."),
        ("version", "VARCHAR", "Its version, as text: it does not sort as a version."),
        ("python", "VARCHAR", "The Python that built, as 3.10. Whether a log shows it depends on the outcome."),
        (
            "python_source",
            "VARCHAR",
            "What gave python: abi_tag, using_pip, tool, requires_python, pip_path, output, farm, label.",
        ),
        ("pip_version", "VARCHAR", "Shown mostly by builds that install build requirements: filtering skews a rate."),
        ("platform", "VARCHAR", "As linux_armv7l. Shown by most successes and few failures: filtering skews a rate."),
        ("backend", "VARCHAR", "Build backend. Unknown when the tool failed before building: filtering skews a rate."),
        ("started_at", "TIMESTAMP", "First timestamp: in UTC if it has an offset, else on the builder's clock."),
        ("date", "DATE", "The day of started_at; else from the farm's row, a label or --date-from-file."),
        ("duration_s", "DOUBLE", "Seconds from the first timestamp to the last."),
        ("outcome", "VARCHAR", "success, failure, or incomplete when the log stops with no verdict."),
        ("from_source", "BOOLEAN", "True for an sdist, false for a ready-made wheel, NULL if the log shows neither."),
        ("wheel", "VARCHAR", "File name of the wheel built or saved. Successes only."),
        ("wheel_size", "BIGINT", "Bytes; rounded by pip for a ready-made wheel. Successes only."),
        ("failed_phase", "VARCHAR", "The phase that failed, as in events.phase."),
        ("failed_requirement", "VARCHAR", "The build requirement that failed or was not found, if that is the cause."),
        ("error_category", "VARCHAR", "The group that error_class belongs to. Failures only."),
        ("error_class", "VARCHAR", "The root cause. Failures only."),
        ("subject", "VARCHAR", "What the class is about: the header, module, file, program and so on."),
        ("rule_id", "VARCHAR", "The rule that named the cause; NULL if unclassified."),
        ("evidence", "VARCHAR", "The line that shows the cause; for unclassified, the likeliest line."),
        ("evidence_line", "INTEGER", "Its line number in the unpacked file, from 1."),
        ("signature", "VARCHAR", "Id of the class and evidence with paths, numbers and the package's name masked."),
        ("excerpt", "VARCHAR", "The lines around the evidence."),
        ("survived_class", "VARCHAR", "Successes only: why an optional extension was not built."),
        ("survived_subject", "VARCHAR", "The subject of survived_class."),
        ("rule_set", "VARCHAR", "Id of the rules under which the log was classified."),
        ("log_package", "VARCHAR", "package as the log alone gives it."),
        ("log_version", "VARCHAR", "version as the log alone gives it."),
        ("log_python", "VARCHAR", "python as the log alone gives it."),
        ("log_python_source", "VARCHAR", "python_source as the log alone gives it."),
        ("log_outcome", "VARCHAR", "outcome as the log alone gives it."),
        _LOG_MONTH,
        ("tool", "VARCHAR", "The outermost packager or tool, as rpmbuild, pip or uv; NULL if the log shows none.", 2),
        (
            "confidence",
            "VARCHAR",
            "Failures only: high for a tool's own diagnostic, medium for a package's wording, low for a guess.",
            2,
        ),
        ("transient", "BOOLEAN", "Failures only: true if the same build may well succeed on a healthy farm.", 2),
        ("cut", "BOOLEAN", "True if the log ends in mid-line or has lost lines, as when a disk fills.", 2),
        ("labels", "MAP(VARCHAR, VARCHAR)", "From --label, --path-pattern and the farm's table; NULL if none.", 2),
        ("platform_source", "VARCHAR", "farm or label, if one of them gave platform; otherwise NULL.", 2),
        ("outcome_source", "VARCHAR", "Whose verdict outcome is: farm, packager, tool or runner.", 3),
        (
            "system",
            "VARCHAR",
            "Where its system packages come from, if the log shows it: debian (also Ubuntu), fedora (also Red Hat's "
            "kin), suse, alpine, arch, gentoo, nix, conda, macos or windows.",
            3,
        ),
        ("log_platform", "VARCHAR", "platform as the log alone gives it.", 3),
        ("farm_path", "VARCHAR", "The path of the row in farm_builds that gave outcome, if one did.", 3),
        ("file_date", "DATE", "The day, in UTC, on which the log's file had last changed when it was first read.", 3),
    ),
    "events": _table(
        "What happened during a build? One row per line that carries a fact.",
        _LOG_ID,
        _RUN,
        ("line", "INTEGER", "Line number in the unpacked file, from 1."),
        ("ts", "TIMESTAMP", "The line's timestamp, as in builds.started_at."),
        ("nested", "BOOLEAN", "True if the line comes from the pip that installs build requirements."),
        (
            "kind",
            "VARCHAR",
            "pip, request, search, candidates, download, phase_start, phase_end, source, installed, wheel_built, "
            "wheel_saved, built, warning, error, exception or stopped.",
        ),
        (
            "phase",
            "VARCHAR",
            "The phase that the line starts, ends or lies in: resolve, download, patch, build_dependencies, "
            "get_requirements, backend_dependencies, metadata, build_wheel, install, test or package.",
        ),
        ("name", "VARCHAR", "Project, file or exception type; done or error on phase_end."),
        ("version", "VARCHAR", "The version that the line names."),
        ("size", "BIGINT", "Bytes of a download (rounded by pip) or of a built wheel."),
        ("count", "INTEGER", "Link lines listed on search; usable links on candidates."),
        ("duration_s", "DOUBLE", "On a phase_start that is not nested: seconds until the phase or the log ends."),
        ("message", "VARCHAR", "The line without timestamp, indent and level; at most 500 characters."),
        _LOG_MONTH,
    ),
    "requirements": _table(
        "What was each build built with? One row per build requirement installed, where the log names it.",
        _LOG_ID,
        _RUN,
        ("name", "VARCHAR", "Normalised as in PEP 503."),
        ("version", "VARCHAR", "The version installed, as text."),
        _LOG_MONTH,
    ),
    "ingests": _table(
        "What has piplake done to this lake? One row per run that wrote.",
        ("ingest_id", "BIGINT", "Counts up from 1."),
        ("started_at", "TIMESTAMP", "UTC."),
        ("finished_at", "TIMESTAMP", "UTC; NULL if the run is under way or was stopped."),
        ("command", "VARCHAR", "The command that wrote, such as ingest, import-builds, reclassify, forget or ack."),
        _ARCHIVE,
        ("files", "BIGINT", "Files read."),
        ("set_aside", "BIGINT", "Files read that were not_a_log, unreadable or too_large."),
        ("builds", "BIGINT", "Rows of builds written."),
        ("farm_rows", "BIGINT", "Rows of farm_builds added or changed."),
        ("unpacked_bytes", "BIGINT", "Bytes of log text read."),
        ("month", "VARCHAR", "Partition: the month of started_at."),
    ),
    "farm_builds": _table(
        "What does the farm's own table say? One row per (archive, build_id) or (archive, path).",
        _ARCHIVE,
        ("build_id", "BIGINT", "The farm's id, given in order of finishing; NULL in a table keyed by path."),
        ("package", "VARCHAR", "Normalised as in PEP 503."),
        ("version", "VARCHAR", "As text."),
        ("built_by", "INTEGER", "Builder number, reassigned on restarts; 0 for a wheel imported by hand."),
        ("built_at", "TIMESTAMP", "UTC, after the end of the build."),
        ("duration", "DOUBLE", "Seconds that the build took."),
        ("status", "BOOLEAN", "True if the build succeeded."),
        ("abi_tag", "VARCHAR", "The builder's ABI, as cp311."),
        ("month", "VARCHAR", "Partition: the month of built_at."),
        ("path", "VARCHAR", "The log that the row names, as an absolute path; NULL in a table keyed by build_id.", 3),
        ("timed_out", "BOOLEAN", "True if status is false because the build took too long.", 3),
        ("python", "VARCHAR", "As the table spells it.", 3),
        ("platform", "VARCHAR", "As the table spells it.", 3),
        ("labels", "MAP(VARCHAR, VARCHAR)", "The table's other columns; NULL if none.", 3),
    ),
    "acknowledgements": _table(
        "Which failures does somebody know about? One row per signature given to piplake ack.",
        ("signature", "VARCHAR", "As in builds.", 2),
        ("note", "VARCHAR", "What is known.", 2),
        ("url", "VARCHAR", "The address of a ticket.", 2),
        ("until", "DATE", "The last day on which it counts as known; NULL if none was given.", 2),
        ("acknowledged_at", "TIMESTAMP", "UTC.", 2),
        ("month", "VARCHAR", "Partition: always 0000-00.", 2),
    ),
    "forgotten": _table(
        "What must not come back after piplake forget? One row per file, and per row of the farm's table.",
        (*_ARCHIVE, 2),
        ("path", "VARCHAR", "As in logs; NULL for a row of the farm's table.", 2),
        ("bundle", "VARCHAR", "As in logs.", 2),
        ("build_id", "BIGINT", "As in logs or farm_builds.", 2),
        ("size", "BIGINT", "As in logs.", 2),
        ("mtime_ns", "BIGINT", "As in logs.", 2),
        ("content_hash", "BIGINT", "As in logs.", 2),
        ("by_date", "BOOLEAN", "True if --before chose it: then the log stays forgotten at any other path too.", 2),
        ("month", "VARCHAR", "Partition: always 0000-00.", 2),
        ("source", "VARCHAR", "As in logs.", 3),
        ("farm_path", "VARCHAR", "For a row of the farm's table, its path.", 3),
    ),
}

FORMAT_VERSION = max(column.since for table in TABLES.values() for column in table.columns)

# The tables whose rows belong to one log, and are written and replaced together.
LOG_TABLES = ("logs", "builds", "events", "requirements")


@cache
def polars_schema(table: str) -> "pl.Schema":
    import polars as pl

    types = {
        "BIGINT": pl.Int64(),
        "BLOB": pl.Binary(),
        "BOOLEAN": pl.Boolean(),
        "DATE": pl.Date(),
        "DOUBLE": pl.Float64(),
        "INTEGER": pl.Int32(),
        "MAP(VARCHAR, VARCHAR)": pl.Map(pl.String, pl.String),
        "TIMESTAMP": pl.Datetime("us"),
        "VARCHAR": pl.String(),
    }
    return pl.Schema({column.name: types[column.sql_type] for column in TABLES[table].columns})
