"""Runs the rules: one keyword search over all lines, then each pattern only on the lines with its keyword."""

import polars as pl

from pipeline.classify.rules import RuleSet
from pipeline.extract.grammar import parse, without_level
from pipeline.extract.lines import Lines
from pipeline.frames import normalised

_MESSAGE, _MATCHER = pl.col("message"), pl.col("matcher")
# Of a flood of lines for one pattern in one run, only so many at each end are tried.
_FLOOD = 500


def find_hits(window: pl.DataFrame, spans: pl.DataFrame, lines: Lines, rules: RuleSet) -> pl.DataFrame:
    """The window's lines, once for each matcher that holds there, with the matcher's columns and a `subject`."""
    pairs = _without_floods(_triggered(window["message"], rules), window["key"])
    # Sorted, so that Polars compiles each pattern once.
    pairs = pairs.sort("matcher", "position")
    tried = window[pairs["position"]].hstack(rules.matchers.select("pattern", "place")[pairs["matcher"]])
    hits = (
        tried.with_columns(pairs["matcher"])
        .filter(pl.col("places") & pl.col("place") != 0)
        .filter(_MESSAGE.str.contains(pl.col("pattern")))
        .drop("pattern", "place")
    )
    hits = (
        hits.hstack(rules.matchers[hits["matcher"]])
        .filter(~_MESSAGE.str.contains(pl.col("unless")).fill_null(False))
        .join(spans.select("key", "first", "end", "package"), on="key", maintain_order="left")
    )
    hits = _in_context(hits, lines)
    asks = pl.col("own_package").is_not_null()
    is_own = normalised(_MESSAGE.str.extract(pl.when(asks).then("pattern"))).eq_missing(pl.col("package"))
    return hits.filter(~asks | (is_own == pl.col("own_package")))


def subject() -> pl.Expr:
    """Of a hit."""
    return pl.coalesce(_MESSAGE.str.extract(pl.col("pattern")), "context_subject", "fixed_subject")


def _triggered(messages: pl.Series, rules: RuleSet) -> pl.DataFrame:
    keyed = rules.triggers.drop_nulls()
    words = _MESSAGE.str.extract_many(
        keyed["keyword"].unique().implode(), ascii_case_insensitive=True, overlapping=True
    )
    numbered = messages.to_frame().with_row_index("position")
    found = numbered.select("position", keyword=words).explode("keyword").drop_nulls()
    by_keyword = found.with_columns(pl.col("keyword").str.to_lowercase()).join(keyed, on="keyword").drop("keyword")
    always = rules.triggers.filter(pl.col("keyword").is_null()).select("matcher")
    return pl.concat([by_keyword.unique(), numbered.select("position").join(always, how="cross")])


def _without_floods(pairs: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    if keys.is_empty() or keys.rle().struct.field("len").le(2 * _FLOOD).all():
        return pairs
    group = ("key", "matcher")
    rank = pl.col("position").rank("ordinal").over(group)
    keyed = pairs.with_columns(key=keys.gather(pairs["position"]))
    return keyed.filter((rank <= _FLOOD) | (rank + _FLOOD > pl.len().over(group))).drop("key")


def _in_context(hits: pl.DataFrame, lines: Lines) -> pl.DataFrame:
    """Drop the hits whose rule asks for a nearby line that is not there. That line may be noise or quoted source."""
    at, reach = pl.col("at").cast(pl.Int64), pl.col("reach")
    hits = hits.with_row_index("hit")
    near = lines.between(
        hits.filter(pl.col("context").is_not_null()).select(
            key="hit",
            first=pl.when(reach < 0).then(pl.max_horizontal(at + reach, "first")).otherwise(at + 1),
            end=pl.when(reach < 0).then(at).otherwise(pl.min_horizontal(at + 1 + reach, "end")),
        )
    )
    met = (
        parse(near)
        .select(hit="key", message=without_level(pl.col("said")), context=pl.lit(hits["context"]).gather("key"))
        .filter(_MESSAGE.str.contains(pl.col("context")))
        .unique("hit", keep="first", maintain_order=True)
        .select("hit", context_subject=_MESSAGE.str.extract(pl.col("context")), met=True)
    )
    return hits.join(met, on="hit", how="left", maintain_order="left").filter(
        pl.col("context").is_null() | pl.col("met")
    )
