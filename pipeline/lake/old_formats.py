"""All that piplake knows of the lakes that earlier releases wrote, beyond each column's `since` in schema.py.

Polars is imported late, since commands that only read come here too.
"""

from typing import TYPE_CHECKING, Any

from pipeline.schema import TABLES

if TYPE_CHECKING:
    import polars as pl


def has_checksum(lake_format: int, manifest: dict[str, Any]) -> bool:
    return lake_format != 1 or "checksum" in manifest


def completed_manifest(lake_format: int, manifest: dict[str, Any]) -> dict[str, Any]:
    """With the tables and settings that came later."""
    later = [name for name, table in TABLES.items() if all(column.since > lake_format for column in table.columns)]
    tables = {name: [] for name in later} | manifest["tables"]
    return {"path_patterns": {}, "dated_by_file": [], **manifest, "tables": tables}


def holds_credentials(lake_format: int) -> bool:
    """Text was stored as the logs had it."""
    return lake_format < 3


def must_rewrite(table: str, lake_format: int) -> bool:
    """Before format 3, every file lacks the footer that PyArrow and pandas need."""
    return lake_format < max(3, *(column.since for column in TABLES[table].columns))


def may_have_ended_early(bundle_reader: str | None) -> bool:
    """Format 1's reader, which has no id, could leave a bundle half read without a word."""
    return bundle_reader is None


def may_be_misread() -> "pl.Expr":
    """For rows of `logs`. Format 1's reader took a tar with a volume label, or an lz4 file, for a log's text."""
    import polars as pl

    return pl.col("reader").is_null() & pl.col("path").str.contains(r"\.(?:tar|tar\.\w+|tgz|lz4)$")


def was_judged_by_older_rules() -> "pl.Expr":
    """For rows of `logs`. Before format 3 no source was kept, the same bytes were one log, and rotation was unknown."""
    import polars as pl

    return pl.col("source").is_null() & pl.col("build_id").is_null()
