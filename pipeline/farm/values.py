"""The cells of a farm's table, as databases, scripts and spreadsheets spell them. Text in; a value, or null, out."""

from datetime import datetime

import polars as pl

_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%y", "%d.%m.%Y", "%d-%b-%y", "%d-%b-%Y", "%d %B %Y", "%B %d %Y")
_DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y")
_CLOCKS = (" %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M:%S%.f %p", " %I:%M %p", " %H%M%S%#z")
_INTERVAL = (
    r"(?i)^(?:(?P<days>[+-]?\d+) ?(?:days?|d),? ?)?(?P<sign>[+-])?(?:(?P<h>\d+):(?P<m>[0-5]\d):(?P<s>[0-5]\d(?:\.\d+)?)"
    r"(?P<am> AM)?|(?:(?P<h2>\d+) ?h ?)?(?:(?P<m2>\d+) ?m(?:in)? ?)?(?:(?P<s2>\d+(?:\.\d+)?) ?s(?:ec)?)?)$"
)
_THOUSANDS = r"^[1-9]\d{0,2}(?:[.,'’\s]\d{3})+$"


def whole_numbers(text: pl.Series) -> pl.Series:
    if not _has_gaps(plain := text.cast(pl.Int64, strict=False), text):
        return plain
    digits = text.str.replace_all(r"\D", "").cast(pl.Int64, strict=False)
    number = _with_point(text).cast(pl.Float64, strict=False)
    # 1.60115E+07 has lost the id's last digits; 1.6011502E+07 has not.
    in_full = text.str.extract(r"^(\d(?:[.,]\d+)?)[eE]").str.replace("[.,]", "").cast(pl.Int64, strict=False) == number
    respelled = (
        pl.when(text.str.contains(r"^[1-9]\d{0,2}[.,]000$"))  # one, or a thousand?
        .then(None)
        .when(text.str.contains(_THOUSANDS))
        .then(digits)
        .when(text.str.contains(r"^\d+[.,]0+$") | in_full)
        .then(number.cast(pl.Int64, strict=False))
    )
    return plain.fill_null(pl.select(respelled).to_series())


def seconds(text: pl.Series, *, bare_numbers: bool) -> pl.Series:
    """12:34 (minutes, or hours?) and 1,234 stay unread."""
    text = _without_thousands(text) if bare_numbers else text
    parts = _with_point(text).str.extract_groups(_INTERVAL).struct.unnest()
    hour, minute, second = (pl.coalesce(name, f"{name}2", pl.lit("0")).cast(pl.Float64) for name in "hms")
    hour = pl.when(pl.col("am").is_null()).then(hour).otherwise(hour % 12)
    clock = (hour * 3600 + minute * 60 + second) * pl.when(sign="-").then(-1).otherwise(1)
    total = pl.col("days").cast(pl.Float64).fill_null(0) * 86400 + clock
    read = parts.select(pl.when(pl.any_horizontal(pl.exclude("sign").is_not_null())).then(total.round(6))).to_series()
    is_number = text.str.contains(r"^\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?$") & ~text.str.contains(r"^[1-9]\d{0,2},\d{3}$")
    number = pl.when(is_number if bare_numbers else text == "0").then(_with_point(text).cast(pl.Float64, strict=False))
    return read.fill_null(pl.select(number).to_series())


def timestamps(text: pl.Series, *, day_first: bool, bare_days: bool) -> pl.Series:
    """In UTC. `day_first` says how to read 01/02/2024."""
    days = (*_DAYS, *(day if day_first else f"%m{day[2]}%d{day[5:]}" for day in _DAY_FIRST))
    clocks = (*_CLOCKS, "") if bare_days else _CLOCKS
    tidy = _with_point(text).str.replace_many([",", " UTC", " GMT"], [""] * 3).str.replace(r"(\d)T(\d)", "$1 $2")
    # A spreadsheet counts days from its own epoch, and a script seconds from 1970.
    serial = tidy.str.extract(rf"^(\d{{5}}(?:\.\d+){'?' if bare_days else ''})$").cast(pl.Float64) * 864e5
    unix = tidy.str.extract(r"^(1\d{9}(?:\.\d+)?)$").cast(pl.Float64) * 1e3
    times = pl.select(
        pl.coalesce(_after(datetime(1899, 12, 30), serial), _after(datetime(1970, 1, 1), unix))
    ).to_series()
    for form in (day + clock for day in days for clock in clocks):
        if not _has_gaps(times, text):
            break
        read = tidy.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
        # Only a misreading gives a year such as 25.
        times = times.fill_null(pl.select(pl.when(read.dt.year().is_between(1970, 2199)).then(read)).to_series())
    return times


def _after(epoch: datetime, milliseconds: pl.Series) -> pl.Expr:
    return pl.lit(epoch) + pl.lit((milliseconds.round().cast(pl.Int64) * 1000).cast(pl.Duration("us")))


def _without_thousands(text: pl.Series) -> pl.Series:
    """Where the column's other numbers show which mark is the decimal one, the other parts thousands."""
    marks = "\\s'’"
    for decimal, other in (".,", ",."):
        if text.str.contains(rf"^[\d{other}]+[{decimal}](?:\d\d?|\d{{4,}})$").any():
            marks += other
            break
    is_grouped = text.str.contains(rf"^[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+(?:[.,]\d+)?$")
    return pl.select(pl.when(is_grouped).then(text.str.replace_all(f"[{marks}]", "")).otherwise(text)).to_series()


def _with_point(text: pl.Series) -> pl.Series:
    return text.str.replace(r"(\d),(\d)", "$1.$2")


def _has_gaps(values: pl.Series, text: pl.Series) -> bool:
    return values.null_count() > text.null_count()
