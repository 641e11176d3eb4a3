"""Finds the rows of `logs` that bear on which log a file holds, and has `identity` decide."""

from dataclasses import fields
from itertools import takewhile
from typing import Any, NamedTuple

import polars as pl

from pipeline.identity.decide import identify
from pipeline.identity.labels import PathPattern, from_json
from pipeline.identity.seen import DECIDED, Files, SeenFile
from pipeline.identity.verdicts import BY_BUILD_ID, IMPORTED_BY_HAND, of_row
from pipeline.ingest.log_keys import LOG_KEYS, as_map, labels_of
from pipeline.lake.farm_rows import farm_rows_of
from pipeline.lake.tables import Tables, among, empty
from pipeline.schema import UNDATED, polars_schema

_ID, _PATH, _CONTENT = pl.col("build_id"), pl.col("path"), pl.col("content_hash")
_RELATING = ["path", "build_id", "content_hash"]
_SEEN_FILE_COLUMNS = list(takewhile(lambda name: name != "path_labels", (field.name for field in fields(SeenFile))))
_ODD_NAME = r"its name is not UTF-8; the bytes are spelled \xNN"
# A file that is a log only while a row of the farm's table has its build id.
MAY_STAND_IN = _ID.is_not_null() & (
    ((pl.col("status") == "not_a_log") & _CONTENT.is_not_null() & pl.col("reason").ne_missing(IMPORTED_BY_HAND))
    | pl.col("verdict").str.starts_with(BY_BUILD_ID).fill_null(False)
)


class LakeChanges(NamedTuple):
    """What to do to the lake. Keys are as in LOG_KEYS."""

    outdated: pl.DataFrame  # rows of logs to remove: all at these paths
    logs: pl.DataFrame  # rows to add, `fresh` or not
    new: pl.DataFrame  # keys, by `log`, of the fresh files whose builds and events are kept
    moved: pl.DataFrame  # keys, by `stored_id`, of stored logs that get other keys, or a copy under another id
    dropped: pl.DataFrame  # log_id and month of stored logs that are no more, or whose id another takes
    sharing_a_name: int  # new logs that have the path or build id of another
    unchanged: int  # fresh files that the lake had just so


def find_changes(
    lake: Tables, archive: str, pattern: PathPattern, files: Files, fresh: pl.DataFrame, to_recheck: pl.DataFrame
) -> LakeChanges:
    """`fresh` are rows of files just read, numbered by `log`; `to_recheck` are stored rows to decide again.

    Both have `grown_from`, as in SeenFile. The `farm_row` of a row to recheck may be new.
    """
    asked = pl.concat(rows.select(*_RELATING, "grown_from") for rows in (fresh, to_recheck))
    outgrown = lake.scan("logs").filter(among("log_id", asked["grown_from"])).select(_RELATING).collect()
    stored = _related_rows(lake, archive, pl.concat([asked.select(_RELATING), outgrown]))
    # That reason is about a path, and must not go with a log to another.
    stored = stored.with_columns(pl.col("reason").replace(_ODD_NAME, None), fresh=False, finished=False)
    news = to_recheck.select("path", "content_hash", "grown_from", named="farm_row").unique(["path", "content_hash"])
    stored = stored.join(news, on=["path", "content_hash"], how="left", maintain_order="left")
    changed = _without_known_members(fresh, stored)
    rows = pl.concat([stored, changed.with_columns(fresh=True)], how="diagonal")
    rows = rows.with_columns(_id_verdicts(lake, rows), suspect=_from_damaged_bundles(lake, stored))
    has_a_tie = pl.col("grown_from").is_not_null() | pl.col("id_verdict").is_not_null()
    related = rows.select(~pl.col("fresh") | is_related() | has_a_tie).to_series()
    # Nearly all files have no related row, and need no Python object.
    alone, rows = rows.filter(~related), rows.filter(related)

    seen_files = [
        SeenFile(*row, path_labels=pattern.labels(row[0]))  # type: ignore[misc]
        for row in rows.select(_SEEN_FILE_COLUMNS).iter_rows()
    ]
    keys_before = {
        s.log_id: (s.build_id, s.path, s.path_labels | from_json(s.given_labels), s.verdict, s.farm_row)
        for s in seen_files
        if not s.fresh and s.status == "ingested"
    }
    for seen, named in zip(seen_files, rows["named"], strict=True):
        seen.farm_row = named or seen.farm_row
    logs = identify(archive, seen_files, files)
    decided = rows.with_columns(
        *(pl.Series(name, [getattr(s, name) for s in seen_files], polars_schema("logs")[name]) for name in DECIDED),
        kept=pl.Series([seen.kept for seen in seen_files], dtype=pl.Boolean),
    )
    differs = pl.any_horizontal(pl.col(name).ne_missing(rows[name]) for name in DECIDED)
    touched = decided.with_columns(touched=differs | ~pl.col("kept") | pl.col("fresh"))
    at_touched_path = touched.select(pl.col("touched").any().over("path")).to_series()

    row_of = dict(zip(seen_files, rows["log"], strict=True))
    new, moved = [], []
    for log_id, log in logs.items():
        main = log.main
        keys = (log_id, log.build_id, main.path, main.month, log.labels, main.verdict, log.farm_row, main.mtime_ns)
        if isinstance(log.source, SeenFile):
            new.append((*keys, row_of[log.source]))
        elif log.source is not None:
            now = (log.build_id, main.path, log.labels, main.verdict, log.farm_row)
            if log.source != log_id or keys_before.get(log_id) != now:
                moved.append((*keys, log.source))

    lone_logs = alone.drop_nulls("log_id")
    lone_keys = lone_logs.with_columns(labels_of(lone_logs, pattern)).select(*LOG_KEYS, "log")
    remaining = among("log_id", pl.Series([key for key, log in logs.items() if log.source == key], dtype=pl.Int64))
    return LakeChanges(
        outdated=rows.filter(at_touched_path, ~pl.col("fresh")),
        logs=pl.concat([alone, decided.filter(at_touched_path, "kept").drop("kept")]).with_columns(
            reason=pl.coalesce("reason", note_on_name())
        ),
        new=pl.concat([lone_keys, _as_keys(new, log=pl.UInt32())]),
        moved=_as_keys(moved, stored_id=pl.Int64()),
        dropped=stored.filter(status="ingested").remove(remaining).select("log_id", "month"),
        sharing_a_name=sum(log.shares_name and isinstance(log.source, SeenFile) for log in logs.values()),
        unchanged=fresh.height - changed.height,
    )


