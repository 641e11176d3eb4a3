"""Turns a table's cells into rows of `farm_builds`, and refuses a value that is wrong or has lost a part."""

import polars as pl

from pipeline.extract.files import normalised
from pipeline.farm import values
from pipeline.identity.verdicts import STATUS_WORDS
from pipeline.lake.tables import conform
from pipeline.secrets import masked, masked_text

KEYS = ("path", "build_id")
STATUS_HEADERS = ("status", "exit_code", "outcome")  # the first that a table has counts
# In the order of an export without a header. A table with all of these must fill all but version.
PIWHEELS = ("build_id", "package", "version", "built_by", "built_at", "duration", "status", "abi_tag")
KNOWN = ("path", *PIWHEELS, "python", "platform")
LABEL = "label "  # before any other header

_NO_VALUE = r"(?i)^(?:|-|n/?a|nan|nat|null|\\N)$"
_TEXT = r"^[^\p{C}\ufffd#][^\p{C}\ufffd]*$"
_MONTH = "jan|feb|mar|mrz|apr|may|mai|jun|jul|aug|sep|oct|okt|nov|dec|dez"
# What spreadsheets make of 1.10, 1.2.3 or 1-2, taking them for numbers and dates.
_MANGLED = (
    rf"(?i)^(?:\d+,\d+|[\d.,]+e\+\d+|\d\d\.\d\d\.\d{{4}}|\d+/\d+/\d+|\d+[-. ]+(?:{_MONTH})|(?:{_MONTH})[-. ]+\d+)$"
)
_AS_TEXT = "Export the table again. A spreadsheet must open this column as text, or it makes numbers and dates of it."
_DATE_CURE = "Write built_at as in 2025-03-22 23:41:11 (in a spreadsheet, the format yyyy-mm-dd hh:mm:ss)."
_TEXT_CURE = "Correct the row, or save the table again as CSV in UTF-8."
_STATUS = ("a known status", "Write success, failure or timeout. An exit status goes under the header exit_code.")
_EXPECTED = {
    "build_id": ("a whole number with all its digits", "Write it as in 16011502 (in a spreadsheet, the format 0)."),
    "version": ("a version as the farm wrote it", _AS_TEXT),
    "python": ("a whole Python version", _AS_TEXT),
    "built_by": ("a builder's number", "Write it as in 12."),
    "built_at": ("a date with a time", _DATE_CURE),
    "duration": ("a duration", "Write it as in 00:00:12.34 (in a spreadsheet, the format [h]:mm:ss.00)."),
    "status": _STATUS,
    "outcome": _STATUS,
    "exit_code": ("an exit status", "Write 0 for a success, and any other whole number for a failure."),
    "abi_tag": ("a whole ABI tag", _TEXT_CURE),
}


class BadTableError(Exception):
    """What is wrong, on which line, and the cure. The caller adds the file's name."""

    def __init__(self, line: int, problem: str, cure: str) -> None:
        super().__init__(f"line {line}: {masked_text(problem)}")
        self.cure = cure


def typed(cells: pl.DataFrame) -> pl.DataFrame:
    """`cells` are text under their headers, with each row's LINE and SEPARATOR."""
    key, status = (next(name for name in names if name in cells) for names in (KEYS, STATUS_HEADERS))
    piwheels = key == "build_id" and all(name in cells for name in PIWHEELS)
    needed = set(PIWHEELS) - {"version"} if piwheels else {key, status}
    given = [name for name in cells.columns if name in (key, status) or (name in KNOWN and name not in KEYS)]
    others = [name for name in cells.columns if name not in (*given, "LINE", "SEPARATOR")]
    text = {name: _or_null(cells[name], _NO_VALUE) for name in given}
    text |= {name: _or_null(cells[name], "^$") for name in cells.columns if name in (*needed, "package", *others)}
    table = cells.with_columns(text[name] for name in given)
    read = table.select(_value(name, table, key, piwheels).alias(name) for name in given)
    found = read.to_dict() | {name: _or_null(text[name], "\ufffd") for name in others}
    labels = {name.removeprefix(LABEL): found[name] for name in others}
    if "built_by" in given and not piwheels:
        # The views find a builder's number by the build id. Any other builder is a label.
        is_joined = found.pop("built_by").is_not_null() & (key == "build_id")
        labels.setdefault("builder", text["built_by"].set(is_joined, None))
    faults = {
        name: (found[name].is_null() & (text[name].is_not_null() | (name in needed))).arg_true() for name in found
    }
    if firsts := {name: rows[0] for name, rows in faults.items() if len(rows)}:
        name = min(firsts, key=firsts.__getitem__)
        raise _complaint(cells["LINE"][firsts[name]], name, cells[name][firsts[name]])

    rows = read.with_columns(
        status=pl.col(status) == "success", timed_out=pl.col(status) == "timeout", labels=_as_map(labels)
    )
    return conform("farm_builds", rows).drop("archive", "month")


