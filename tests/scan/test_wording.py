"""Runs the examples of wrappers.toml."""

import polars as pl
import pytest

from pipeline.batch import scan
from pipeline.scan.wording import DATA

ENTRIES = {
    entry.get("id", kind): entry
    for kind, entries in DATA.items()
    for entry in (entries if isinstance(entries, list) else [entries])
}


def unwrapped(texts):
    """With each line's time written as pip would."""
    lines = scan(*(text.encode() for text in texts))
    at = pl.int_range(lines.body.height, eager=True)
    stamp = lines.times(at).dt.strftime("%Y-%m-%dT%H:%M:%S,%3f")
    rows = lines.body.with_columns(text=pl.concat_str(stamp, lines.indented(at), separator=" ", ignore_nulls=True))
    return (
        rows.filter(pl.col("line") > 0).group_by("log").agg(pl.col("text").str.join("\n")).sort("log")["text"].to_list()
    )


@pytest.mark.parametrize("name", ENTRIES)
def test_examples_are_unwrapped_and_counter_examples_are_left_alone(name):
    # A prefix that is found must recur.
    times = 2 if name == "found_prefix" else 1
    pairs = [(example["line"], example["text"]) for example in ENTRIES[name]["examples"]]
    pairs += [(line, line) for line in ENTRIES[name].get("counter_examples", [])]
    given, wanted = (["\n".join([text] * times) for text in side] for side in zip(*pairs, strict=True))

    assert unwrapped(given) == [text.rstrip() for text in wanted]
