"""Finds, by structure alone, which step of a run failed and which lines are its output."""

import polars as pl

from pipeline.dialects.syntax import PHASES
from pipeline.extract.columns import (
    FIRST_OF_RUN,
    INSTALLS_REQUIREMENTS,
    LAST_OF_RUN,
    PROVES,
    dialect_says,
    has_event,
    has_role,
    has_verdict,
    is_one_of,
    joined,
    latest,
    of_dialects,
    of_messages,
)
from pipeline.extract.files import normalised
from pipeline.extract.frames import FAILURES, Phase

_AT, _KEY, _TOP, _NESTED, _BEGINS = (pl.col(name) for name in ("at", "key", "top", "nested", "begins"))
_STARTS, _ENDED, _PROJECT, _REPORT = (pl.col(name) for name in ("starts", "ended", "project", "report"))
_FAILS_IN, _STEP_FAILED = pl.col("fails_in"), pl.col("step_failed")
_SEARCHES = has_event("search") & ~has_role("aside")
# A file may be fetched long after it was asked for.
_FETCHES = _TOP & has_event("download")
# Where the lines of a step point to several phases, the first of these counts.
_LIKELIEST = list(dict.fromkeys(["metadata", "resolve", "install", "download", *PHASES]))
_LIKELIHOODS = pl.Series([_LIKELIEST.index(phase) for phase in PHASES], dtype=pl.UInt32)


def failed_steps(facts: pl.DataFrame) -> pl.DataFrame:
    """FAILURES, from the STEP_FACTS of runs that did not succeed.

    The span is the output of the innermost step that failed. If none did, it is what followed the last step.
    """
    facts = _after_what_was_survived(facts)
    chosen = _failed_step(facts)
    said = _what_it_said(joined(facts, chosen.select("key", "first", "step_at", "step_failed", "reported")))
    own_phase, stopped = pl.col("own_phase"), pl.col("stopped_at")
    likeliest = pl.lit(pl.Series(_LIKELIEST, dtype=Phase)).gather("likelihood")
    phase = pl.coalesce("reported_phase", own_phase, likeliest, "step_phase").cast(pl.String)
    rows = chosen.join(said, on="key").with_columns(failed_phase=pl.coalesce(phase, dialect_says("first_phase")))
    nested_culprit = (
        pl.when(_STEP_FAILED & pl.col("step_nested"))
        .then("nested_name")
        .otherwise(pl.coalesce("not_found", "nested_name"))
    )
    requirement = (
        pl.when(pl.col("failed_phase").is_in(["build_dependencies", "backend_dependencies"]))
        .then(pl.coalesce(nested_culprit, "requirement", "also_reported"))
        .otherwise(pl.coalesce("requirement", pl.when(own_phase.is_not_null()).then("not_found")))
    )
    culprit = (
        pl.when("reported")
        .then("step_about")
        .when(own_phase.is_not_null())
        .then("own_name")
        .when("refused")
        .then(pl.coalesce("asked", "accused"))
        .otherwise(pl.coalesce("asked", "accused", "own_name"))
    )
    return FAILURES.of(
        rows.with_columns(
            end=pl.when(stopped.is_not_null()).then(stopped + 1).otherwise(pl.coalesce("end", "run_end")),
            release_unresolved=pl.col("unresolved") & ~pl.col("of_dependency") & own_phase.is_null(),
            failed_requirement=normalised(requirement).replace("", None),
            culprit=normalised(culprit),
        )
    )


def _after_what_was_survived(facts: pl.DataFrame) -> pl.DataFrame:
    """Name the package that each line is about, and drop all before the last sign that the run went on."""
    is_request = has_role("request")
    names = is_request | (has_role("step") & is_one_of("names", "tried") & pl.col("name").is_not_null())
    # Files are installed together.
    installs = _TOP & is_one_of("fails_in", "install")
    # And what is installed is out of the way.
    installed = ~_NESTED & is_one_of("phase", "install") & _ENDED.eq_missing("done")
    facts = facts.with_columns(
        own_name=latest((names | _FETCHES) & ~_NESTED & ~installed, _PROJECT, _BEGINS | installs | installed),
        nested_name=latest((names | _SEARCHES) & _NESTED, _PROJECT, _BEGINS | (_STARTS & ~_NESTED)),
    )
    went_on = _BEGINS | (_TOP & is_request) | (~_NESTED & INSTALLS_REQUIREMENTS & (_ENDED == "done"))
    last = facts.filter(went_on).group_by("key").agg(went_on=_AT.max())
    return joined(facts, last).filter(pl.col("went_on") <= _AT).with_columns(begins=FIRST_OF_RUN)


