"""Gives a log the farm's new verdict when its file is gone, from the rows that the lake has."""

import polars as pl

from pipeline.batch import analyse, scan
from pipeline.classify.rule_set import load_rules
from pipeline.farm.merge import for_the_analysis, keeping_what_the_log_said
from pipeline.identity.verdicts import BY_LABEL, Verdict
from pipeline.ingest.log_keys import stored_keys, with_keys
from pipeline.lake.tables import among, conform
from pipeline.lake.writer import Writer
from pipeline.schema import LOG_TABLES

# In place of a reader's id, so that reclassify reads the log if it is ever back.
_READER = "stored rows"
_CAUSE = ("error_category", "error_class", "subject", "rule_id", "evidence", "evidence_line", "signature", "excerpt")
_OF_A_FAILURE = (*_CAUSE, "confidence", "transient", "failed_phase", "failed_requirement")
_OF_A_SUCCESS = ("wheel", "wheel_size", "survived_class", "survived_subject")


def settle_from_stored_rows(lake: Writer, logs: pl.DataFrame) -> pl.DataFrame:
    """`logs` name them by log_id and month. Returns their rows of builds."""
    of_those_logs, months = among("log_id", logs["log_id"]), set(logs["month"])
    stored = {table: lake.scan(table, months).filter(of_those_logs).collect() for table in LOG_TABLES}
    keys = stored_keys(lake, logs)
    builds = with_keys(lake, _one_build_each(lake, keys, stored["builds"]), keys.drop("ingest_id"), "log_id")
    first_run = pl.lit(1, pl.Int32)
    details = {
        table: stored[table].join(builds, on="log_id", how="semi", maintain_order="left").with_columns(run=first_run)
        for table in ("events", "requirements")
    }
    details["requirements"] = details["requirements"].unique(["log_id", "name"], keep="last", maintain_order=True)
    is_main = pl.col("status") == "ingested"
    files = (
        stored["logs"]
        .join(builds.select("log_id", now="outcome"), on="log_id", how="left")
        .with_columns(
            verdict_read="verdict",
            reader=pl.when(is_main).then(pl.lit(_READER)).otherwise("reader"),
            outcome=pl.when(is_main).then(pl.col("now").replace("incomplete", None)),
            build_count=pl.when(is_main).then(pl.col("now").is_not_null().cast(pl.Int32)),
        )
    )
    for table, rows in (details | {"builds": builds, "logs": files}).items():
        lake.remove(table, of_those_logs, months)
        lake.append(table, rows)
    return builds


def _one_build_each(lake: Writer, keys: pl.DataFrame, builds: pl.DataFrame) -> pl.DataFrame:
    """The last stored build that agrees with the farm, completed by the row that an empty log would get."""
    keys = keys.with_row_index("log")
    # Where the farm has fallen silent, the log's own outcome counts again.
    failed = str(Verdict(BY_LABEL, "failure", ""))
    verdicts = for_the_analysis(keys["verdict"].fill_null(failed).to_list())
    blank = analyse(scan(*[b""] * keys.height), load_rules(lake.manifest.user_rules), verdicts).builds
    blank = conform("builds", keeping_what_the_log_said(blank).join(keys.drop("labels"), on="log"))
    said = verdicts.select("log", "timed_out", asked="package", said="outcome").join(keys, on="log")
    said = said.select("log_id", "timed_out", "asked", said=pl.when(pl.col("verdict").is_not_null()).then("said"))

    rows = pl.concat([blank.with_columns(run=pl.lit(0, pl.Int32)), builds]).join(said, on="log_id")
    agrees, is_asked_for = pl.col("log_outcome").eq_missing(pl.col("said")), pl.col("log_package") == pl.col("asked")
    rows = rows.sort(pl.col("run") > 0, agrees, is_asked_for.fill_null(False), "run").unique("log_id", keep="last")
    rows = rows.join(blank, on="log_id", suffix="_blank").with_columns(outcome=pl.coalesce("said", "log_outcome"))
    has_cause = ~pl.col("timed_out") & (pl.col("rule_id").is_not_null() | (pl.col("log_outcome") == "failure"))
    has_cause &= pl.col("error_class").is_not_null()
    is_own = is_asked_for.fill_null(True)
    return rows.drop_nulls("outcome").with_columns(
        *(
            pl.when(outcome="failure").then(pl.when(has_cause).then(name).otherwise(f"{name}_blank"))
            for name in _OF_A_FAILURE
        ),
        pl.when(is_own, outcome="success").then(pl.col(_OF_A_SUCCESS)),
        log_version=pl.when(is_own).then("log_version"),
        run=pl.lit(1, pl.Int32),
        outcome_source=pl.when(pl.col("said").is_null()).then(pl.lit("tool")).otherwise(pl.lit("farm")),
    )
