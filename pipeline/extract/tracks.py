"""Lays the facts of one depth out as tracks, in each of which one run follows another.

A runner or a packager has a track of its own in each log. The tools share one, since they take turns.
A run never outlasts the step around it, so each edge of such a step starts the track afresh.
"""

import polars as pl

from pipeline.dialects.loader import USUAL
from pipeline.extract.columns import (
    PROVES,
    has_event,
    has_role,
    has_verdict,
    latest,
    log_spans,
    of_dialects,
    of_messages,
    upcoming,
)
from pipeline.extract.frames import FACTS, Role, Tool, Verdict
from pipeline.extract.messages import read_lines
from pipeline.scan.lines import Lines, merged

_AT, _TOOL, _TOP = pl.col("at"), pl.col("tool"), pl.col("top")
_USUAL = pl.lit(USUAL.tool, Tool)
# A log's start, an outer step's edge, or a command at a prompt.
AFRESH = has_role("start") & pl.col("wording").is_null()


def own_tracks(lines: Lines, readings: list[pl.DataFrame], steps: pl.DataFrame) -> pl.DataFrame:
    """FACTS, by dialect and line. A last start, at the log's end, closes each track."""
    logs = log_spans(lines)
    edges = pl.concat([logs.select("log", at="first"), _edges(lines, steps), logs.select("log", at="end")])
    tracks = []
    skipped = has_role("step") & of_messages(lambda message: message.skips).shift(-1, fill_value=False)
    for facts in (each.remove(skipped) for each in readings):
        own = edges.filter(pl.col("log").is_in(facts["log"].implode())).with_columns(
            tool=pl.lit(facts["tool"][0], Tool)
        )
        # Whatever asks first opens a run, and leaves what came before outside it.
        breaks = _starts(lines, own).with_columns(top=True, ends=True)
        tracks.append(pl.concat([breaks, facts]).sort("log", "at", maintain_order=True))
    return pl.concat(tracks, rechunk=True)


def shared_track(lines: Lines, readings: list[pl.DataFrame], steps: pl.DataFrame) -> pl.DataFrame:
    """FACTS, one for each line, with the `tool` that is speaking."""
    if len(readings) == 1 and steps.is_empty():
        return _with_prompts(readings[0]).with_columns(tool=_USUAL)
    return _by_speaker(_without_passed_on_output(_with_prompts(_in_one_frame(lines, readings, steps))))


def _in_one_frame(lines: Lines, readings: list[pl.DataFrame], steps: pl.DataFrame) -> pl.DataFrame:
    """The readings, which are used up, with a start at each edge of a step."""
    usual = readings.pop()
    # The lines that start and end an outer step are no tool's.
    taken = _AT.is_in(pl.concat([steps.filter(pl.col("title").is_not_null())["first"], steps["closed_at"]]).implode())
    failed = steps.filter(ended="error").select("log", at="closed_at").drop_nulls().unique()
    # The word of a step that failed is still an event of the run that it ends.
    last_words = read_lines(lines, failed["at"], [], None).with_columns(
        pl.col("event").fill_null("stopped"), top=False, verdict=pl.lit(None, Verdict)
    )
    stays = ~taken | (pl.col("line") == 0)
    more = pl.concat([_starts(lines, _edges(lines, steps)), last_words, *(each.filter(stays) for each in readings)])
    return merged(more, usual, pl.concat([more["at"], usual.select(pl.when(stays).then(_AT)).to_series()]))


def _edges(lines: Lines, steps: pl.DataFrame) -> pl.DataFrame:
    at = pl.concat([steps["first"], steps["end"]]).sort().unique()
    at = at.filter(at < lines.body.height)
    return lines.body[["log", "line"]][at].with_columns(at=at).filter(pl.col("line") > 0).drop("line")


def _starts(lines: Lines, edges: pl.DataFrame) -> pl.DataFrame:
    at = edges["at"].clip(upper_bound=lines.body.height - 1)
    starts = edges.with_columns(
        line=lines.body["line"].gather(at), ts=lines.times(at), role=pl.lit("start"), names=pl.lit("nothing")
    )
    return FACTS.filled(starts)


def _with_prompts(facts: pl.DataFrame) -> pl.DataFrame:
    """A command at a prompt is no tool's wording, and starts afresh as an edge does."""
    return facts.with_columns(wording=pl.when(~has_role("start") | _TOOL.is_not_null()).then("wording"))


def _without_passed_on_output(facts: pl.DataFrame) -> pl.DataFrame:
    """A bare tool's lines are another tool's output while that is at work, or if its verdict follows them."""
    bare = of_dialects(lambda dialect: dialect.bare)
    if not facts.select(bare.any()).item():
        return facts
    speaks = _TOOL.is_not_null() & ~bare & _TOP & (PROVES | pl.col("asks") | pl.col("ends"))
    at_work = has_role("report") | ~(pl.col("ends") | has_verdict("ok", "final", "idle"))
    concludes = ~pl.col("asks") & has_verdict("ok", "failed")
    passed_on = latest(speaks, at_work, AFRESH).fill_null(False) | upcoming(speaks, concludes, AFRESH).fill_null(False)
    return facts.filter(~(bare & passed_on))


def _by_speaker(facts: pl.DataFrame) -> pl.DataFrame:
    """Of the readings of each line, that of the tool which is speaking: the last that said something only it says."""
    other = _TOOL.is_not_null() & (USUAL.tool != _TOOL)
    telling = PROVES | pl.col("asks")
    # A streamed build may run the usual tool, whose lines then stand at indent 0.
    steps = other & _TOP & ~has_verdict("doubt")
    streams = pl.col("streams") & (PROVES | ~pl.col("asks"))
    streaming = pl.when(AFRESH).then(False).when(steps).then(streams).forward_fill()
    usual_speaks, other_speaks = (USUAL.tool == _TOOL) & _TOP & telling & ~streaming, other & telling
    # A paste may start in the middle of a build, and show the tool only by its last word.
    from_start = has_role("report") & pl.col("signs_off").is_not_null() | of_dialects(lambda dialect: dialect.bare)
    upcoming_speaker = upcoming(other_speaks, pl.when(from_start).then(_TOOL), AFRESH | usual_speaks.fill_null(False))
    speaker = (
        pl.when(other_speaks)
        .then(_TOOL)
        .when(usual_speaks)
        .then(_USUAL)
        .when(AFRESH)
        .then(upcoming_speaker.fill_null(_USUAL))
    )
    facts = facts.with_columns(speaker=speaker.forward_fill())
    own, usual_turn = _TOOL.eq_missing(pl.col("speaker")), pl.col("speaker") == USUAL.tool
    kept = own | _TOOL.is_null()
    has_level = (USUAL.tool == _TOOL) & has_event("error", "warning")
    rows = facts.select("at", afresh=AFRESH, wanted=kept | has_level).with_row_index().filter("wanted")
    rows = rows.filter(_AT.ne_missing(_AT.shift()) | (pl.col("afresh").shift() & ~pl.col("afresh")))
    return (
        facts[rows["index"]]
        .with_columns(
            pl.when(kept).then(
                pl.col("wording", "verdict", "phase", "fails_in", "signs_off", "proves", "name", "project", "python")
            ),
            pl.col("asks", "ends") & own,
            role=pl.when(kept).then("role").otherwise(pl.lit("remark", Role)),
            top=_TOP & (own | usual_turn | has_role("stop")),
            tool="speaker",
        )
        .drop("speaker")
    )
