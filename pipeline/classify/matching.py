"""Runs the rules: one keyword search over all lines, then each pattern only on the lines with its keyword."""

import polars as pl

from pipeline.classify.rule_set import RuleSet
from pipeline.classify.rule_syntax import Tier
from pipeline.classify.subjects import tidy
from pipeline.compiled_patterns import each_contains, with_pattern
from pipeline.extract.files import normalised
from pipeline.extract.messages import without_level
from pipeline.scan.lines import Lines
from pipeline.scan.patterns import ascii_classes

_MESSAGE, _TIER = pl.col("message"), pl.col("tier")
# Of a flood of lines for one pattern in one run, only so many at each end are tried.
_FLOOD = 500
_SLICE_LINES = 20_000


# A scratch file that a build compiles to learn what the system has.
_PROBE = ascii_classes(
    r"^(?:\S*[/\\])?(?:conftest|_configtest|(?:test|check|probe|have|try|flag)[\w-]*|\w*(?:probe|check|_test)"
    r"|tmp\w{6,8}|Check\w+)\.(?:c|cc|cpp|cxx|f|f90):|^/tmp/tmp\w+/[\w.-]+:|^<stdin>:|^\S*/CMake(?:Tmp|Scratch)/"
)


def find_hits(window: pl.DataFrame, spans: pl.DataFrame, lines: Lines, rules: RuleSet) -> pl.DataFrame:
    """The window's lines, once for each matcher that holds there and could decide, with the matcher's columns."""
    tried = candidates(window, rules)
    firm = confirmed(tried.filter(_TIER <= Tier.SYMPTOM), spans, lines, rules)
    # The weaker patterns are the dearest, and can win only in a later stage than the last firm hit.
    settled = firm.filter(_TIER <= Tier.SYMPTOM).group_by("key").agg(settled=pl.max("stage"))
    undecided = (
        tried.filter(_TIER > Tier.SYMPTOM)
        .join(settled, on="key", how="left", maintain_order="left")
        .filter((pl.col("stage") > pl.col("settled")).fill_null(True))
        .drop("settled")
    )
    return pl.concat([firm, confirmed(undecided, spans, lines, rules)])


