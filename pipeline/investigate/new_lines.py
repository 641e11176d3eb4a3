"""The lines that one log has and another lacks, once all that differs between any two builds is masked."""

from typing import NamedTuple

import polars as pl

from pipeline import secrets
from pipeline.batch import scan
from pipeline.query.rows import Row

_LONGEST_LINE = 500
_DAY = r"(?:[A-Z][a-z]{2},? )?(?:\d\d? [A-Z][a-z]{2} \d{4}|[A-Z][a-z]{2} +\d\d?)"
# In this order: a temporary name may look like a hash, and a date like part of a name.
_MASKS = {
    r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?": "<time>",
    rf"\b(?:{_DAY} )?\d\d?:\d\d:\d\d(?:[.,]\d+)?\b": "<time>",
    r"\b\d+(?:\.\d+)? ?(?:[mµ]?s|secs?|seconds|minutes)\b": "<time>",
    r"\b\d+(?:\.\d+)? ?[kKMG]i?B/s": "<speed>",
    r"\b(pip-(?:[a-z]+-)+|build-(?:env|via-sdist)-|easy_install-)[a-zA-Z0-9_]{6,8}\b": "${1}<tmp>",
    r"\bpip-[a-zA-Z0-9_]{6,8}-(build|record|unpack)\b": "pip-<tmp>-${1}",
    r"([/\\]\.?tmp-?)[a-zA-Z0-9_]{6,10}(\b|pip-|cacert)": "${1}<tmp>${2}",
    r"([/\\](?:cc|rustc))[a-zA-Z0-9]{6}(\.(?:[os]|res|ltrans)|[/\\]symbols)": "${1}<tmp>${2}",
    r"(sdists-v\d+[/\\]\S+?[/\\])[\w-]{16,21}([/\\]src)\b": "${1}<tmp>${2}",
    r"\b(cmTC_|TryCompile-)[a-zA-Z0-9]{5,6}\b": "${1}<tmp>",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-fA-F]{6,}\b": "<hash>",
    r"(?:\b[0-9a-f]{2}[/\\]){2,}[0-9a-f]{16,}|[0-9a-f]{12,}": "<hash>",
}


class Log(NamedTuple):
    content: bytes
    build: Row
    own_lines: range


def new_lines(good: Log, bad: Log) -> list[tuple[int, str]]:
    """Each once, with its number in the bad log."""
    body = scan(good.content, bad.content).body.filter(_within(0, good) | _within(1, bad)).sort("log", "line")
    # Each log as one text, since a key takes several lines.
    whole = pl.col("said").str.head(4 * _LONGEST_LINE).str.join("\n")
    said = body.group_by("log", maintain_order=True).agg(whole).select(secrets.masked(pl.col("said")).str.split("\n"))
    body = body.with_columns(said.explode("said"))
    masked = pl.col("said")
    for pattern, mask in _MASKS.items():
        # An ASCII \b keeps the regex engine on its fast path.
        masked = masked.str.replace_all(pattern.replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]"), mask)
    lines = body.select("log", "line", text=masked.str.head(_LONGEST_LINE))
    lines = lines.with_columns(key=_without_what_is_told(pl.col("text"), good.build, bad.build))
    new = lines.filter(log=1).join(lines.filter(log=0), on="key", how="anti", maintain_order="left")
    # A line with no letter or digit is a rule, or underlines another.
    is_worth_showing = pl.col("text").is_first_distinct() & pl.col("text").str.contains(r"[\p{L}\p{N}]")
    return (
        new.filter(is_worth_showing | pl.col("line").eq_missing(bad.build["evidence_line"]))
        .select("line", "text")
        .rows()
    )


def _within(number: int, log: Log) -> pl.Expr:
    return (pl.col("log") == number) & pl.col("line").is_between(log.own_lines.start, log.own_lines.stop - 1)


def _without_what_is_told(text: pl.Expr, *builds: Row) -> pl.Expr:
    """Release, Python and pip are compared apart, and would otherwise make every line that names them new."""
    spellings = {build[name] for build in builds for name in ("version", "pip_version") if build[name]}
    patterns = [rf"{pl.escape_regex(version)}(?-u:\b)" for version in sorted(spellings, key=len, reverse=True)]
    for python in {build["python"] for build in builds if build["python"]}:
        dotted = pl.escape_regex(python)
        patterns += [rf"{dotted}(?:\.[0-9]+)?m?(?-u:\b)", rf"{pl.escape_regex(python.replace('.', ''))}m?(?-u:\b)"]
    if patterns:
        text = text.str.replace_all(rf"(^|[^0-9.])(?:{'|'.join(patterns)})", "${1}#")
    for package in {build["package"] for build in builds if build["package"]}:
        name = "[-_.]+".join(map(pl.escape_regex, package.split("-")))
        text = text.str.replace_all(rf"(?i)(^|[^a-z0-9]){name}([^a-z0-9]|$)", "${1}@${2}")
    # Sizes and counts of links change with each release, and a traceback's line numbers with each of pip's.
    return text.str.replace_all(r"[0-9.]+ ?(?:[kKMG]i?B|bytes|links)(?-u:\b)| size=[0-9]+|, line [0-9]+, in ", "#")
