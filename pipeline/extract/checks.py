"""A check of a wheel, such as auditwheel's, speaks for the build that made the wheel."""

import polars as pl

from pipeline.extract.columns import joined, key_in, last_by, of_dialects
from pipeline.extract.frames import OWNERS, SPANS, Builds
from pipeline.extract.verdicts import FAILURE

_KEY, _PACKAGE, _OUTCOME = pl.col("key"), pl.col("package"), pl.col("outcome")


def with_checks(builds: Builds) -> Builds:
    """A check of a wheel adds no build if the log shows the one that made it, but can make that one fail."""
    rows, spans, owners = builds
    is_check = of_dialects(lambda dialect: dialect.checks)
    if (checks := rows.filter(is_check)).is_empty():
        return builds
    spans = spans.with_columns(
        otherwise=pl.when(key_in(checks)).then(pl.lit("artifact_rejected")).otherwise("otherwise")
    )
    made = rows.filter(~is_check, outcome="success").select("log", made="key", made_at="first", made_of="package")
    pairs = checks.join(made, on="log").filter(
        pl.col("made_at") < pl.col("first"), (pl.col("made_of") == _PACKAGE).fill_null(True)
    )
    pairs = last_by(pairs, "key", "made_at")
    failed = last_by(pairs.filter(outcome="failure"), "made", "first")
    fails = _KEY.is_in(failed["made"].implode())
    rows = rows.filter(~key_in(pairs)).with_columns(
        **dict.fromkeys(("outcome", "log_outcome"), pl.when(fails).then(FAILURE).otherwise(_OUTCOME))
    )
    moved = spans.join(failed.select("key", "made"), on="key").with_columns(key="made")
    owners = joined(owners, pairs.select("key", "made")).with_columns(owner=pl.coalesce("made", "owner"))
    return Builds(rows, pl.concat([spans.filter(~key_in(pairs)), SPANS.of(moved)]), OWNERS.of(owners))
