"""Parts a track into runs, and the facts of each run into steps."""

import polars as pl

from pipeline.extract.columns import (
    INSTALLS_REQUIREMENTS,
    LAST_OF_RUN,
    PROVES,
    has_event,
    has_role,
    has_verdict,
    is_one_of,
    latest,
    of_dialects,
    of_messages,
    upcoming,
)
from pipeline.extract.facts import find_stand_ins
from pipeline.extract.frames import RUN_FACTS, STEP_FACTS, Ending, Naming
from pipeline.extract.tracks import AFRESH
from pipeline.scan.lines import Lines, merged

_TOP, _AT, _KEY, _DEEP, _BEGINS = (pl.col(name) for name in ("top", "at", "key", "deep", "begins"))
_PHASE, _PROJECT, _ENDED, _STARTS = (pl.col(name) for name in ("phase", "project", "ended", "starts"))
_OUTER, _IS_STEP = ~pl.col("nested"), has_role("step")
# An error in no known wording pairs up only with a line this near.
_NEAR = 3
# The run's own step that builds or installs a package which it names.
BUILDS_A_PACKAGE = (
    _OUTER & has_role("step", "end") & pl.col("name").is_not_null() & is_one_of("phase", "build_wheel", "install")
)


def split_runs(track: pl.DataFrame, line_count: int, first_key: int) -> pl.DataFrame:
    """RUN_FACTS. What belongs to no run that is proven is dropped."""
    facts = _without_echoes(track).with_columns(afresh=AFRESH, next_at=_AT.shift(-1, fill_value=line_count))
    facts = _by_package(facts)
    afresh, opening = pl.col("afresh"), pl.col("opening")
    facts = facts.with_columns(opening=afresh | (_TOP & has_role("start")))
    # Most tools mark no start: there, asking for something after the end is a new run.
    asks, ends = _TOP & pl.col("asks"), _TOP & pl.col("ends")
    # A log may lack a packager's first lines, and then it is at work before it has asked for anything.
    at_work = PROVES & of_dialects(lambda dialect: dialect.kind == "packager") & latest(asks | ends, afresh, opening)
    after_an_end = latest(asks | ends | at_work.fill_null(False), ends, since=opening).shift()
    # So is a failure after the last word of a success, as from a second command with -q.
    fails = (PROVES | has_role("crash")) & has_verdict("failed") & ~_DEEP
    final = has_verdict("final")
    after_success = latest(asks | fails | (_TOP & final), final, since=opening).shift()
    # And a step or a failure after the last word of a failure. A crash at that point is still the same command's.
    announces = _IS_STEP & ~(pl.col("over") | pl.col("done") | pl.col("failed") | _DEEP)
    anew = announces | (fails & (_TOP | ~has_role("crash")))
    gives_up = _TOP & of_messages(lambda message: message.gives_up)
    after_failure = latest(asks | anew | gives_up, gives_up, since=opening).shift()
    # Of projects that are built side by side, each has its report or its files.
    result = has_role("report") | (_TOP & has_event("built"))
    turned = result & (latest(asks | result, pl.when(result).then("role"), since=opening).shift() != pl.col("role"))
    # Notices come between the lines that open a run.
    after_an_opening = latest(~has_event("warning"), opening & (pl.col("line") > 0), afresh).shift().fill_null(False)
    begins = (
        afresh
        | (opening & ~after_an_opening)
        | (asks & after_an_end)
        | (fails & after_success)
        | (anew & after_failure)
        | turned
        | (pl.col("tool") != pl.col("tool").shift())
        | pl.col("turns")
    )
    facts = facts.with_columns(begins=begins.fill_null(False)).with_columns(key=_BEGINS.cum_sum() + first_key)
    facts = facts.with_columns(run_end=pl.when(LAST_OF_RUN).then("next_at").backward_fill())
    return RUN_FACTS.of(facts.filter(_KEY.is_in(_proven(facts).implode())))


