"""What a row says about its cause: evidence, excerpt and signature."""

import polars as pl
import xxhash

from pipeline.extract.columns import shortened
from pipeline.scan.lines import Lines
from pipeline.scan.patterns import ascii_classes
from pipeline.secrets import masked_series

LONGEST_EVIDENCE = 500
LONGEST_EXCERPT_LINE = 240
# A credential that starts in the part that is shown must be whole to be known for one.
_LONGEST_MASKED = 2000
LINES_BEFORE, LINES_AFTER = 6, 4

_PATHS = ascii_classes(r"[^\s\x27\x22(\[]*[/\\][^\s\x27\x22)\]]*|[\w.+-]+\.\w+[:(]\d[\d:,)]*")
_NUMBERS = ascii_classes(r"\b(?:0x)?[0-9a-f]{7,}\b|\b(?:tmp|cc)\w{6,8}\b|\b\d[\w.!+]*")


def described(causes: pl.DataFrame, lines: Lines) -> pl.DataFrame:
    """By `key`: the columns of `builds` that tell the cause."""
    causes = causes.with_columns(evidence=shortened(pl.col("message"), LONGEST_EVIDENCE))
    return causes.join(_excerpts(causes, lines), on="key", how="left").select(
        "key",
        "error_category",
        "error_class",
        "subject",
        "rule_id",
        "evidence",
        "excerpt",
        "confidence",
        "transient",
        evidence_line="line",
        signature=signature(),
    )


def signature() -> pl.Expr:
    """From `error_class`, `subject`, `evidence` and `package`."""
    return _without_particulars().map_batches(_hashes, return_dtype=pl.String)


def _excerpts(causes: pl.DataFrame, lines: Lines) -> pl.DataFrame:
    # Without evidence, the end of the command's output.
    at = pl.coalesce("at", pl.col("end") - 1).cast(pl.Int64)
    spans = causes.select(
        "key",
        first=pl.max_horizontal(at - LINES_BEFORE, "run_first"),
        end=pl.min_horizontal(at + LINES_AFTER + 1, "run_end"),
    )
    near = lines.between(spans).filter(pl.col("line") > 0)
    near = near.select("key", "line", text=lines.indented(near["at"]))
    # A link is not among the lines of the body.
    links = causes.filter(pl.col("line") != pl.lit(lines.body["line"]).gather("at"))
    if links.height:
        links = lines.links_between(links).join(links, on=["key", "line"], how="semi")
        links = links.select(
            "key", "line", text=pl.col("said").str.pad_start(pl.col("said").str.len_chars() + pl.col("indent"))
        )
        moved = pl.col("key").is_in(links["key"].implode())
        near = pl.concat([near, links]).sort("key", pl.when(moved).then("line"), maintain_order=True)
    # Masked whole, since a private key fills many lines.
    whole = near.group_by("key").agg(pl.col("text").str.head(_LONGEST_MASKED).str.join("\n"))
    shown = pl.element().str.head(LONGEST_EXCERPT_LINE).str.strip_chars_end()
    return whole.select(
        "key", excerpt=pl.lit(masked_series(whole["text"])).str.split("\n").list.eval(shown).list.join("\n")
    )


def _without_particulars() -> pl.Expr:
    # Separators go first, so that the package's name is found however it is spelled.
    def flat(text: pl.Expr) -> pl.Expr:
        return " " + text.str.to_lowercase().str.replace_all(r"[^a-z0-9#+]+", " ").str.strip_chars() + " "

    evidence = pl.col("evidence").fill_null("").str.replace_all(_PATHS, " # ")
    text = flat(pl.concat_str(pl.col("subject").fill_null(""), evidence, separator=" "))
    own = flat(pl.col("package").fill_null(""))
    # Splitting takes a separator for each row, which replacing does not. Twice, as neighbours share a space.
    for _ in range(2):
        text = text.str.split(own).list.join(" @ ")
    return pl.col("error_class") + text.str.replace_all(_NUMBERS, "#").str.replace_all("(?:# )+", "# ")


def _hashes(texts: pl.Series) -> pl.Series:
    """Not Polars' hash, which may change between its versions."""
    distinct = texts.unique()
    digests = [xxhash.xxh3_64_hexdigest(text.encode()) for text in distinct]
    return texts.replace(distinct, pl.Series(digests, dtype=pl.String))
