"""What check has told already, so that a trouble is mailed once however late its logs come."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from pipeline.errors import PiplakeError
from pipeline.lake.layout import lake_path
from pipeline.query.results import replacing
from pipeline.report.alerts import by_mark, in_words, incidents, is_much_worse, same_trouble, worst_day
from pipeline.report.morning import Morning, Row
from pipeline.terminal import warn_on_stderr

FILE = "told.json"
_KEPT = ("archive", "cause", "signatures", "first_day", "last_day", "kinds", "daily_packages")
# For each archive that was checked, its incidents: those keys, with `told_packages` and `acknowledged`.
Told = dict[str, list[Row]]


@contextmanager
def untold(lake: Path, morning: Morning, kinds: Collection[str]) -> Iterator[list[Row]]:
    """The messages. They count as told if the block ends well, but only from the next ingest on.

    So asking again gives the same answer, and a look by hand does not take a message from the mail.
    """
    file = lake_path(lake) / FILE
    ingest = morning.ask("SELECT max(ingest_id) AS id FROM ingests WHERE command = 'ingest'")[0]["id"]
    then, before, after = _read(file)
    if then != ingest:
        before = after
    since = {row["archive"]: row["since"] for row in morning.answer("last_week")}
    marks = by_mark(row for rows in before.values() for row in rows)
    now: Told = {archive: [] for archive in since}
    news = []
    for incident in incidents(morning, kinds):
        summary, archive = incident.summary, incident.summary["archive"]
        earlier = same_trouble(summary, marks)
        told = max((it["told_packages"] for it in earlier), default=0)
        if not earlier:
            # An archive's first check takes older troubles as known. Later, one may take long to stand out.
            word = "began" if summary["last_day" if archive in before else "first_day"] >= since[archive] else None
        elif all(it["acknowledged"] for it in earlier):
            word = None if summary["state"] == "over" else "began"
        else:
            word = "worse" if summary["last_day"] >= since[archive] and is_much_worse(summary, earlier, told) else None
        if word:
            news.append(incident._replace(news=word))
        now[archive].append(_entry(summary, worst_day(summary) if word or not earlier else told, acknowledged=False))
    fresh = by_mark(row for rows in now.values() for row in rows)
    for sign in morning.signs:
        if not sign["needs_a_person"] and not same_trouble(sign["incident"], fresh):
            now[sign["archive"]].append(_entry(sign["incident"], 0, acknowledged=True))

    yield in_words(morning, news)

    fresh = by_mark(row for rows in now.values() for row in rows)
    for archive, rows in after.items():
        # What other options found, or what has dropped out of sight for now, stays told.
        now.setdefault(archive, []).extend(row for row in rows if not same_trouble(row, fresh))
    try:
        with replacing(file) as draft:
            draft.write_text(json.dumps([ingest, before, now], default=date.isoformat), encoding="utf-8")
    except OSError as error:
        if news:
            warn_on_stderr(
                f"cannot write {file}: {error.strerror}\nSo check will tell this again. --date needs no file."
            )


def _entry(summary: Row, told_packages: int, acknowledged: bool) -> Row:
    return {name: summary[name] for name in _KEPT} | {"told_packages": told_packages, "acknowledged": acknowledged}


def _read(file: Path) -> tuple[int | None, Told, Told]:
    """The last ingest that check saw, and what was told before it and up to now."""

    def with_days(row: Row) -> Row:
        return (
            row | {name: date.fromisoformat(row[name]) for name in ("first_day", "last_day")} if _is_entry(row) else row
        )

    try:
        ingest, before, after = json.loads(file.read_bytes(), object_hook=with_days)
    except FileNotFoundError:
        return None, {}, {}
    except (OSError, ValueError, TypeError) as error:
        raise PiplakeError(f"cannot read {file}: {error}\nDelete it, and check tells the last 7 days again.") from None
    return ingest, before, after


def _is_entry(row: Row) -> bool:
    return isinstance(row.get("first_day"), str)
