"""Gives the lines of a failed command their structure, before any rule sees them."""

import polars as pl

from pipeline.classify.python_output import with_groups_unfolded, without_later_programs, without_warning_texts
from pipeline.classify.rule_syntax import PLACES
from pipeline.compiled_patterns import with_pattern
from pipeline.data_files import folder_of, read_toml
from pipeline.dialects.loader import COMMON, starting
from pipeline.extract.columns import key_in, shortened
from pipeline.extract.messages import without_level
from pipeline.scan.lines import Lines, first_and_last
from pipeline.scan.patterns import ascii_classes
from pipeline.secrets import masked

_KEY, _SAID, _INDENT = pl.col("key"), pl.col("said"), pl.col("indent")


def _starting(*patterns: str) -> str:
    return starting(patterns)


_FRAME = _starting(r'(?:\| +)?File "')
_DATA = read_toml(folder_of(__package__) / "noise.toml")
_NOISE, _STATUS = (starting(each for group in _DATA[kind].values() for each in group) for kind in ("routine", "status"))
_CHATTER, _QUOTES_THE_BUILD = starting(_DATA["chatter"]), starting(_DATA["crash"]["quotes_the_build"])
_WARNING, _TELLING = starting(_DATA["warnings"]["any"]), starting(_DATA["telling"])
_NEVER_PARTING = ascii_classes("|".join(_DATA["warnings"]["routine"]))

# The build goes on: what went wrong before this line was survived.
GOES_ON = (
    r"(?i:(?:continu(?:e|ing)|proceeding|going on|building|compiling|retrying|trying again) without"
    r"|falling back|of file ignored|fall(?:s| )back to"
    r"|will be (?:disabled|skipped)|(?:support|speedups?) (?:is |are )?(?:disabled|not enabled))"
)
_NEW_STAGE = ascii_classes(
    rf"^(?:running \w+$|-- Build files have been written|Build targets in project: |Installed /\S+\.egg$)|{GOES_ON}"
)
_COMPILER = r"(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+|gfortran)(?:-[\d.]+)? +-"
_NEW_CLUSTER = _starting(r"Traceback \(most|building \x27|error: ", _COMPILER)
_LAST_WORDS = 20
_LONGEST_MESSAGE = 12
_KEPT_AT_EACH_END = 10_000
_LONGEST_MATCHED = 1500


def output_lines(lines: Lines, spans: pl.DataFrame, *, keep_noise: bool) -> pl.DataFrame:
    """The lines of the spans. The kinds of noise that come by the thousand are `chatter`, kept with `keep_noise`."""
    rows = with_groups_unfolded(without_later_programs(lines.between(spans).drop("log"), spans))
    rows = rows.with_columns(chatter=with_pattern(_CHATTER, rows["said"].str.contains))
    return rows.filter((pl.col("line") > 0) & (~pl.col("chatter") | keep_noise))


def structure(lines: pl.DataFrame, spans: pl.DataFrame, *, keep_noise: bool) -> pl.DataFrame:
    """Of `output_lines`, those that the build spoke, with `position`, `message`, `places`, `stage` and `cluster`.

    A stage ends where the build shows that it went on. A cluster is one traceback or one tool's complaint.
    `keep_noise` adds the other lines, for rules that see any line, and changes nothing about the spoken ones.
    """
    lines = lines.with_row_index("position")
    marked = _marked(without_warning_texts(lines.filter(~pl.col("chatter"))))
    spoken = _shortened(_bounded(marked.filter("spoken")))
    window = _placed(spoken.join(spans.select("key", "crash_at", "testing"), on="key", maintain_order="left"))
    if not keep_noise:
        return window
    noise = (
        _shortened(lines.join(window, on="position", how="anti", maintain_order="left"))
        .join_asof(marked.select("position", "stage", "cluster"), on="position")
        .with_columns(
            pl.col("stage", "cluster").fill_null(0),
            spoken=False,
            message=without_level(_SAID),
            places=pl.lit(PLACES["any_line"], pl.UInt16),
        )
    )
    return pl.concat([window, noise.select(window.columns)]).sort("position")