def _by_package(facts: pl.DataFrame) -> pl.DataFrame:
    """Where builds run side by side, each package's facts come together. `turns` marks the first of each."""
    mixed = of_dialects(lambda dialect: dialect.side_by_side and dialect.kind == "packager")
    if not facts.select(mixed.any()).item():
        return facts.with_columns(turns=False)
    turns_to, afresh, place = mixed & pl.col("asks"), pl.col("afresh"), pl.col("place")
    name = pl.concat_str("python", _PROJECT, ignore_nulls=True)
    # A log's tail may name its package only in the verdict.
    judged = upcoming(turns_to, pl.when(has_verdict("ok", "doubt", "failed")).then(name), afresh)
    stands_in = mixed & of_messages(lambda message: message.stands_in)
    return (
        facts.with_row_index("row")
        .with_columns(package=pl.coalesce(latest(turns_to, name, afresh), judged), part=afresh.cum_sum())
        .with_columns(place=pl.col("row").min().over("part", "package"))
        .filter(~(stands_in & (_IS_STEP.cum_sum().over(place) > 1)))
        .sort(place, "row")
        .with_columns(turns=place != place.shift(), asks=pl.col("asks") & ~mixed)
    )


def _proven(facts: pl.DataFrame) -> pl.Series:
    proofs = facts.select("key", "at", "line", "run_end", "proves", "wording", "verdict").drop_nulls("proves")
    weak, wording = is_one_of("proves", "in_pairs"), pl.col("wording")
    is_near = ~has_verdict("doubt") | (_AT.shift() + _NEAR >= _AT)
    paired = weak & weak.shift() & (_KEY.shift() == _KEY) & (wording != wording.shift()) & is_near
    whole_log = is_one_of("proves", "alone") & (pl.col("line") <= 2) & (pl.col("run_end") <= _AT + _NEAR)
    others = proofs.filter(proves="no_build")["key"]
    return proofs.filter(PROVES | paired | whole_log, ~_KEY.is_in(others.implode()))["key"].unique()


def _without_echoes(facts: pl.DataFrame) -> pl.DataFrame:
    """In a step that installs requirements and then ends, what looks like the run's own word is the nested run's.

    It writes to the same file, as under PIP_LOG, or a logger has taken its indent off.
    """
    marker = INSTALLS_REQUIREMENTS & ~_DEEP & (pl.col("over") | ~(pl.col("done") | pl.col("failed")))
    opens = pl.when(pl.col("line") == 0).then(None).when(marker).then(~pl.col("over"))
    inside = pl.when(pl.col("line") == 0).then(False).otherwise(opens).forward_fill()
    will_end = pl.when(pl.col("line") == 0).then(False).otherwise(~opens).backward_fill()
    # And the frames that follow an aside are part of it.
    quoted = has_role("crash") & ~_TOP & has_role("aside").shift()
    return facts.remove((_TOP & inside & will_end) | quoted)


def with_stand_ins(facts: pl.DataFrame, lines: Lines) -> pl.DataFrame:
    """RUN_FACTS, with the lines that stand in for steps in the runs that show none."""
    # A step that is indented deeply is the run's own if no nested run has asked for anything.
    own = ~_DEEP | latest(has_role("request"), _TOP, _BEGINS)
    shown = facts.select(_KEY.filter(_IS_STEP & own)).to_series()
    lacking = facts.filter(_BEGINS & of_dialects(lambda dialect: dialect.usual) & ~_KEY.is_in(shown.implode()))
    if (found := find_stand_ins(lines, lacking.select("key", first=_AT + 1, end="run_end"))) is None:
        return facts
    # The closing error repeats the step's.
    found = found.filter(~(_TOP & pl.col("failed"))).with_columns(begins=False, top=False, verdict=None)
    found = RUN_FACTS.of(found.join(lacking.select("key", "run_end"), on="key", maintain_order="left"))
    kept = facts.select(pl.when(~_AT.is_in(found["at"].implode())).then(_AT)).to_series()
    return merged(facts, found, pl.concat([kept, found["at"]]))