def _failed_step(facts: pl.DataFrame) -> pl.DataFrame:
    """One row for each run: its first report, else the step that failed, else its last step."""
    opens_report = _REPORT.eq_missing(_AT)
    goes_on = (has_verdict("going", "quiet") & ~of_dialects(lambda dialect: dialect.bare)) | _FETCHES
    tidying = latest(is_one_of("signs_off", "the_work"), pl.lit(True), _BEGINS).is_not_null()
    steps = facts.filter(_BEGINS | ((_STARTS | _ENDED.is_not_null() | goes_on | _SEARCHES | opens_report) & ~tidying))
    in_error = _ENDED.eq_missing("error")
    # A nested run may die without finishing its step; then the next line ends the outer one.
    unfinished = _ENDED.is_null() & (LAST_OF_RUN | (in_error & ~_STARTS).shift(-1))
    failed = _STARTS & ~INSTALLS_REQUIREMENTS & (in_error | unfinished)
    # A terminal may show the line that starts and ends a step after the output. So may a report of one line.
    streamed = opens_report & (pl.col("streams").shift() | pl.col("signs_off").is_not_null())
    follows_output = ((_STARTS & in_error) | streamed) & ~_BEGINS
    # When a wheel fails, an install may be tried in its place, and only that failure is final.
    rank = pl.when(opens_report).then(0).when(failed & (pl.col("phase") == "install")).then(1).when(failed).then(2)
    phase = pl.coalesce("phase", _FAILS_IN)
    before = pl.when(~_BEGINS).then(phase.shift())
    return (
        steps.with_columns(
            reported=opens_report,
            step_failed=failed,
            first=pl.when(follows_output).then(_AT.shift()).otherwise(_AT),
            own_phase=pl.when(opens_report).then(pl.when(streamed).then(before)).otherwise("within"),
            step_phase=pl.when(opens_report).then(before).otherwise(phase),
            rank=rank.otherwise(3),
            order=pl.when(rank.is_null()).then(-_AT.cast(pl.Int64)).otherwise(_AT),
        )
        .filter(~in_error | _STARTS | _BEGINS)
        .select(
            *("key", "tool", "first", "reported", "step_failed", "own_phase", "step_phase", "own_name", "nested_name"),
            *("rank", "order"),
            step_at="at",
            step_nested="nested",
            step_about="about",
        )
        .sort("key", "rank", "order")
        .filter(FIRST_OF_RUN)
    )


def _what_it_said(facts: pl.DataFrame) -> pl.DataFrame:
    """One row for each run: where the chosen step's output ends, and what its lines say of the failure."""
    step_at, reported, name = pl.col("step_at"), pl.col("reported"), pl.col("name")
    in_report = reported & _REPORT.eq_missing(step_at)
    after, inside = step_at < _AT, pl.when(reported).then(in_report).otherwise(pl.col("first") <= _AT)
    gave_up = latest(_TOP & has_verdict("failed"), pl.lit(True), _BEGINS).is_not_null()
    tidies = has_role("aside") & (_STEP_FAILED | has_verdict("failed") | gave_up) & (pl.col("first") < _AT)
    # Stdout may overtake stderr, on which the step's output is still to come.
    tidies &= ~(
        _ENDED.shift().eq_missing("error") & (has_verdict("failed") & PROVES & ~_TOP).shift(-1, fill_value=False)
    )
    closes = tidies | (after & ((_STARTS & _STEP_FAILED) | (reported & ~in_report)))
    unresolved = has_role("unresolved")
    not_found = unresolved & _FAILS_IN.eq_missing("resolve") & inside
    accuses = ~_NESTED & is_one_of("names", "blamed") & is_one_of("fails_in", "resolve", "download")
    marked = facts.select(
        "key",
        "run_end",
        end=pl.when(closes).then(_AT).when((after | in_report) & _signs_off()).then(_AT + 1),
        stopped_at=pl.when(has_role("stop") & has_verdict("failed")).then(_AT),
        crash_at=pl.when(inside & has_role("crash") & (_TOP | _NESTED | has_event("error"))).then(_AT),
        gave_up_at=pl.when(inside & _TOP & of_messages(lambda message: message.gives_up)).then(_AT),
        not_found=pl.when(inside & unresolved & (_NESTED | pl.col("deep"))).then(name),
        requirement=pl.when(inside & is_one_of("names", "requirement")).then(name),
        also_reported=pl.when(in_report & (pl.col("about") != _PROJECT)).then(_PROJECT),
        asked=pl.when(unresolved & ~_NESTED & ~pl.col("deep") & ~_STEP_FAILED).then(pl.coalesce("parent", name)),
        accused=pl.when(inside & accuses).then(_PROJECT),
        # "download" is all that a headline can tell, and the lines below it say more.
        reported_phase=pl.when(in_report & (_FAILS_IN != "download")).then(_FAILS_IN),
        likelihood=pl.when(inside & (_TOP | (_FAILS_IN != "resolve"))).then(
            pl.lit(_LIKELIHOODS).gather(_FAILS_IN.to_physical())
        ),
        refused=unresolved & _TOP,
        unresolved=not_found & _TOP,
        of_dependency=not_found & pl.col("parent").is_not_null(),
        none_usable=not_found & pl.col("nothing"),
    )
    return marked.group_by("key").agg(
        pl.col("run_end").first(),
        pl.col("end", "crash_at", "gave_up_at", "stopped_at", "likelihood").min(),
        pl.col("not_found", "requirement", "also_reported", "asked", "accused", "reported_phase").first(
            ignore_nulls=True
        ),
        pl.col("refused", "unresolved", "of_dependency", "none_usable").any(),
    )


def _signs_off() -> pl.Expr:
    """The last word on a failure. What follows is another program's."""
    after = pl.col("signs_off")
    fits = (after == "anything") | pl.when(_STEP_FAILED).then(after == "a_command").otherwise(after == "a_search")
    # When stdout and stderr are caught apart, the summary may fall in the middle of the output.
    more_to_come = pl.when((after == "a_command") & ~_TOP & ~_NESTED).then(_KEY).backward_fill().eq_missing(_KEY)
    return _TOP & fits & ~more_to_come
