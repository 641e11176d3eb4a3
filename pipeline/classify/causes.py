"""Chooses one cause among the hits of each run."""

import polars as pl

from pipeline.classify.evidence import described
from pipeline.classify.matching import find_hits, subject
from pipeline.classify.rule_set import RuleSet
from pipeline.classify.rule_syntax import CLASSES, PLACES, Tier
from pipeline.classify.search import with_release_links, without_other_indexes
from pipeline.classify.window import GOES_ON, output_lines, structure
from pipeline.scan.lines import Lines
from pipeline.scan.patterns import ascii_classes
from pipeline.secrets import masked_series

_KEY, _TIER = pl.col("key"), pl.col("tier")

_GIVES_UP = ascii_classes(
    rf"{GOES_ON}|(?i:building (?:optional )?(?:\w+ )?extension \S+ failed|optional .{{0,60}}(?:fail|skip|could not)"
    r"|(?:could not|couldn.t|cannot|unable to|failed to) (?:be )?(?:compil|buil)|pure.python|plain.python"
    r"|(?:extension|compil\w+|build) (?:\S+ )?failed|skipping .{0,40}extension|command \x27[^\x27]+\x27 failed)"
)
_SOUNDS_BAD = r"(?i)error|fatal|fail|cannot|not |unable|invalid"


def find_causes(lines: Lines, spans: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """By `key`: the cause in each of the SPANS, or for a build that succeeded, what it survived.

    Both kinds go through the rules together, as patterns are dear to compile.
    """
    spans = pl.concat([spans.remove("survived"), _given_up(lines, spans.filter("survived"))]).sort("key")
    window = output_lines(lines, spans, keep_noise=rules.sees_noise)
    window = with_release_links(without_other_indexes(window), spans, lines)
    window = structure(window, spans, keep_noise=rules.sees_noise)
    hits = find_hits(window, spans, lines, rules)

    survived = _KEY.is_in(spans.filter("survived")["key"].implode())
    hits = hits.filter(~survived | (_TIER != Tier.HINT), ~_KEY.is_in(spans.drop_nulls("stated")["key"].implode()))
    # That tests or a check of the files failed says more than a guess at their words, and they are no build code.
    judged = spans.filter(pl.col("otherwise").is_in(["test_failure", "artifact_rejected"]))
    weak = (pl.col("confidence") == "low") | (pl.col("error_class") == "setup_error")
    hits = hits.remove(weak & ~pl.col("is_users") & _KEY.is_in(judged["key"].implode()))
    best = _best(_without_idle_guesses(hits, spans))
    best = best.with_columns(masked_series(best[name]) for name in ("message", "context_subject"))
    best = best.with_columns(subject=subject(best))
    causes = best.select(
        "key", "at", "line", "message", "rule_id", "error_class", "error_category", "subject", "confidence", "transient"
    )

    unknown = spans.filter(~pl.col("survived")).join(causes, on="key", how="anti")
    failures = pl.concat([causes.filter(~survived), _unclassified(window, unknown)], how="diagonal")
    survivals = causes.filter(survived).select("key", survived_class="error_class", survived_subject="subject")
    return pl.concat([described(failures.join(spans, on="key"), lines), survivals], how="diagonal")


def _without_idle_guesses(hits: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """One word is no guide where a compiler failed. Nor in a recipe's own commands, where no package refuses."""
    in_recipe = _KEY.is_in(spans.filter(otherwise="recipe_error")["key"].implode())
    compiled = _KEY.is_in(hits.filter(error_category="compilation")["key"].implode())
    one_word = pl.col("place") == PLACES["last_line"]
    refusal = (pl.col("error_class") == "refused_by_package") & (pl.col("confidence") == "low")
    return hits.remove(~pl.col("is_users") & ((one_word & compiled) | ((one_word | refusal) & in_recipe)))


def _best(hits: pl.DataFrame) -> pl.DataFrame:
    """A decisive hit anywhere; else the last stage's last complaint, by its first fatal line; else a fallback."""
    decisive, firm = _TIER == Tier.DECISIVE, _TIER <= Tier.SYMPTOM
    ranks = {
        "users": ~(decisive & pl.col("is_users")),
        "band": pl.when(decisive).then(0).when(_TIER < Tier.FALLBACK).then(1).otherwise(2),
        "latest_stage": pl.when(decisive).then(0).otherwise(-pl.col("stage").cast(pl.Int64)),
        "firmness": _TIER.clip(Tier.SYMPTOM),
        "latest_cluster": pl.when(decisive | (_TIER == Tier.FALLBACK))
        .then(0)
        .otherwise(-pl.col("cluster").cast(pl.Int64)),
        "strength": _TIER,
        # Wordings are ranked by the order of their rules, and a tool's diagnostics by their own.
        "first_line": pl.when(firm & ~decisive).then("position").otherwise(0),
    }
    ranked = hits.with_columns(**ranks).sort("key", *ranks, "matcher", "position")
    return ranked.filter(_KEY.ne_missing(_KEY.shift()))


def _unclassified(window: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """Of the class that the span itself gives. The evidence is the last line that sounds bad, else the last."""
    said = window.filter(pl.col("spoken") & _KEY.is_in(spans["key"].implode()))
    likeliest = (
        said.sort("key", pl.col("message").str.contains(_SOUNDS_BAD), "position")
        .filter(_KEY.ne_missing(_KEY.shift(-1)))
        .select("key", "at", "line", "message")
    )
    likeliest = likeliest.with_columns(masked_series(likeliest["message"]))
    name = pl.coalesce("stated", "otherwise", pl.lit("unclassified"))
    return spans.select(
        "key",
        error_class=name,
        error_category=name.replace_strict({each: about["category"] for each, about in CLASSES.items()}),
        confidence=pl.when(pl.col("stated").is_null()).then(pl.lit("low")).otherwise(pl.lit("high")),
        transient=name.is_in([each for each, about in CLASSES.items() if about.get("transient")]),
    ).join(likeliest, on="key", how="left")


def _given_up(lines: Lines, compiled: pl.DataFrame) -> pl.DataFrame:
    """The spans in which the build says that it does without an extension, cut just after it last says so."""
    last = lines.between(compiled).filter(pl.col("said").str.contains(_GIVES_UP)).group_by("key").agg(pl.max("at"))
    return compiled.join(last, on="key").with_columns(end=pl.min_horizontal("end", pl.col("at") + 3)).drop("at")
