"""The rows of `events` and `requirements`."""

import polars as pl

from pipeline.extract.columns import FIRST_OF_RUN, has_event, has_role, of_messages, seconds, shortened, upcoming
from pipeline.extract.files import pins
from pipeline.extract.frames import Event, Tree
from pipeline.scan.lines import Lines, first_and_last

LONGEST_MESSAGE = 500
MOST_DIAGNOSTICS_A_RUN = 10_000


def events(lines: Lines, tree: Tree) -> pl.DataFrame:
    """By the `key` of a run, in the order of its lines."""
    key, ts, starts, ended, kind = (pl.col(name) for name in ("key", "ts", "starts", "ended", "kind"))
    name, message, facts = pl.col("name"), pl.col("message"), tree.facts
    outer, is_diagnostic = ~pl.col("nested"), has_event("error", "warning", "exception", "stopped")
    phase_over = upcoming(outer & (starts | ended.is_not_null() | pl.col("top")), ts, FIRST_OF_RUN)
    last_ts = key.replace_strict(tree.runs["key"], tree.runs["ended_at"], return_dtype=pl.Datetime("us"))
    links = pl.lit(pl.Series(lines.links_before[facts["at"].to_numpy()]))
    in_passing = pl.col("wording").is_null() | (has_event("warning", "exception") & pl.col("fails_in").is_null())
    search_over = upcoming(~in_passing, links, FIRST_OF_RUN)
    named = ~of_messages(lambda message: message.anonymous)
    rows = facts.select(
        "key",
        "line",
        "ts",
        "nested",
        pl.when(named).then("version"),
        "ended",
        "file",
        "size",
        "message",
        name=pl.when(named & name.is_not_null()).then(pl.when(is_diagnostic).then(name).otherwise("project")),
        kind=pl.when(starts & pl.col("phase").is_not_null())
        .then(pl.lit("phase_start", Event))
        .when(ended.is_not_null() & pl.col("phase").is_not_null())
        .then(pl.lit("phase_end", Event))
        .otherwise("event"),
        phase=pl.coalesce("phase", "within"),
        count=pl.when(has_event("search")).then((search_over - links).cast(pl.Int32)).otherwise("count"),
        duration_s=pl.when(starts & outer & ended.is_null()).then(seconds(pl.coalesce(phase_over, last_ts) - ts)),
    ).filter(kind.is_not_null())
    # One line of a console both starts and ends a phase.
    both = rows.with_row_index().filter((kind == "phase_start") & ended.is_not_null())
    if both.height:
        ends = both.with_columns(kind=pl.lit("phase_end", Event))
        rows = pl.concat([rows.with_row_index(), ends]).sort("index", maintain_order=True).drop("index")
    if rows.height > MOST_DIAGNOSTICS_A_RUN:
        rows = _without_floods(rows)
    return rows.with_columns(
        name=pl.when(kind == "phase_end")
        .then(ended.cast(pl.String))
        .when((kind == "download") | (kind == "wheel_saved"))
        .then("file")
        .otherwise(name),
        message=shortened(message, LONGEST_MESSAGE),
    ).drop("ended", "file")


def _without_floods(rows: pl.DataFrame) -> pl.DataFrame:
    if rows["key"].rle().struct.field("len").le(MOST_DIAGNOSTICS_A_RUN).all():
        return rows
    diagnostic = pl.col("kind").is_in(["warning", "error", "exception"])
    return rows.filter(~diagnostic | first_and_last(diagnostic, MOST_DIAGNOSTICS_A_RUN // 2).over("key"))


def requirements(facts: pl.DataFrame) -> pl.DataFrame:
    """`name` and `version` by `key`. Within the step that installs them, a bare list only asks for them."""
    lists = facts.filter(has_role("requirements") & (has_event("installed") | pl.col("within").is_null()))
    return pins(lists, "key").unique(["key", "name"], keep="last", maintain_order=True)
