"""Counts by day to the columns of a chart. The template draws them."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

# Days in a column, and what such a column is called.
_SPANS = {1: "day", 7: "week", 28: "4 weeks", 91: "13 weeks", 364: "52 weeks"}


class Column(NamedTuple):
    place: int
    first_day: date
    failures: int
    finished: int
    value: float  # a rate, or the failures themselves


class Chart(NamedTuple):
    first_day: date
    last_day: date
    days_a_column: int
    places: int
    columns: list[Column]

    @property
    def period(self) -> str:
        return _SPANS[self.days_a_column]

    @property
    def highest(self) -> float:
        return max((column.value for column in self.columns), default=0)


def chart(
    failures: Mapping[date, int], finished: Mapping[date, int] | None, first: date, last: date, most_columns: int
) -> Chart:
    """Of rates, or without `finished` of counts. The last column ends on the last day, so that it is a whole one."""
    days = (last - first).days + 1
    span = next((span for span in _SPANS if days <= span * most_columns), max(_SPANS))
    places = -(-days // span)

    def by_place(counts: Mapping[date, int]) -> Counter[int]:
        summed: Counter[int] = Counter()
        for day, count in counts.items():
            summed[places - 1 - (last - day).days // span] += count
        return summed

    failed, tried = by_place(failures), by_place(finished or failures)
    columns = [
        Column(
            place,
            max(first, last - timedelta((places - place) * span - 1)),
            failed[place],
            tried[place] if finished else 0,
            failed[place] / tried[place] if finished else failed[place],
        )
        for place in sorted(tried)
    ]
    return Chart(first, last, span, places, columns)


def ceiling(rate: float) -> float:
    """The top of a chart's scale."""
    return next(top for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1) if top >= rate)
