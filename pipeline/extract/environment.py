"""Which Python, platform, system and backend a run used. What the log does not show stays NULL."""

import polars as pl

from pipeline.compiled_patterns import with_pattern
from pipeline.dialects.loader import COMMON, MESSAGES
from pipeline.extract.columns import (
    dialect_says,
    has_event,
    has_role,
    has_verdict,
    is_one_of,
    key_in,
    log_spans,
    of_dialects,
    of_messages,
)
from pipeline.extract.files import normalised
from pipeline.scan.lines import TEXT, Lines
from pipeline.scan.patterns import any_of, ascii_classes

_IN_LINKS = COMMON["python_in_links"]
_IN_TEXT = [(place["source"], place["pattern"]) for place in COMMON["python"]]
_SET_UP, _INSTALLED = any_of(COMMON["python_set_up"]), any_of(COMMON["python_installed"])
_TAIL_LINES = 12
_PLATFORM = ascii_classes(r"build[/\\](?:bdist|lib|temp)\.(linux-\w+|win32|win-\w+|macosx-[\d.]+-\w+)")
_BACKENDS = COMMON["backends"]
_SOURCES = pl.Series([message.python_source for message in MESSAGES])
_SYSTEMS = {sign: system for system, signs in COMMON["systems"].items() for sign in signs}
_SYSTEM_SIGNS = "|".join(map(pl.escape_regex, _SYSTEMS))
_SYSTEM_LINES = 60


