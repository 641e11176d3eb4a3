"""Parts the facts of each log into pip runs, and those of each run into phases and nested pips."""

import polars as pl

from pipeline.extract.facts import Phase, is_fact

_TOP, _AT, _STATUS = pl.col("top"), pl.col("at"), pl.col("status")
INSTALLS_REQUIREMENTS = (pl.col("phase") == "build_dependencies") | (pl.col("phase") == "backend_dependencies")


def latest(condition: pl.Expr, value: pl.Expr, since: pl.Expr) -> pl.Expr:
    """The value at the last row, this one included, that met the condition since a row that met `since`."""
    source = pl.when(condition | since).then(pl.int_range(pl.len(), dtype=pl.UInt32)).forward_fill()
    return pl.when(condition).then(value).gather(source)


def split_runs(facts: pl.DataFrame, line_count: int) -> pl.DataFrame:
    """Add `key`, which numbers the runs of the batch, and `run_end`. Drop what belongs to no pip run."""
    facts = _without_echoes(facts)
    new_log = is_fact("log")
    opening = _TOP & is_fact("opening", "using_pip")
    # pip 9 and the console mark no start: there, asking for something after the end is a new run.
    asks = _TOP & (is_fact("request", "invalid_request") | pl.col("message").str.starts_with("Could not find a v"))
    ends = _TOP & (
        is_fact("building", "installing", "installed", "built", "ready_made", "wheel_saved", "wheel_failed")
        | is_fact("gave_up", "crash", "pip_traceback", "stopped", "wrong_python", "invalid_request")
        | pl.col("message").str.starts_with("No matching distribution")
    )
    after_an_end = latest(asks | ends, ends, since=new_log | opening).shift().fill_null(False)
    # Notices come between the lines that open a run.
    after_an_opening = latest(~(pl.col("event") == "warning").fill_null(False), opening, new_log).shift()
    begins = new_log | (opening & ~after_an_opening.fill_null(False)) | (asks & after_an_end)
    facts = facts.with_columns(begins=begins.fill_null(False)).with_columns(
        key=pl.col("begins").cum_sum(),
        run_end=pl.when("begins").then(_AT).shift(-1).backward_fill().fill_null(line_count),
    )
    proof = pl.col("proves_pip") | (is_fact("request") & pl.col("version").is_not_null()) | _names_a_distribution()
    whole_log = is_fact("builder_error") & (pl.col("line") <= 2) & (pl.col("run_end") <= _AT + 3)
    runs = facts.filter(proof | whole_log)["key"].unique()
    return facts.filter(pl.col("key").is_in(runs.implode()))


def _names_a_distribution() -> pl.Expr:
    asked = is_fact("request").shift() | is_fact("request")
    return asked & pl.col("file").str.contains(r"\.(?:whl|tar\.gz|zip)(?:\.metadata)?$")


def _without_echoes(facts: pl.DataFrame) -> pl.DataFrame:
    """Under PIP_LOG the nested pip writes each line once more, at indent 0, inside a phase that then ends."""
    marker = INSTALLS_REQUIREMENTS & (pl.col("indent") == 2) & pl.col("message").str.contains(": [sf]")
    started = pl.when(is_fact("log")).then(None).when(marker).then(_STATUS == "started")
    inside = pl.when(is_fact("log")).then(False).otherwise(started).forward_fill()
    will_end = pl.when(is_fact("log")).then(False).otherwise(~started).backward_fill()
    return facts.filter(~(_TOP & inside & will_end).fill_null(False))


def mark_phases(facts: pl.DataFrame) -> pl.DataFrame:
    """Add `nested`, `starts` and `ended` (done or error) for phase lines, and `within`: the outer phase."""
    begins, is_phase = pl.col("begins"), is_fact("phase")
    # From pip 21.3 the old line stands before the new one.
    superseded = is_fact("egg_info") & ((pl.col("phase") == "metadata") & is_phase).shift(-1)
    facts = facts.filter(~superseded.fill_null(False))

    outer_install = (INSTALLS_REQUIREMENTS & (pl.col("indent") <= 2)).fill_null(False)
    # A console prints the output of a failed command after the line that ends it.
    inside_install = latest(outer_install | _TOP, outer_install & (_STATUS != "done"), begins).fill_null(False)
    finishes = is_phase & _STATUS.is_in(["done", "error", "canceled"])
    after_egg_info = latest(is_fact("egg_info", "phase", "source"), is_fact("egg_info"), begins).shift()
    closes_egg_info = is_fact("source") & after_egg_info.fill_null(False)
    facts = facts.with_columns(
        nested=~_TOP & ~outer_install & (inside_install | is_fact("request", "installed", "built", "using_pip")),
        starts=is_fact("egg_info") | (is_phase & ~(finishes & pl.col("message").str.ends_with("'"))),
        ended=pl.when(closes_egg_info | (finishes & (_STATUS == "done")))
        .then(pl.lit("done"))
        .when(finishes)
        .then(pl.lit("error")),
        phase=pl.when(closes_egg_info).then(pl.lit("metadata", Phase)).otherwise("phase"),
    )
    outer = ~pl.col("nested")
    boundary = outer & (pl.col("starts") | (pl.col("ended") == "done") | _TOP).fill_null(False)
    return facts.with_columns(
        within=latest(boundary, pl.when(pl.col("ended").ne_missing("done")).then("phase"), begins)
    )