def mark_steps(facts: pl.DataFrame) -> pl.DataFrame:
    """STEP_FACTS."""
    over, done, failed, named = pl.col("over"), pl.col("done"), pl.col("failed"), pl.col("name").is_not_null()
    # Two lines in a row may announce one step, of which only the second is later ended.
    twice = _IS_STEP & named & ~over & ~done & ~failed & (_IS_STEP & ~named & ~over).shift(-1)
    facts = facts.filter(~(twice & (_PHASE.shift(-1) == _PHASE) & ~_TOP & ~LAST_OF_RUN).fill_null(False))

    installs = INSTALLS_REQUIREMENTS & ~_DEEP
    # A console prints the output of a failed step after the line that ends it.
    installing = latest(_TOP | (_IS_STEP & ~_DEEP), installs & ~done, _BEGINS).fill_null(False)
    announced = _IS_STEP & ~over & ~done & ~failed & ~of_messages(lambda message: message.stands_in)
    is_open = latest(has_role("step", "end"), pl.when(announced).then(_PHASE), _BEGINS).shift() == _PHASE
    # An end that is also an event counts as that, unless its step is open.
    ends = has_role("end") & (~has_event("source") | is_open.fill_null(False))
    facts = facts.with_columns(
        nested=~_TOP & ~installs & (installing | has_role("start", "request") | has_event("installed", "built")),
        starts=_IS_STEP & ~over,
        ended=pl.when((ends | _IS_STEP) & failed)
        .then(pl.lit("error", Ending))
        .when(ends | (_IS_STEP & done))
        .then(pl.lit("done", Ending)),
        phase=pl.when(ends | ~has_role("end")).then(_PHASE),
    )
    # On a console, a step's first line may be glued to the line before it.
    unannounced = _OUTER & _IS_STEP & failed & latest(_OUTER & _STARTS, _PHASE, _BEGINS).ne_missing(_PHASE)
    facts = facts.with_columns(starts=_STARTS | unannounced)
    leaves = _TOP & ~(has_verdict("doubt") & pl.col("wording").is_not_null() & ~has_role("stop"))
    boundary = _OUTER & (_STARTS | _ENDED.eq_missing("done") | leaves)
    names = BUILDS_A_PACKAGE | has_role("listed") | (_TOP & has_role("request"))
    facts = facts.with_columns(
        within=latest(boundary, pl.when(_ENDED.ne_missing("done")).then(_PHASE), _BEGINS),
        about=latest(names, _PROJECT, _TOP | _BEGINS),
    )
    return STEP_FACTS.of(_with_reports(facts))


def _with_reports(facts: pl.DataFrame) -> pl.DataFrame:
    """A report lasts until it signs off or the run goes on."""
    is_report, listed, report = has_role("report"), has_role("listed"), pl.col("report")
    if not facts.select(is_report.any()).item():
        return facts.with_columns(report=None)
    signs_off = pl.col("signs_off").is_not_null()
    goes_on = _STARTS | listed | has_role("stop") | has_verdict("going", "quiet", "ok", "final")
    breaks = _BEGINS | goes_on | signs_off.shift(fill_value=False)
    opens = is_report & (breaks | latest(is_report, is_report, breaks).shift().is_null())
    facts = facts.with_columns(report=latest(opens, _AT, breaks))
    # Once a report turns to the build's requirements, it names those, but for its last word.
    turned = latest(is_one_of("fails_in", "build_dependencies"), pl.lit(True), report == _AT).shift()
    of_requirement = has_role("detail") & turned.fill_null(False) & ~signs_off & pl.col("name").is_not_null()
    facts = facts.with_columns(names=pl.when(of_requirement).then(pl.lit("requirement", Naming)).otherwise("names"))
    # A report that names nothing is about the package that was marked as failed, else the last one announced.
    blamed = pl.coalesce(
        _PROJECT.filter(is_one_of("names", "blamed")).first(ignore_nulls=True).over("key", "report"),
        latest(listed & pl.col("failed"), _PROJECT, _BEGINS),
        latest(listed, _PROJECT, _BEGINS),
    )
    return facts.with_columns(about=pl.when(report.is_not_null()).then(blamed).otherwise("about"))