def note_on_name() -> pl.Expr:
    """For logs.reason, where there is nothing else to say."""
    return pl.when(_PATH.str.contains(r"\\x[89a-f][0-9a-f]")).then(pl.lit(_ODD_NAME))


def is_related() -> pl.Expr:
    """To another row. Files with the same content and two build ids are two logs, and no concern of each other."""
    same_name = pl.when(_ID.is_null()).then(_PATH.is_duplicated()).otherwise(_ID.is_duplicated())
    contents_without_id = _CONTENT.filter(_ID.is_null()).drop_nulls().implode()
    return same_name | (_CONTENT.is_duplicated() & _CONTENT.is_in(contents_without_id)).fill_null(False)


def _as_keys(rows: list[tuple[Any, ...]], **last: pl.DataType) -> pl.DataFrame:
    schema = {**LOG_KEYS, **last}
    columns = {name: [row[at] for row in rows] for at, name in enumerate(schema)}
    return pl.DataFrame({**columns, "labels": as_map(columns["labels"])}, schema=schema)


def _id_verdicts(lake: Tables, rows: pl.DataFrame) -> pl.Series:
    at = rows.select(MAY_STAND_IN).to_series().arg_true()
    said = farm_rows_of(lake, rows[at].with_columns(farm_row=None)).select("status", "timed_out", "package", "built_by")
    # Builder 0 stands for a wheel that was imported by hand.
    verdicts = [None if row[0] is None or row[3] == 0 else of_row(BY_BUILD_ID, *row[:3]) for row in said.iter_rows()]
    nothing = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
    return nothing.scatter(at, pl.Series(verdicts, dtype=pl.String)).alias("id_verdict")


def _from_damaged_bundles(lake: Tables, stored: pl.DataFrame) -> pl.Expr:
    damaged = lake.scan("logs", [UNDATED]).filter(among("path", stored["bundle"]), status="unreadable")
    versions = damaged.select(pl.struct(bundle="path", mtime_ns="mtime_ns")).collect().to_series()
    return pl.struct("bundle", "mtime_ns").is_in(versions.implode()) & ~pl.col("fresh")


def _without_known_members(fresh: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """A bundle that is read again for the sake of some members brings all of them."""
    members = stored.drop_nulls(["bundle", "log_id"])
    if members.is_empty():
        return fresh
    members = members.with_columns(pl.col("mtime_ns").max().over("path"))  # a bundle may hold one name twice
    return fresh.join(members, on=["path", "mtime_ns", "content_hash"], how="anti", maintain_order="left")


def _related_rows(lake: Tables, archive: str, wanted: pl.DataFrame) -> pl.DataFrame:
    """The rows related to those wanted, and to these in turn, oldest first."""
    found, asked = empty("logs"), wanted.clear()
    logs = lake.scan("logs").filter(archive=archive)
    while not wanted.is_empty() and lake.files("logs"):
        without_id = wanted.filter(_ID.is_null())
        # One scan each, since the files' statistics can answer one condition but not a choice of several.
        conditions = [
            among("build_id", wanted["build_id"]),
            _ID.is_null() & among("content_hash", wanted["content_hash"]),
        ]
        if not without_id.is_empty():
            conditions += [among("path", without_id["path"]), among("content_hash", without_id["content_hash"])]
        found = pl.concat([found, *pl.collect_all(logs.filter(condition) for condition in conditions)]).unique()
        if found.is_empty():
            break
        asked = pl.concat([asked, wanted])
        wanted = found.select(asked.columns).join(asked, on=asked.columns, how="anti", nulls_equal=True)
    return found.sort(pl.col("mtime_ns").is_not_null(), "ingest_id", "path", "content_hash")
