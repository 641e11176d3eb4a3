"""Brings a draft to the newest format, one file at a time. old_formats.py says what each older one needs."""

import polars as pl

from pipeline.classify.evidence import signature
from pipeline.identity.labels import as_json, from_json, masked_labels
from pipeline.lake import old_formats
from pipeline.lake.draft import Draft
from pipeline.lake.farm_rows import LABEL_ENTRIES
from pipeline.lake.moved_signatures import AcknowledgementMover
from pipeline.lake.tables import empty
from pipeline.schema import FORMAT_VERSION, TABLES
from pipeline.secrets import masked

# What finds a file or a row again must stay as it is, and JSON is masked value by value.
_NOT_MASKED = ("archive", "path", "bundle", "source", "month", "given_labels")
_SIGNED = ("subject", "evidence", "package")


def migrate(lake: Draft) -> None:
    manifest, before, after = lake.manifest, [empty("builds")], [empty("builds")]
    acknowledged = lake.scan("acknowledgements").select("signature").collect()["signature"].implode()
    for table in TABLES:
        for file in list(manifest.tables[table]) if old_formats.must_rewrite(table, manifest.format) else []:
            rows = lake.scan_files(table, [file])
            if old_formats.holds_credentials(manifest.format):
                rows = _without_credentials(table, rows)
                if table == "builds":
                    old = lake.scan_files(table, [file]).collect()
                    new = _signed_again(old, rows.collect())
                    is_moved = old["signature"].is_in(acknowledged) & (old["signature"] != new["signature"])
                    before.append(old.filter(is_moved))
                    after.append(new.filter(is_moved))
                    rows = new.lazy()
            lake.replace(table, [file], rows, file.rows)
    acknowledgements = AcknowledgementMover(lake)
    acknowledgements.follow(pl.concat(before), pl.concat(after), pl.col("log_id"))
    acknowledgements.drop_unused()
    for bundles in manifest.bundles.values():
        for path, progress in bundles.items():
            if old_formats.may_have_ended_early(progress.reader):
                bundles[path] = progress._replace(members=0, finished=False)
    manifest.format = FORMAT_VERSION


def _without_credentials(table: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    texts = [c.name for c in TABLES[table].columns if c.sql_type == "VARCHAR" and c.name not in _NOT_MASKED]
    rows = rows.with_columns(masked(pl.col(name)) for name in texts)
    if table == "logs":
        given = rows.select("given_labels").unique().drop_nulls().collect().to_series()
        clean = {text: as_json(masked_labels(from_json(text))) for text in given}
        return rows.with_columns(pl.col("given_labels").replace(clean)) if clean else rows
    if table == "builds":
        key, value = pl.element().struct["key"], pl.element().struct["value"]
        entry = pl.struct(key=key, value=masked(key + "=" + value).str.strip_prefix(key + "="))
        labels = pl.col("labels").cast(LABEL_ENTRIES).list.eval(entry)
        return rows.with_columns(labels.cast(empty(table).schema["labels"]))
    return rows


def _signed_again(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """A signature that was made with a secret would part the failures that share a cause."""
    changed = pl.any_horizontal(pl.col(name).ne_missing(old[name]) for name in _SIGNED)
    rows = new.with_row_index("row").filter(changed, pl.col("signature").is_not_null())
    if rows.is_empty():
        return new
    return new.with_columns(new["signature"].clone().scatter(rows["row"], rows.select(signature()).to_series()))
