"""piplake ack: the signatures that somebody knows about."""

import re
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from pipeline.errors import PiplakeError, UsageError
from pipeline.lake import layout
from pipeline.lake.writer import open_writer
from pipeline.schema import UNDATED


class Acknowledged(NamedTuple):
    signature: str
    error_class: str | None
    failures: int
    until: date | None
    transient: bool


def acknowledge(lake: Path, signature: str, note: str | None, url: str | None, until: date | None) -> Acknowledged:
    """What is not given stays. An empty note or address is removed, and so is the end date by a bare call."""
    if url and not (re.fullmatch(r"https?://\S+", url, re.IGNORECASE) and url.isprintable()):
        raise UsageError(f"{url} is not a web address\nNothing was written. Give https://..., or put it in --note.")
    if any(re.search("[\ud800-\udfff]", text) for text in (signature, note or "")):
        raise UsageError("the signature or the note is not UTF-8\nNothing was written.")
    if until and until < date.today():
        raise UsageError(f"--until {until} is in the past\nNothing was written. Give today or a later day.")
    with open_writer(_existing(lake), "ack") as writer:
        signature = _in_full(signature, writer.scan("builds"), writer.scan("acknowledgements"))
        this = pl.col("signature") == signature
        is_transient = pl.col("transient").fill_null(pl.col("error_category") == "infrastructure").fill_null(False)
        failures = (
            writer.scan("builds").filter(this).select(pl.col("error_class").first(), pl.len(), is_transient.all())
        )
        error_class, count, transient = failures.collect().row(0)
        earlier = writer.scan("acknowledgements").filter(this).collect().to_dicts()
        if not count and not earlier:
            raise PiplakeError(
                f"no failure has the signature {signature}\n"
                "Nothing was written. piplake check, show and report give the signature of a failure."
            )
        row: dict[str, Any] = earlier[0] if earlier else {"signature": signature, "month": UNDATED}
        row |= {name: text or None for name, text in (("note", note), ("url", url)) if text is not None}
        if (note, url) != (None, None):
            until = until or row.get("until")
        row |= {"until": until, "acknowledged_at": datetime.now(UTC).replace(tzinfo=None)}
        writer.remove("acknowledgements", this)
        writer.append("acknowledgements", pl.DataFrame([row]))
        writer.commit()
    return Acknowledged(signature, error_class, count, until, transient and count > 0)


def withdraw(lake: Path, signature: str) -> None:
    with open_writer(_existing(lake), "ack") as writer:
        this = pl.col("signature") == _in_full(
            signature.encode(errors="replace").decode(), writer.scan("acknowledgements")
        )
        if not writer.count("acknowledgements", this):
            raise PiplakeError(
                f"{signature} is not acknowledged\n"
                "Nothing was changed. piplake sql 'FROM known_issues' lists those that are."
            )
        writer.remove("acknowledgements", this)
        writer.commit()


def _in_full(start: str, *tables: pl.LazyFrame) -> str:
    """The one signature that starts so; `start` itself if none does."""
    signatures = pl.concat([table.select("signature") for table in tables])
    found = signatures.filter(pl.col("signature").str.starts_with(start)).unique().collect()["signature"].sort()
    if not start or start in found or found.is_empty():
        return start
    if len(found) > 1:
        raise PiplakeError(
            f"{start} is the start of several signatures, such as {found[0]} and {found[1]}\n"
            "Nothing was written. Give more of it."
        )
    return str(found[0])


def _existing(lake: Path) -> Path:
    lake = layout.lake_path(lake)
    layout.require_lake(lake)
    return lake
