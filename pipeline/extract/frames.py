"""The frames that pass between modules, each column with its type and meaning.

A line is addressed by `at`, its row in the batch's lines. A span is the lines from `first` up to but without `end`.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from pipeline.dialects import syntax
from pipeline.dialects.loader import DIALECTS

Column = tuple[Any, str]  # a Polars type, and the meaning

Tool = pl.Enum([dialect.tool for dialect in DIALECTS])
Kind = pl.Enum(["farm", *syntax.KINDS])
Role, Phase, Verdict = pl.Enum(syntax.ROLES), pl.Enum(syntax.PHASES), pl.Enum(syntax.VERDICTS)
Event = pl.Enum(["phase_start", "phase_end", *syntax.EVENTS])
Naming = pl.Enum(syntax.NAMINGS)
Ending = pl.Enum(["done", "error"])
Outcome = pl.Enum(["success", "failure", "incomplete"])


class Frame:
    def __init__(self, *bases: Mapping[str, Column], **own: Column) -> None:
        self.columns = {name: column for part in (*bases, own) for name, column in part.items()}
        self.schema = pl.Schema({name: dtype for name, (dtype, _) in self.columns.items()})

    def of(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Just the declared columns, so that no other leaves a module."""
        rows = rows[list(self.schema)]
        others = [name for name, dtype in zip(self.schema, rows.dtypes, strict=True) if dtype != self.schema[name]]
        return rows.cast({name: self.schema[name] for name in others}) if others else rows

    def filled(self, rows: pl.DataFrame) -> pl.DataFrame:
        """As `of`, with NULL in the columns that the rows lack, or false if those are flags."""
        present = set(rows.columns)
        lacking = [column for column in self._blank if column.name not in present]
        return self.of(rows.hstack([column.new_from_index(0, rows.height) for column in lacking]))

    def empty(self) -> pl.DataFrame:
        return self._blank.clear()

    @cached_property
    def _blank(self) -> pl.DataFrame:
        return pl.select(
            pl.lit(False if it == pl.Boolean else None, it).alias(name) for name, it in self.schema.items()
        )


_LOG = {"log": (pl.UInt32, "The log's position in the batch")}
_KEY = {"key": (pl.UInt32, "The number of a run, or of the build that it gives, in the batch")}
_SPAN = {"first": (pl.UInt32, "Its first line"), "end": (pl.UInt32, "The line after its last")}
_DIALECT = {"tool": (Tool, "Whose it is"), "kind": (Kind, "That dialect's kind"), "depth": (pl.UInt8, "And its depth")}

