"""What Python prints over several lines, and what would mislead rules that see one line at a time."""

import polars as pl

from pipeline.scan.patterns import ascii_classes

_KEY, _AT, _SAID, _INDENT = pl.col("key"), pl.col("at"), pl.col("said"), pl.col("indent")

_CHAINS = ["During handling of", "The above exception", "Exception information:"]
_GROUP_OPENS = "+ Exception Group Traceback"
_GUTTER = r"^\| *"
_MEMBER_OPENS = r"^\+[-+]+ [0-9]+ -+$"
# setuptools puts the text of its warnings between two lines of "!!".
_WARNING_OPENS = ascii_classes(r"\.py:\d+: \w+:|^!!$|^CMake (?:Deprecation )?Warning\b")


def with_groups_unfolded(lines: pl.DataFrame) -> pl.DataFrame:
    """An ExceptionGroup as one plain traceback, in which each member of the group is raised in turn."""
    opens = _SAID.str.starts_with(_GROUP_OPENS)
    if not lines.select(opens.any()).item():
        return lines
    is_drawn = _SAID.str.contains(r"^[|+]") & _KEY.eq_missing(_KEY.shift())
    inside = pl.when(opens).then(True).when(~is_drawn).then(False).forward_fill()
    gutter = _SAID.str.extract(_GUTTER, 0).str.len_bytes().fill_null(2)
    unfolded = (
        pl.when(opens)
        .then(pl.lit("Traceback (most recent call last):"))
        # A member may have no frame of its own to mark it as raised.
        .when(_SAID.str.contains(_MEMBER_OPENS))
        .then(pl.lit('File "'))
        .when(_SAID.str.contains(r"^\+|^\| Traceback "))
        .then(pl.lit(""))
        .otherwise(_SAID.str.replace(_GUTTER, ""))
    )
    # The first member's line starts further left than the member.
    indent = _INDENT + gutter + 2 * _SAID.str.starts_with("+-+")
    return lines.with_columns(
        said=pl.when(inside).then(unfolded).otherwise(_SAID),
        indent=pl.when(inside).then(indent).otherwise(_INDENT).cast(lines.schema["indent"]),
    )


def without_later_programs(lines: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """Once the tool has given up, a traceback that is not its own is that of whatever ran next."""
    ends = spans.select("key", "crash_at", over_at=pl.min_horizontal("gave_up_at", "crash_at")).drop_nulls("over_at")
    if ends.is_empty():
        return lines
    said = lines.filter(_SAID != "").select("key", "at", "said", "indent", before=_SAID.shift(), after=_AT.shift())
    later = (
        said.filter(_SAID.str.starts_with("Traceback (most"), indent=0)
        .remove(pl.col("before").str.contains_any(_CHAINS))
        .join(ends, on="key")
        .filter(pl.col("over_at") < _AT, pl.col("after").ne_missing(pl.col("crash_at")))
    )
    if later.is_empty():
        return lines
    cut = later.group_by("key").agg(cut=_AT.min())
    return lines.join(cut, on="key", how="left", maintain_order="left").remove(pl.col("cut") <= _AT).drop("cut")


def without_warning_texts(lines: pl.DataFrame) -> pl.DataFrame:
    """Without what is indented under a warning: its advice, and the source that it quotes. `warns` marks its head."""
    marked = lines.with_columns(opens=_SAID.str.contains(_WARNING_OPENS), first=_KEY.ne_missing(_KEY.shift()))
    is_outside = (pl.when("opens").then(_INDENT).forward_fill() >= _INDENT) & (_SAID != "") | pl.col("first")
    # The tool's own warning may fall among the lines of a step, which are indented further than the source it quotes.
    of_the_tool = pl.when("opens").then((_INDENT == 0) & ~_SAID.str.ends_with("!!")).forward_fill()
    is_outside |= of_the_tool & (_INDENT > 2)
    in_warning = pl.when("opens").then(True).when(is_outside).then(False).forward_fill()
    return marked.filter(~in_warning | pl.col("opens")).drop("first").rename({"opens": "warns"})