def _marked(lines: pl.DataFrame) -> pl.DataFrame:
    """Without quoted source, and with `raised`, `spoken`, `stage` and `cluster`."""
    first = _KEY.ne_missing(_KEY.shift())
    frame = _SAID.str.contains(_FRAME)
    lines = lines.with_columns(first=first, frame=frame).with_columns(
        frame_indent=pl.when("frame").then(_INDENT).when("first").then(1 << 30).forward_fill()
    )
    # What is indented under a frame is quoted source, and the first line that is not is the exception.
    in_traceback = pl.when("frame").then(True).when(pl.col("frame_indent") >= _INDENT).then(False).forward_fill()
    lines = lines.with_columns(quoted=in_traceback.fill_null(False))
    # A warning may fall between a traceback and its exception.
    lines = lines.remove(pl.col("warns") & pl.col("quoted").shift(fill_value=False) & ~pl.col("first")).with_columns(
        raised=pl.col("quoted").shift(fill_value=False) & ~pl.col("quoted") & ~pl.col("first")
    )
    lines = lines.filter(~pl.col("quoted"))

    # ninja repeats the command that failed before each error.
    repeated = _SAID.shift().str.starts_with("FAILED: ").fill_null(False)
    noise = _SAID.str.contains(_NOISE) | _SAID.str.contains(_starting(_COMPILER)) | (_SAID == "")
    lines = lines.with_columns(
        warning=(_SAID.str.contains(_WARNING) & ~pl.col("raised")) | pl.col("warns"),
        stage=(_SAID.str.contains(_NEW_STAGE) & ~pl.col("warns")).cum_sum(),
        cluster=(_SAID.str.contains(_NEW_CLUSTER) & ~repeated).cum_sum(),
    )
    lines = lines.with_columns(spoken=~(noise | pl.col("warning")) | _SAID.str.contains(_TELLING))
    return lines.with_columns(spoken=pl.col("spoken") | _parting_warnings(lines))


def _parting_warnings(lines: pl.DataFrame) -> pl.Expr:
    """The warnings on which a command ends, if it shows no error."""
    last, spoken, stage = _KEY.ne_missing(_KEY.shift(-1)), pl.col("spoken"), pl.col("stage")
    goes_on = pl.when(spoken).then(True).when(last).then(False).backward_fill()
    parting = pl.col("warning") & ~goes_on & (stage == pl.when(last).then(stage).backward_fill())
    found = lines.filter(parting).filter(~_SAID.str.contains(_NEVER_PARTING))
    if found.is_empty():
        return pl.lit(False)
    errors = lines.filter(spoken & key_in(found)).filter(pl.col("raised") | _SAID.str.contains("(?i)error|fatal"))
    return pl.col("position").is_in(found.remove(key_in(errors))["position"].implode())


def _placed(lines: pl.DataFrame) -> pl.DataFrame:
    spoken = pl.col("spoken")
    crash = (pl.col("at") >= pl.col("crash_at")).fill_null(False)
    quoting = pl.when(crash).then(_SAID).str.contains(_QUOTES_THE_BUILD)
    crash &= pl.when(quoting).then(_KEY).forward_fill().ne_missing(_KEY)
    output = spoken & ~crash
    count = spoken.cum_sum()
    to_the_end = pl.when(_KEY.ne_missing(_KEY.shift(-1))).then(count).backward_fill() - count
    last_cluster = pl.when(_KEY.ne_missing(_KEY.shift(-1))).then("cluster").backward_fill()
    # A message is often printed just before the exception or error that ends the command.
    closing = (to_the_end < _LAST_WORDS) & (pl.col("cluster") + 1 >= last_cluster) & ~_SAID.str.contains(_STATUS)
    last_words = closing | pl.col("raised") | _SAID.str.contains("(?:^|: )(?:error|ERROR): ")
    raised = pl.col("raised").cum_sum()
    last_raised = pl.when(_KEY.ne_missing(_KEY.shift(-1))).then(raised).backward_fill()
    is_final = (raised == last_raised) & (pl.col("cluster") == last_cluster) & (to_the_end < _LONGEST_MESSAGE)
    lies_in = {
        "output_or_crash": spoken,
        "output": output,
        "crash": spoken & crash,
        "exception": output & pl.col("raised"),
        "last_words": output & last_words,
        "final_message": output & closing & is_final,
        "last_line": output & closing & (to_the_end == 0),
        "tests": output & pl.col("testing"),
    }
    bits = sum((inside.cast(pl.UInt16) * PLACES[name] for name, inside in lies_in.items()), pl.lit(1, pl.UInt16))
    return lines.select(
        "key", "position", "at", "line", "stage", "cluster", "spoken", message=without_level(_SAID), places=bits
    )


def _bounded(lines: pl.DataFrame) -> pl.DataFrame:
    """Of a run with very many, the first and last of all and of those about trouble."""
    if lines["key"].rle().struct.field("len").gt(2 * _KEPT_AT_EACH_END).any():
        kinds = _SAID.is_not_null(), _SAID.str.contains(COMMON["trouble"])
        lines = lines.filter(pl.any_horizontal(first_and_last(kind, _KEPT_AT_EACH_END).over("key") for kind in kinds))
    return lines


def _shortened(lines: pl.DataFrame) -> pl.DataFrame:
    """Both ends of a long line."""
    # Masked first, as a cut could part a credential from what shows it to be one.
    long = masked(pl.when(_SAID.str.len_bytes() > _LONGEST_MATCHED).then(_SAID))
    return (
        lines.with_columns(long=long)
        .with_columns(said=pl.coalesce(shortened(pl.col("long"), _LONGEST_MATCHED), _SAID))
        .drop("long")
    )