# What a dialect says of a message. docs/dialects.md explains each.
MEANINGS = Frame(
    wording=(pl.UInt16, "Which message it is; NULL for a line with nothing but a level, such as ERROR"),
    tool=(Tool, "Whose it is; NULL for what any run may show"),
    role=(Role, "What it does to the run and its steps"),
    event=(Event, "The kind of row that it adds to events"),
    phase=(Phase, "The phase of the step that it starts or ends"),
    fails_in=(Phase, "The phase that a failure here belongs to"),
    verdict=(Verdict, "The outcome if this is the last word"),
    proves=(pl.Enum(syntax.PROOFS), "What it shows about the run"),
    signs_off=(pl.Enum(syntax.SIGN_OFFS), "After what it is the last line"),
    names=(Naming, "How it names a package"),
    asks=(pl.Boolean, "After a line that ends, it starts a new run"),
    ends=(pl.Boolean, "The run may be over"),
    streams=(pl.Boolean, "The step's output follows, and is not held back for a report"),
    in_phase=(pl.Boolean, "It is a step's output, although it is not indented"),
)
# One row for each reading of a line that carries a fact, in the order of the lines.
FACTS = Frame(
    _LOG,
    MEANINGS.columns,
    at=(pl.UInt32, "The line"),
    line=(pl.UInt32, "Its number in the file. Each log opens with a start at line 0"),
    ts=(pl.Datetime("us"), "Its time"),
    message=(pl.String, "Its text, without time, indent and level"),
    top=(pl.Boolean, "The dialect's own word on its run, not a step's output"),
    deep=(pl.Boolean, "Indented further than the dialect's own steps are"),
    name=(pl.String, "A package, an exception's type or a runner's step, as the line spells it"),
    project=(pl.String, "The normalised package that name or else file gives; empty for one that is never named"),
    version=(pl.String, "The version that it names"),
    file=(pl.String, "The last part of a path or URL"),
    size=(pl.Int64, "Bytes"),
    count=(pl.Int32, "Usable links"),
    parent=(pl.String, "The package whose requirement it speaks of"),
    python=(pl.String, "The running Python, as 3.11 or 311"),
    backend=(pl.String, "The build backend"),
    over=(pl.Boolean, "It does not start the step that it speaks of"),
    done=(pl.Boolean, "That step went well"),
    failed=(pl.Boolean, "That step or package failed"),
    nothing=(pl.Boolean, "The index has no usable release at all"),
    of_python=(pl.Boolean, "The package that it names, or else the one being built, is a Python package"),
)
# The facts that belong to a run, each run's together.
RUN_FACTS = Frame(
    FACTS.columns,
    _KEY,
    begins=(pl.Boolean, "The first of its run"),
    run_end=(pl.UInt32, "The line after the run's last"),
)
STEP_FACTS = Frame(
    RUN_FACTS.columns,
    nested=(pl.Boolean, "Said by a run inside a step, such as the pip that installs build requirements"),
    starts=(pl.Boolean, "It starts a step"),
    ended=(Ending, "How the step ended, if this line ends one"),
    within=(Phase, "The phase of the run's own step in which it lies"),
    report=(pl.UInt32, "The line that opens the account of a failure in which it lies"),
    about=(pl.String, "The package that is being built or reported on here"),
)
_TIMES = {"started_at": (pl.Datetime("us"), "Its first time"), "ended_at": (pl.Datetime("us"), "Its last time")}
# One row for each job of a runner, build of a packager, command of a tool, or ending.
RUNS = Frame(
    _KEY,
    _LOG,
    _DIALECT,
    _SPAN,
    _TIMES,
    said_end=(pl.UInt32, "The line after its last word; without a verdict, its end"),
    outcome=(Outcome, "By its own words, or else by the step around it"),
    outcome_source=(Kind, "Whose verdict that is"),
    own_outcome=(Outcome, "By its own words alone"),
    firm=(pl.Boolean, "It gave that verdict in words, and not by silence"),
    survived=(pl.Boolean, "The step around it passed"),
    cut=(pl.Boolean, "Its log ends in mid-line, or has lost lines"),
    pip_version=(pl.String, "As the banner gives it"),
)
# One row for each step of a runner or a packager.
STEPS = Frame(
    _KEY,
    _LOG,
    _DIALECT,
    _SPAN,
    title=(pl.String, "As the log names it"),
    ended=(Ending, "How it ended; NULL if nothing shows it"),
    closed_at=(pl.UInt32, "The line that says so"),
    stopped=(pl.Boolean, "It was stopped from outside"),
    install=(pl.String, "If it failed and was to run an install, that command"),
)
_CAUSE_SPAN = {
    **_SPAN,
    "crash_at": (pl.UInt32, "Where the tool's own traceback starts"),
    "gave_up_at": (pl.UInt32, "Where the tool says that the command has failed"),
    "release_unresolved": (pl.Boolean, "The search for the requested release failed"),
    "none_usable": (pl.Boolean, "That search found no usable release at all"),
}
_BLAME = {
    "failed_phase": (pl.String, "As in builds"),
    "failed_requirement": (pl.String, "As in builds"),
}
# One row for each run that did not succeed: the output of its failed step, or of its last.
FAILURES = Frame(
    _KEY,
    _CAUSE_SPAN,
    _BLAME,
    step_at=(pl.UInt32, "The line that starts that step"),
    culprit=(pl.String, "The package that the step was about; empty for one that is never named"),
)
RELEASES = Frame(
    _KEY,
    package=(pl.String, "As in builds"),
    version=(pl.String, "As in builds"),
    from_source=(pl.Boolean, "As in builds"),
    wheel=(pl.String, "As in builds"),
    wheel_size=(pl.Int64, "As in builds"),
)
# One row for each build, before its cause is known.
BUILDS = Frame(
    RUNS.columns,
    RELEASES.columns,
    further=(pl.Boolean, "It is not the first package of its command, and comes after the log's other builds"),
    log_outcome=(Outcome, "As the log alone gives it"),
    python=(pl.String, "As in builds"),
    python_source=(pl.String, "As in builds"),
    platform=(pl.String, "As in builds"),
    backend=(pl.String, "As in builds"),
)
# The lines that the rules are to see: where a failed build's cause lies, or where a good one compiled.
SPANS = Frame(
    _KEY,
    _CAUSE_SPAN,
    _BLAME,
    survived=(pl.Boolean, "The build succeeded"),
    testing=(pl.Boolean, "What was built is being tried: imported or tested"),
    stated=(pl.String, "The class that the farm gives, whatever the lines say"),
    otherwise=(pl.String, "The class if no rule knows one; NULL for unclassified"),
    package=(pl.String, "The package whose output it is"),
    version=(pl.String, "And its version"),
    run_first=(pl.UInt32, "Where an excerpt may start"),
    run_end=(pl.UInt32, "And where it must end"),
)
# Which build each run's events and requirements belong to. A run that is not listed has none.
OWNERS = Frame(_KEY, owner=(pl.UInt32, "The build's key"), inner=(pl.Boolean, "A packager ran it"))
# One row for each file that is a log.
JOBS = Frame(
    _LOG,
    outcome=(pl.String, "As in logs"),
    failed_step=(pl.String, "As in logs"),
)
# What a farm's table, or the label `outcome`, says of a log. One row for each log.
VERDICTS = Frame(
    _LOG,
    outcome=(pl.String, "success or failure"),
    timed_out=(pl.Boolean, "The farm stopped it for taking too long"),
    package=(pl.String, "Normalised; NULL if the farm names none"),
).schema


class Tree(NamedTuple):
    """Runs hold steps, and a step holds the runs of deeper dialects that start in its span."""

    facts: pl.DataFrame  # STEP_FACTS, of tools and packagers
    runs: pl.DataFrame  # RUNS
    steps: pl.DataFrame  # STEPS
    failures: pl.DataFrame  # FAILURES


class Builds(NamedTuple):
    rows: pl.DataFrame  # BUILDS
    spans: pl.DataFrame  # SPANS, of the builds that did not succeed
    owners: pl.DataFrame  # OWNERS
