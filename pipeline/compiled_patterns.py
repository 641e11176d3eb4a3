"""Keeps patterns compiled from one batch to the next.

Polars keeps the last 32 patterns that each thread has used, and a batch uses hundreds. So each 32 of them have a
thread of their own, and only one thread runs at a time. This holds for calls with a single expression: Polars hands
several to its own threads.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import polars as pl

_KEPT_BY_A_THREAD = 32
_T = TypeVar("_T")
_groups: dict[str, int] = {}  # by pattern


def with_pattern(pattern: str, search: Callable[[str], _T]) -> _T:
    """For one of many patterns: `with_pattern(pattern, texts.str.contains)`."""
    return _thread(_group(pattern)).submit(search, pattern).result()


def each_contains(texts: pl.Series, patterns: pl.Series) -> pl.Series:
    """Whether each text holds the pattern of its row, which may be NULL. Fastest if equal patterns lie together."""
    runs = patterns.rle().struct.unnest()
    groups = pl.Series([None if pattern is None else _group(pattern) for pattern in runs["value"]], dtype=pl.UInt32)
    rows = pl.DataFrame({"text": texts, "pattern": patterns, "group": groups.gather(patterns.rle_id())})
    found = pl.repeat(False, len(texts), eager=True)
    for (group,), part in rows.with_row_index().drop_nulls().partition_by("group", as_dict=True).items():
        search = _thread(group).submit(part.select, pl.col("text").str.contains(pl.col("pattern")))
        found.scatter(part["index"], search.result().to_series())
    return found


def _group(pattern: str) -> int:
    return _groups.setdefault(pattern, len(_groups) // _KEPT_BY_A_THREAD)


@cache
def _thread(group: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, "patterns")


os.register_at_fork(after_in_child=_thread.cache_clear)
