"""Puts builds, their causes and their events into the columns of the lake's tables."""

import polars as pl

from pipeline.extract.builds import Found
from pipeline.extract.columns import joined, seconds
from pipeline.schema import polars_schema


def builds_table(found: Found, causes: pl.DataFrame) -> pl.DataFrame:
    error_class, phase = pl.col("error_class"), pl.col("failed_phase")
    blame = found.spans.filter(~pl.col("survived")).select("key", "failed_phase", "failed_requirement")
    # No line marks the moment at which a tool reads pyproject.toml.
    unreadable = (error_class == "invalid_metadata") & (
        (phase == "download") | ((phase == "resolve") & pl.col("evidence").str.contains("(?i)toml"))
    )
    rows = joined(found.rows, blame, causes).with_columns(
        pl.when(pl.col("outcome") == "success").then(pl.col("wheel", "wheel_size")),
        failed_phase=pl.when(unreadable)
        .then(pl.lit("metadata"))
        .when(pl.col("error_category") == "tests")
        .then(pl.lit("test"))
        .when(error_class == "patch_failed")
        .then(pl.lit("patch"))
        .otherwise(phase),
        failed_requirement=pl.coalesce(
            "failed_requirement", pl.when(error_class == "dependency_unresolved").then("subject")
        ),
        from_source=pl.coalesce("from_source", pl.when(~phase.is_in(["resolve", "download", "install"])).then(True)),
        date=pl.col("started_at").dt.date(),
        duration_s=seconds(pl.col("ended_at") - pl.col("started_at")),
    )
    return _as_table("builds", rows)


def events_table(found: Found, events: pl.DataFrame) -> pl.DataFrame:
    """A run's events go to the build that stands for it."""
    rows = _owned(found, events).with_columns(nested=pl.col("nested") | pl.col("inner"))
    mixed = found.owners["inner"].any()
    return _as_table("events", rows.sort("log", "line", maintain_order=True) if mixed else rows)


def requirements_table(found: Found) -> pl.DataFrame:
    rows = _owned(found, found.requirements).unique(["owner", "name"], keep="last", maintain_order=True)
    return _as_table("requirements", rows)


def _owned(found: Found, rows: pl.DataFrame) -> pl.DataFrame:
    owners = found.owners.join(found.rows.select("log", "run", owner="key"), on="owner")
    return rows.join(owners, on="key", maintain_order="left")


def _as_table(table: str, rows: pl.DataFrame) -> pl.DataFrame:
    present = set(rows.columns)
    columns = (pl.col(name).cast(dtype) for name, dtype in polars_schema(table).items() if name in present)
    typed = rows.select("log", *columns)
    # The scanner may put logs in another order.
    return typed if typed["log"].is_sorted() else typed.sort("log", maintain_order=True)
