"""Merges what a log says with the farm's row for its build, and with its labels."""

from collections.abc import Sequence

import polars as pl

from pipeline.extract.files import normalised
from pipeline.extract.frames import VERDICTS
from pipeline.identity.verdicts import Verdict
from pipeline.lake.farm_rows import LABEL_ENTRIES, farm_rows_of
from pipeline.lake.tables import Tables, conform

# Kept in builds as log_NAME, so that merging again, with any row or labels, starts from the log alone.
_MERGED = ("package", "version", "python", "python_source", "platform")
# Of a failure that only piwheels' row shows. The log lost its end, as a rule to a full disk or a killed process.
_UNEXPLAINED = {"error_class": "unclassified", "error_category": "unclassified", "confidence": "low", "transient": True}
_TIMED_OUT = {"error_class": "timeout", "error_category": "infrastructure", "confidence": "high", "transient": True}

# As in py311, cp39, cp313t, python3.10 and 3.11.4.
_PYTHON = r"(?i)^[a-z _-]*(?P<major>[23])[.,_-]?(?P<minor>[0-9]{1,2})(?:[^0-9]|$)"
# As in 2025-03-01, 2025/3/1 and 20250301T1200.
_DATE = r"^[^0-9]*((?:19|20)[0-9]{2})(?:([0-9]{2})([0-9]{2})|[^0-9]+([0-9]{1,2})[^0-9]+([0-9]{1,2})).*"


def for_the_analysis(verdicts: Sequence[str | None]) -> pl.DataFrame:
    """`verdicts` are those of a batch's logs, in its order."""
    told = [(log, *Verdict.from_text(text)[1:]) for log, text in enumerate(verdicts) if text]
    rows = pl.DataFrame(told, {"log": pl.UInt32, "status": pl.String, "package": pl.String}, orient="row")
    return rows.select(
        "log",
        outcome=pl.col("status").replace("timeout", "failure"),
        timed_out=pl.col("status") == "timeout",
        package=normalised(pl.col("package").replace("", None)),
    ).cast(VERDICTS)


def keeping_what_the_log_said(builds: pl.DataFrame) -> pl.DataFrame:
    return builds.with_columns(pl.col(name).alias(f"log_{name}") for name in _MERGED if f"log_{name}" not in builds)


def with_farm_rows(lake: Tables, builds: pl.DataFrame) -> pl.DataFrame:
    """The same rows of builds, in the same order, with what the farm's rows and the labels add.

    Beside the columns of builds they have their log's `verdict` and `farm_row`, and only its own `labels`.
    """
    farm = farm_rows_of(lake, builds).select(pl.all().name.prefix("farm_"))
    rows = conform("builds", builds).drop("farm_path").hstack(farm).with_columns(builds["verdict"])
    file_date = pl.when(pl.col("archive").is_in(lake.manifest.dated_by_file)).then("file_date")
    return conform("builds", _filled_from_labels(_merged(rows)).with_columns(date=pl.coalesce("date", file_date)))


def _merged(rows: pl.DataFrame) -> pl.DataFrame:
    """A row that names the path wins over the log. One that names the build id fills in what the log lacks."""
    abi, is_told = pl.col("farm_abi_tag"), pl.col("verdict").is_not_null()
    abi_python = abi.str.extract(r"^cp([0-9])[0-9]") + "." + abi.str.extract(r"^cp[0-9]([0-9]+)")
    python, platform = _python(pl.col("farm_python")), _platform(pl.col("farm_platform"))
    log_platform = pl.when(pl.col("platform_source").is_null()).then("platform").otherwise("log_platform")
    undecided = ~is_told & (pl.col("log_outcome") == "incomplete")
    failed, timed_out = ~pl.col("farm_status"), pl.col("farm_timed_out")
    outcome = pl.when(failed).then(pl.lit("failure")).when(~failed).then(pl.lit("success"))
    told_package = normalised(pl.col("verdict").str.splitn(" ", 3).struct[2].replace("", None))
    return rows.with_columns(
        *(
            pl.when(undecided)
            .then(pl.when(timed_out).then(pl.lit(_TIMED_OUT[name])).when(failed).then(pl.lit(value)))
            .otherwise(name)
            .alias(name)
            for name, value in _UNEXPLAINED.items()
        ),
        outcome=pl.when(undecided).then(pl.coalesce(outcome, "log_outcome")).otherwise("outcome"),
        outcome_source=pl.when(undecided & outcome.is_not_null()).then(pl.lit("farm")).otherwise("outcome_source"),
        package=pl.coalesce(told_package, "log_package", "farm_package"),
        version=pl.coalesce(pl.when(is_told).then("farm_version"), "log_version", "farm_version"),
        python=pl.coalesce(abi_python, python, "log_python"),
        python_source=pl.coalesce(_if_given(abi_python, "abi_tag"), _if_given(python, "farm"), "log_python_source"),
        log_platform=log_platform,
        platform=pl.coalesce(platform, log_platform),
        platform_source=_if_given(platform, "farm"),
        date=pl.coalesce(pl.col("started_at").dt.date(), "farm_date"),
        duration_s=pl.when(is_told & pl.col("started_at").is_null()).then("farm_duration").otherwise("duration_s"),
        labels=_united(rows["labels"], rows["farm_labels"]),
    )


def _united(own: pl.Series, farms: pl.Series) -> pl.Series:
    if farms.null_count() == len(farms):
        return own
    entries = pl.concat(each.cast(LABEL_ENTRIES).to_frame("entry").with_row_index("row") for each in (own, farms))
    entries = entries.drop_nulls().explode("entry").unnest("entry").unique(["row", "key"], keep="last")
    united = entries.sort("row", "key").group_by("row").agg(labels=pl.struct("key", "value"))
    rows = own.to_frame("own").with_row_index("row").join(united, on="row", how="left", maintain_order="left")
    return rows["labels"].cast(own.dtype)


def _filled_from_labels(builds: pl.DataFrame) -> pl.DataFrame:
    """A label stays as its path spells it. What it fills in is spelled as in any other row."""
    if builds["labels"].null_count() == builds.height:
        return builds
    label = pl.col("labels").map.get
    package, python, platform = normalised(label("package")), _python(label("python")), _platform(label("platform"))
    # The version of one package says nothing of another that the same log built.
    is_that_package = (package == pl.col("package")).fill_null(True)

    def source(column: str, value: pl.Expr) -> pl.Expr:
        return pl.when(pl.col(column).is_null()).then(_if_given(value, "label")).otherwise(f"{column}_source")

    date = label("date").str.replace(_DATE, "${1}-${2}${4}-${3}${5}")
    return builds.with_columns(
        package=pl.coalesce("package", package),
        version=pl.coalesce("version", pl.when(is_that_package).then(label("version").str.replace(r"^[vV](\d)", "$1"))),
        python=pl.coalesce("python", python),
        python_source=source("python", python),
        platform=pl.coalesce("platform", platform),
        platform_source=source("platform", platform),
        date=pl.coalesce(
            "date", pl.when(label("date").str.contains(_DATE)).then(date).str.to_date("%Y-%m-%d", strict=False)
        ),
    )


def _python(text: pl.Expr) -> pl.Expr:
    return text.str.extract(_PYTHON, 1) + "." + text.str.extract(_PYTHON, 2)


def _platform(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("[-.]", "_")


def _if_given(value: pl.Expr, source: str) -> pl.Expr:
    return pl.when(value.is_not_null()).then(pl.lit(source))