def _or_null(text: pl.Series, pattern: str) -> pl.Series:
    return text.set(text.str.contains(pattern).fill_null(False), None)


def _value(name: str, cells: pl.DataFrame, key: str, piwheels: bool) -> pl.Expr:
    text = cells[name]
    clean = pl.when(text.str.contains(_TEXT)).then(text)
    match name:
        case "build_id" | "built_by":
            numbers = values.whole_numbers(text)
            return pl.when(numbers.is_between(0, 10**12 if name == "build_id" else 2**31 - 1)).then(numbers)
        case "status" | "outcome":
            # In any other table, 0 may as well be an exit status.
            words = STATUS_WORDS | ({"1": "success", "0": "failure"} if key == "build_id" else {})
            return pl.lit(text.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.String))
        case "exit_code":
            code = values.whole_numbers(text)
            return pl.when(code == 0).then(pl.lit("success")).when(code != 0).then(pl.lit("failure"))
        case "built_at":
            return pl.lit(_times(cells, bare_days=not piwheels))
        case "duration":
            return pl.lit(values.seconds(text, bare_numbers=not piwheels))
        case "path":
            return pl.when(~text.str.contains("[\0\ufffd]")).then(text)
        case "package":
            return normalised(masked(clean))
        case "version":
            # Old releases have the oddest versions, so none is doubted in a row as PostgreSQL spells it.
            as_exported = (pl.col("SEPARATOR") == ",") & pl.col("status").is_in(["t", "f"]) if piwheels else False
            return pl.when(~text.str.contains(_MANGLED) | as_exported).then(masked(clean))
        case "python" | "abi_tag":
            # No farm builds for Python 3.1: a spreadsheet made it of 3.10, or the file is cut in its last cell.
            return pl.when(~text.str.contains("^(?:3[.,]1|c|cp[23]?|cp31)$")).then(masked(clean))
    return masked(clean)


def _times(cells: pl.DataFrame, bare_days: bool) -> pl.Series:
    """Of the two ways to read 01/02/2024, the one that holds for longer."""
    text = cells["built_at"]
    day_first = values.timestamps(text, day_first=True, bare_days=bare_days)
    if not text.str.contains(r"^\d\d?[-/]\d\d?[-/]").any():
        return day_first
    month_first = values.timestamps(text, day_first=False, bare_days=bare_days)
    telling = (day_first.is_null() != month_first.is_null()).arg_true()
    if telling.is_empty():
        for row in (day_first != month_first).arg_true().head(1):
            problem = f"built_at {text[row]!r} may have the day or the month first, and no other row settles it"
            raise BadTableError(cells["LINE"][row], problem, _DATE_CURE)
        return day_first
    first, times = ("month", month_first) if day_first[telling[0]] is None else ("day", day_first)
    for row in telling.filter(times.gather(telling).is_null()).head(1):
        problem = f"built_at {text[row]!r} is not a date with the {first} first, as an earlier row has"
        raise BadTableError(cells["LINE"][row], problem, _DATE_CURE)
    return times


def _as_map(labels: dict[str, pl.Series]) -> pl.Expr:
    if not labels:
        return pl.lit(None)
    entries = pl.concat_list(
        pl.struct(key=pl.lit(key), value=_masked_label(key, pl.lit(labels[key]))) for key in sorted(labels)
    ).list.filter(pl.element().struct["value"].is_not_null())
    return pl.when(entries.list.len() > 0).then(entries)


def _masked_label(key: str, value: pl.Expr) -> pl.Expr:
    """As in KEY=VALUE, since the key may say that the value is a secret."""
    return masked(pl.lit(f"{key}=") + value).str.strip_prefix(f"{key}=")


def _complaint(line: int, name: str, value: str | None) -> BadTableError:
    expected, cure = _EXPECTED.get(name, ("plain text", _TEXT_CURE))
    name = name.removeprefix(LABEL)
    if not value:
        return BadTableError(line, f"{name} is {'empty' if value == '' else 'missing: the row is short'}", cure)
    return BadTableError(line, f"{name} {value[:80]!r} is not {expected}", cure)