def candidates(window: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """The window's lines, once for each matcher whose keyword they hold and that may look there."""
    numbered = window.with_row_index("row")
    # In slices, as a line can trigger dozens of patterns.
    slices = (numbered.slice(start, _SLICE_LINES) for start in range(0, window.height or 1, _SLICE_LINES))
    pairs = pl.concat(_without_floods(_triggered(lines, rules), window["key"], rules) for lines in slices)
    pairs = _without_floods(pairs, window["key"], rules).sort("matcher", "row")
    return (
        window[pairs["row"]]
        .hstack(pairs.drop("row"))
        .hstack(rules.matchers.select("pattern", "tier")[pairs["matcher"]])
    )


def confirmed(tried: pl.DataFrame, spans: pl.DataFrame, lines: Lines, rules: RuleSet) -> pl.DataFrame:
    hits = tried.filter(each_contains(tried["message"], tried["pattern"])).drop("pattern", "tier")
    hits = hits.hstack(rules.matchers[hits["matcher"]])
    hits = hits.filter(~each_contains(hits["message"], hits["unless"]))
    hits = hits.join(spans.select("key", "first", "end", "package"), on="key", maintain_order="left")
    hits = _in_context(hits, lines)
    asks = pl.col("own_package").is_not_null()
    is_own = normalised(_captured(hits, pl.when(asks).then("pattern"))).eq_missing(pl.col("package"))
    probe = _MESSAGE.str.contains(_PROBE) & (_TIER != Tier.DECISIVE)
    return hits.filter(~asks | (is_own == pl.col("own_package"))).with_columns(
        tier=pl.when(probe).then(_TIER.clip(Tier.HINT)).otherwise(_TIER),
        confidence=pl.when(probe).then(pl.lit("low")).otherwise("confidence"),
    )


def subject(hits: pl.DataFrame) -> pl.Expr:
    found = pl.coalesce(_captured(hits, pl.when("has_subject").then("pattern")), "context_subject", "fixed_subject")
    return tidy(found, pl.col("subject_form"), is_wording=_TIER >= Tier.HINT)


def _captured(rows: pl.DataFrame, pattern: pl.Expr) -> pl.Expr:
    """What each row's own pattern captures in its message. Given a column of patterns, Polars sets up each row anew."""
    found = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
    groups = rows.select("message", pattern=pattern).with_row_index().drop_nulls().partition_by("pattern")
    if groups:
        texts = pl.concat([with_pattern(group["pattern"][0], group["message"].str.extract) for group in groups])
        found.scatter(pl.concat(group["index"] for group in groups), texts)
    return pl.lit(found)


def _triggered(numbered: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """Pairs of a line's `row` and a `matcher` that may hold there."""
    keyed, places = rules.triggers.drop_nulls(), rules.matchers["place"]
    words = _MESSAGE.str.extract_many(
        keyed["keyword"].unique().implode(), ascii_case_insensitive=True, overlapping=True
    )
    folded = pl.col("keyword").str.to_lowercase()
    alike = numbered.group_by("message", "places").agg("row").with_row_index("text")
    found = alike.select("text", "places", keyword=words).explode("keyword").drop_nulls()
    by_keyword = found.with_columns(folded).join(keyed.with_columns(folded), on="keyword")
    by_keyword = by_keyword.filter(pl.col("places") & pl.lit(places).gather("matcher") != 0).unique(["text", "matcher"])
    by_keyword = by_keyword.select(pl.lit(alike["row"]).gather("text").alias("row"), "matcher").explode("row")
    always = [
        numbered.filter(pl.col("places") & places[matcher] != 0).select("row", matcher=pl.lit(matcher, pl.UInt32))
        for matcher in rules.triggers.filter(pl.col("keyword").is_null())["matcher"]
    ]
    return pl.concat([by_keyword, *always])


def _without_floods(pairs: pl.DataFrame, keys: pl.Series, rules: RuleSet) -> pl.DataFrame:
    """A user's pattern may have no telling keyword, and is tried on all its lines."""
    if keys.is_empty() or keys.rle().struct.field("len").le(2 * _FLOOD).all():
        return pairs
    group = ("key", "matcher")
    rank, is_users = pl.col("row").rank("ordinal").over(group), pl.lit(rules.matchers["is_users"]).gather("matcher")
    keyed = pairs.with_columns(key=keys.gather(pairs["row"]))
    return keyed.filter(is_users | (rank <= _FLOOD) | (rank + _FLOOD > pl.len().over(group))).drop("key")


def _in_context(hits: pl.DataFrame, lines: Lines) -> pl.DataFrame:
    """Drop the hits whose rule asks for a nearby line that is not there. That line may be noise or quoted source."""
    if not hits["context"].is_not_null().any():
        return hits.with_columns(context_subject=pl.lit(None, pl.String))
    at, reach = pl.col("at").cast(pl.Int64), pl.col("reach")
    hits = hits.with_row_index("hit")
    near = lines.between(
        hits.filter(pl.col("context").is_not_null()).select(
            key="hit",
            first=pl.when(reach < 0).then(pl.max_horizontal(at + reach, "first")).otherwise(at + 1),
            end=pl.when(reach < 0).then(at).otherwise(pl.min_horizontal(at + 1 + reach, "end")),
        )
    )
    near = near.select(hit="key", message=without_level(pl.col("said")), context=pl.lit(hits["context"]).gather("key"))
    met = near.filter(each_contains(near["message"], near["context"])).unique("hit", keep="first", maintain_order=True)
    met = met.select("hit", context_subject=_captured(met, pl.col("context")), met=True)
    return (
        hits.join(met, on="hit", how="left", maintain_order="left")
        .filter(pl.col("context").is_null() | pl.col("met"))
        .drop("hit", "met")
    )
