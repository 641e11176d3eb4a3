"""One message for one incident: when it begins, and when it gets much worse."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from pipeline.report.morning import Morning, Row

# A message leads with the first that its incident has. The figures of each are a file of sql/morning/.
KINDS = ("sick_builder", "suspect_requirement", "spike", "new_signature", "regression")
_RISES = frozenset(KINDS[:3])
_WORSE_FACTOR, _WORSE_AT_LEAST = 3, 10


class Incident(NamedTuple):
    summary: Row  # its row of the view
    signs: list[Row]  # those of Morning.signs that need a person, in the order of KINDS
    news: str | None = None  # began or worse


def incidents(morning: Morning, kinds: Collection[str] = KINDS) -> list[Incident]:
    """Those that are not acknowledged."""
    found: dict[object, Incident] = {}
    for sign in morning.signs:
        if sign["needs_a_person"] and sign["kind"] in kinds:
            key = sign["archive"], sign["cause"], sign["first_day"]
            found.setdefault(key, Incident(sign["incident"], [])).signs.append(sign)
    for incident in found.values():
        incident.signs.sort(key=lambda sign: KINDS.index(sign["kind"]))
    return list(found.values())


def alerts(morning: Morning, kinds: Collection[str] = KINDS) -> list[Row]:
    """The messages of the morning's day."""
    if not (today := incidents(morning, kinds)):
        return []
    before = by_mark(incident.summary for incident in incidents(morning.day_before, kinds))
    news = []
    for incident in today:
        earlier = same_trouble(incident.summary, before)
        if not earlier and incident.summary["state"] != "over":
            news.append(incident._replace(news="began"))
        elif earlier and is_much_worse(incident.summary, earlier, max(map(_last_step, earlier))):
            news.append(incident._replace(news="worse"))
    return in_words(morning, news)


def by_mark(summaries: Iterable[Row]) -> dict[tuple[str, str], list[Row]]:
    found: dict[tuple[str, str], list[Row]] = {}
    for summary in summaries:
        for mark in _marks(summary):
            found.setdefault(mark, []).append(summary)
    return found


def same_trouble(summary: Row, others: dict[tuple[str, str], list[Row]]) -> list[Row]:
    """More logs can move an incident's first day, and a suspect gives it another cause."""
    return [
        other
        for mark in _marks(summary)
        for other in others.get(mark, [])
        if other["first_day"] <= summary["last_day"] and summary["first_day"] <= other["last_day"]
    ]


def worst_day(summary: Row) -> int:
    return int(max(summary["daily_packages"]))


def is_much_worse(summary: Row, earlier: Sequence[Row], told_packages: int) -> bool:
    """It has turned into a rise at the whole farm, or hits several times as many packages in a day as was told."""
    has_spread = _RISES.intersection(summary["kinds"]) and not any(_RISES.intersection(it["kinds"]) for it in earlier)
    worst = worst_day(summary)
    return _is_a_step(told_packages, worst) or bool(has_spread and worst > max(map(worst_day, earlier)))


def in_words(morning: Morning, found: Iterable[Incident]) -> list[Row]:
    """A message for each, with the figures of the kind that it leads with."""

    @cache
    def figures(kind: str) -> dict[object, Row]:
        return {_key(kind, row): row for row in morning.answer(kind)}

    messages = []
    for summary, signs, news in found:
        known = {signature for sign in signs for signature in sign["known_signatures"]}
        for sign in signs:
            if own := figures(sign["kind"]).get(_key(sign["kind"], sign)):
                signatures = dict.fromkeys([sign["signature"], *summary["signatures"]])
                shared = {name: sign[name] for name in ("kind", "archive", "error_class", "known_failures")}
                shared |= {"date": morning.day, "signatures": [it for it in signatures if it and it not in known]}
                messages.append(shared | own | {"news": news, "incident": summary})
                break
    return messages


def _key(kind: str, row: Row) -> object:
    sample = row["sample"]
    if kind == "regression":
        return sample["archive"], sample["package"], sample["version"], row["error_class"]
    return sample["log_id"], sample["run"]


def _marks(summary: Row) -> list[tuple[str, str]]:
    return [(summary["archive"], mark) for mark in (summary["cause"], *summary["signatures"])]


def _is_a_step(before: int, now: int) -> bool:
    return now >= max(_WORSE_FACTOR * before, _WORSE_AT_LEAST)


def _last_step(summary: Row) -> int:
    """How many packages a day it hit when a nightly check last spoke of it. So slow growth is told too."""
    told, *later = summary["daily_packages"]
    for packages in later:
        told = packages if _is_a_step(told, packages) else told
    return int(told)