def pythons(lines: Lines, facts: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """`python` and `python_source` by `key`: the best evidence, looked for only where better is lacking."""
    stated = facts.select("key", "python", "wording", "tool", "names", blamed=has_verdict("failed")).drop_nulls()
    # A packager may build for several in turn. The one that failed counts, else the last.
    in_turn = of_dialects(lambda dialect: dialect.kind == "packager")
    in_turn &= of_messages(lambda message: message.python_source == "tool")
    ranked = stated.filter(in_turn).sort(pl.col("names") != "passing", "blamed", maintain_order=True)
    stated = pl.concat([stated.remove(in_turn), ranked.reverse()])
    stated = stated.select(
        "key",
        python=pl.col("python").str.replace(r"^([23])_?([0-9]+)$", "${1}.${2}"),
        python_source=pl.lit(_SOURCES).gather("wording"),
    )
    found = [stated.unique("key", keep="first")]
    unknown = runs.join(found[0], on="key", how="anti")
    links = lines.links_between(unknown).select("key", text="said").filter(pl.col("text").str.contains(_IN_LINKS))
    found.append(_pythons_in(links.unique("key", keep="first"), _IN_LINKS, "requires_python").drop_nulls())
    unknown = unknown.join(found[1], on="key", how="anti")
    # Most failures end in pip's own traceback, which spares reading the rest.
    tails = unknown.with_columns(first=pl.max_horizontal("first", pl.col("end").clip(_TAIL_LINES) - _TAIL_LINES))
    spans = tails
    for name, pattern in [_IN_TEXT[0], *_IN_TEXT]:
        if spans.is_empty():
            break
        seen = spans.select("key", python=lines.search(spans, _python_in(pattern)), python_source=pl.lit(name))
        found.append(seen.drop_nulls())
        spans = unknown = unknown.filter(seen["python"].is_null())
    known = pl.concat(found)
    if spans.is_empty():
        return known
    return pl.concat(
        [known, _from_the_log(lines, runs.filter(key_in(spans)), known.join(runs.select("key", "log"), on="key"))]
    )


def _from_the_log(lines: Lines, runs: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """The Python last set up before each run ended, else the only one of the log's runs, else the last installed."""
    spans = runs.group_by("log").agg(pl.max("end")).join(log_spans(lines).drop("end"), on="log")
    said = lines.between(spans.filter(pl.lit(lines.logs["unwrapped"]).gather("log")).with_columns(key="log"))
    said = said.filter(with_pattern(ascii_classes(f"{_SET_UP}|{_INSTALLED}"), said["said"].str.contains))
    shown = said.select("log", "at", text="said").select(
        "log", "at", python=_python_in(_SET_UP), installed=_python_in(_INSTALLED)
    )
    set_up = shown.sort("at").with_columns(pl.col("python", "installed").forward_fill().over("log"))
    shared = known.group_by("log").agg(shared=pl.col("python").unique()).filter(pl.col("shared").list.len() == 1)
    # What follows a run's last word prepares the next.
    last = runs.select("key", "log", at=pl.col("said_end") - 1).sort("at")
    return (
        last.join_asof(set_up, on="at", by="log", check_sortedness=False)
        .join(shared, on="log", how="left")
        .with_columns(pl.col("shared").list.first())
        .select("key", python=pl.coalesce("python", "shared", "installed"), python_source=pl.lit("output"))
        .drop_nulls()
    )


def _pythons_in(texts: pl.DataFrame, pattern: str, source: str) -> pl.DataFrame:
    return texts.select("key", python=_python_in(pattern), python_source=pl.lit(source))


def _python_in(pattern: str) -> pl.Expr:
    numbers = TEXT.str.extract_groups(ascii_classes(pattern)).struct.unnest()
    return pl.concat_str(numbers, separator=".", ignore_nulls=True).replace("", None)


def platforms(lines: Lines, facts: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """`platform` by `key`, from the tag of a wheel that was built, else from the build's folders."""
    tag = (
        pl.col("file")
        .str.extract(r"-([^-.]+)(?:\.[a-z][^-]*)?\.whl$")
        .str.replace(r"^(?:many|musl)linux[0-9_]*_", "linux_")
    )
    tagged = (
        facts.filter(
            has_event("wheel_built", "built")
            & pl.col("file").str.ends_with(".whl")
            & ~pl.col("file").str.ends_with("-any.whl")
        )
        .select("key", platform=tag)
        .unique("key", keep="first")
    )
    # Only a build makes those folders.
    phase = pl.coalesce("phase", pl.when(has_role("detail")).then("fails_in"))
    building = facts.select("key", "at", "run_end", phase=phase).filter(is_one_of("phase", "build_wheel", "install"))
    spans = building.unique("key", keep="first", maintain_order=True).select("key", first="at", end="run_end")
    spans = spans.join(tagged, on="key", how="anti")
    folder = lines.search(spans, TEXT.str.extract(_PLATFORM)).str.replace_all("[-.]", "_")
    return pl.concat([tagged, spans.select("key", platform=folder)])


def backends(facts: pl.DataFrame, requirements: pl.DataFrame) -> pl.DataFrame:
    """`backend` by `key`."""
    asked = (has_role("request") & ~pl.col("top") & ~pl.col("deep")) | has_role("requirements")
    shown = pl.when(asked & pl.col("name").is_not_null()).then("project").when(~pl.col("nested")).then("backend")
    names = facts.select("key", name=shown).drop_nulls().with_columns(name=normalised(pl.col("name")))
    names = pl.concat([names, requirements.select("key", "name")])
    ranks = {name: rank for rank, name in enumerate(_BACKENDS)}
    best = names.group_by("key").agg(
        rank=pl.col("name").replace_strict(ranks, default=None, return_dtype=pl.UInt32).min()
    )
    return best.select("key", backend=pl.lit(pl.Series(list(_BACKENDS.values()))).gather("rank"))


def systems(lines: Lines, builds: pl.DataFrame) -> pl.DataFrame:
    """`system` by `key`: the packager's, or for a failed build the first that its log shows a sign of."""
    known = builds.select("key", "log", "outcome", "end", system=dialect_says("system"))
    unknown = known.filter(pl.col("system").is_null(), outcome="failure")
    # A clean --log file shows it, if at all, in the paths near its end.
    near_end = pl.max_horizontal("first", pl.col("end").clip(_SYSTEM_LINES) - _SYSTEM_LINES)
    spans = unknown.join(log_spans(lines).drop("end"), on="log").with_columns(
        first=pl.when(pl.lit(lines.logs["unwrapped"]).gather("log")).then("first").otherwise(near_end)
    )
    # Each run is searched only as far back as the one before it, whose answer it inherits.
    spans = spans.sort("end").with_columns(first=pl.max_horizontal("first", pl.col("end").shift().clip(1) - 1))
    signs = spans.select("key", sign=lines.search(spans, TEXT.str.extract_all(_SYSTEM_SIGNS))).explode("sign")
    rank = pl.col("sign").replace_strict({sign: rank for rank, sign in enumerate(_SYSTEMS)}, return_dtype=pl.UInt32)
    best = spans.join(
        signs.drop_nulls().group_by("key").agg(rank=rank.min()), on="key", how="left", maintain_order="left"
    )
    system = pl.lit(pl.Series(list(_SYSTEMS.values()))).gather(pl.col("rank").forward_fill().over("log"))
    return pl.concat([known.select("key", "system").drop_nulls(), best.select("key", system=system)])
