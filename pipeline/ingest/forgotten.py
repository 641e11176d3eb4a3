"""Keeps what piplake forget removed from coming back, unless the user asks for it."""

from collections import defaultdict
from typing import Any

import polars as pl

from pipeline.identity.labels import PathPattern
from pipeline.identity.places import Place, PlaceIndex
from pipeline.lake.forget import is_under, note_as_forgotten
from pipeline.lake.tables import among
from pipeline.lake.writer import Writer
from pipeline.schema import UNDATED

# A file just read, and the path of the forgotten one that it is.
_PAIRS = pl.Schema(
    {"log": pl.UInt32, "content_hash": pl.Int64, "by_date": pl.Boolean, "path": pl.String, "path_right": pl.String}
)


def restore(lake: Writer, archive: str, sources: set[str]) -> None:
    """Have this run read the forgotten files under its sources."""
    wanted = (pl.col("archive") == archive) & is_under(sources)
    for bundle in lake.scan("forgotten").filter(wanted).select("bundle").unique().collect()["bundle"]:
        lake.manifest.bundles.get(archive, {}).pop(bundle, None)
    lake.remove("forgotten", wanted)


def without_forgotten(
    lake: Writer, archive: str, pattern: PathPattern, read: pl.DataFrame, restoring: bool
) -> pl.DataFrame:
    """Of the files just read, those that are not a forgotten one that was touched, moved or packed again."""
    if not lake.files("forgotten"):
        return read
    forgotten = lake.scan("forgotten").filter(archive=archive)
    same_content = forgotten.filter(among("content_hash", read["content_hash"])).collect()
    in_place = read.join(same_content, on=["path", "content_hash"])
    # A bundle that is read again also brings the members that gave no content.
    no_content = forgotten.filter(pl.col("content_hash").is_null(), among("path", read["path"])).collect()
    unread = read.join(no_content, on=["path", "size", "mtime_ns"])
    # A file that the farm's table names is a build of its own, and so are bytes with no time at a place of their own.
    others = read.join(in_place, on="log", how="anti").filter(pl.col("farm_row").is_null())
    known_by_content = others.filter((pl.col("month") != UNDATED) | pl.col("build_id").is_not_null())
    elsewhere = pl.concat(
        [
            _repacked(others, same_content, pattern),
            _same_logs(known_by_content, same_content.filter("by_date"), pattern),
        ]
    )

    in_archive = pl.col("archive") == archive
    if restoring:
        at_old_paths = among("path", elsewhere["path_right"]) & among("content_hash", elsewhere["content_hash"])
        lake.remove("forgotten", in_archive & at_old_paths)
        return read
    found = pl.concat([rows.select("log", "by_date") for rows in (in_place, unread, elsewhere)])
    again = read.join(found.group_by("log").agg(pl.col("by_date").any()), on="log")
    if not again.is_empty():
        # Noted with their present size and time, so that the next run need not open them.
        lake.remove(
            "forgotten", in_archive & among("path", in_place["path"]) & among("content_hash", again["content_hash"])
        )
        note_as_forgotten(lake, again.join(unread, on="log", how="anti"))
    return read.join(again, on="log", how="anti", maintain_order="left")


def _repacked(read: pl.DataFrame, forgotten: pl.DataFrame, pattern: PathPattern) -> pl.DataFrame:
    """Pairs with one content whose paths differ only by compression, rotation or a bundle."""
    by_content: dict[int, PlaceIndex[tuple[dict[str, Any], Place]]] = defaultdict(PlaceIndex)
    for old in forgotten.iter_rows(named=True):
        place = Place(old["path"], old["bundle"], old["source"])
        by_content[old["content_hash"]].add(place, (old, place))
    pairs = set()
    for new in read.filter(among("content_hash", forgotten["content_hash"])).iter_rows(named=True):
        place = Place(new["path"], new["bundle"], new["source"])
        for old, old_place in by_content[new["content_hash"]].akin(place):
            # What --path forgot is forgotten only there.
            if old["by_date"] or place.is_repacked(old_place):
                unrotated = (Place(row["path"], row["bundle"], rotation=False) for row in (old, new))
                if _labels_agree(new["path"], old["path"], pattern) or Place.is_repacked(*unrotated):
                    pairs.add((new["log"], new["content_hash"], old["by_date"], new["path"], old["path"]))
    return pl.DataFrame(list(pairs), _PAIRS, orient="row")


def _labels_agree(path: str, other: str, pattern: PathPattern) -> bool:
    labels, others = pattern.labels(path), pattern.labels(other)
    return not labels or not others or labels == others


def _same_logs(read: pl.DataFrame, forgotten: pl.DataFrame, pattern: PathPattern) -> pl.DataFrame:
    """Pairs with one content that neither a build id nor the labels of their paths tell apart."""
    with_id, without_id = forgotten.drop_nulls("build_id"), forgotten.filter(pl.col("build_id").is_null())
    any_id = with_id.unique("content_hash")
    candidates = (
        read.join(with_id, on=["content_hash", "build_id"]),
        read.filter(pl.col("build_id").is_null()).join(any_id, on="content_hash"),
        read.join(without_id, on="content_hash"),
    )
    pairs = pl.concat([rows.select(*_PAIRS) for rows in candidates])
    agree = [_labels_agree(path, other, pattern) for path, other in pairs["path", "path_right"].iter_rows()]
    return pairs.filter(pl.Series(agree, dtype=pl.Boolean))
