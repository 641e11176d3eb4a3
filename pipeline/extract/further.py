"""Gives a run of its own to each further package that a command built from source."""

import polars as pl

from pipeline.extract.columns import FIRST_OF_RUN, has_event, has_role, has_verdict, joined, key_in, of_dialects
from pipeline.extract.failures import failed_steps
from pipeline.extract.frames import BUILDS, STEP_FACTS, Tree
from pipeline.extract.names import releases
from pipeline.extract.runs import BUILDS_A_PACKAGE
from pipeline.extract.verdicts import FAILURE, INCOMPLETE, SUCCESS

_KEY, _AT, _ABOUT, _ENDED, _OUTCOME = (pl.col(name) for name in ("key", "at", "about", "ended", "outcome"))
_OUTER, _IN_REPORT = ~pl.col("nested"), pl.col("report").is_not_null()
_OF_THE_COMMAND = ("log", "tool", "kind", "depth", "outcome_source", "survived", "cut", "pip_version", "said_end")


def with_further_builds(tree: Tree, rows: pl.DataFrame, first_key: int) -> tuple[Tree, pl.DataFrame]:
    """The tree with those runs' facts and failures, and BUILDS with their rows last."""
    facts, tools = tree.facts, rows.filter(kind="tool")
    named = facts.select("key", about=pl.when(BUILDS_A_PACKAGE | _IN_REPORT).then(_ABOUT)).drop_nulls()
    several = named.join(tools.select("key", "package"), on="key").filter(pl.col("package") != _ABOUT)
    if several.is_empty():
        return tree, rows
    shared = facts.filter(key_in(several))
    built = _built(shared, tools.select("key", "package", "outcome"))
    further = built.filter(pl.col("package") != _ABOUT).with_row_index("own_key", first_key)
    own = _own_facts(shared, further)
    spans = own.group_by("key").agg(
        first=_AT.first(),
        end=pl.col("run_end").first(),
        started_at=pl.col("ts").first(ignore_nulls=True),
        ended_at=pl.col("ts").last(ignore_nulls=True),
    )
    more = joined(further, rows.select("key", "python", "python_source", *_OF_THE_COMMAND))
    more = more.drop("package").with_columns(key="own_key", log_outcome=_OUTCOME, further=True)
    more = BUILDS.filled(joined(more, spans, releases(own, more.select("key", culprit="about"))))
    failures = failed_steps(own.filter(key_in(more.filter(_OUTCOME != "success"))))
    # In a log that stops during a later build, the first package's own build may be over.
    finished = built.filter(
        pl.col("package") == _ABOUT, key_in(further.filter(outcome="incomplete")), outcome="success"
    )
    rows = rows.with_columns(
        pl.when(key_in(finished)).then(SUCCESS).otherwise(name).alias(name) for name in ("outcome", "log_outcome")
    )
    moved = _AT.is_in(own["at"].implode()) & key_in(several)
    tree = tree._replace(facts=pl.concat([facts.filter(~moved), own]), failures=pl.concat([tree.failures, failures]))
    return tree, pl.concat([rows, more])


def _built(facts: pl.DataFrame, commands: pl.DataFrame) -> pl.DataFrame:
    """For each package built, in the order of the log: `key`, `about`, its `outcome`, and the command's `package`."""
    gives_up = _OUTER & has_verdict("failed") & (pl.col("project") == _ABOUT) & ~pl.col("top")
    said = (
        pl.when(_IN_REPORT | gives_up | (BUILDS_A_PACKAGE & (_ENDED == "error")))
        .then(FAILURE)
        .when((BUILDS_A_PACKAGE & (_ENDED == "done")) | (_OUTER & has_event("wheel_built")))
        .then(SUCCESS)
        .when(BUILDS_A_PACKAGE)
        .then(INCOMPLETE)
    )
    lists = of_dialects(lambda dialect: any(message.role == "listed" for message in dialect.messages))
    builds = (
        facts.filter(_ABOUT != "")
        .group_by("key", "about", maintain_order=True)
        .agg(own=said.last(ignore_nulls=True), installed=(has_role("listed") | ~lists).any())
        .drop_nulls("own")
        .join(commands, on="key", maintain_order="left")
    )
    own, succeeded = pl.col("own"), _OUTCOME == "success"
    # What a good run built and did not install was a build requirement.
    wanted = ~succeeded | pl.col("installed")
    # A build that another's failure cut short says nothing about its package.
    wanted &= (own != "incomplete") | (_OUTCOME != "failure")
    return builds.filter(wanted).select(
        "key", "about", "package", outcome=pl.when(succeeded).then(SUCCESS).otherwise(own)
    )


def _own_facts(facts: pl.DataFrame, further: pl.DataFrame) -> pl.DataFrame:
    """STEP_FACTS about each further package, as a run under its `own_key`."""
    next_at = pl.when(_KEY.shift(-1) == _KEY).then(_AT.shift(-1)).otherwise("run_end")
    return STEP_FACTS.of(
        facts.with_columns(next_at=next_at)
        .join(further.select("key", "about", "own_key"), on=["key", "about"])
        .sort("own_key", "at")
        .with_columns(key="own_key")
        .with_columns(begins=FIRST_OF_RUN, run_end=pl.col("next_at").last().over("key"))
    )
