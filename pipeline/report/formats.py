"""The report and the alerts as HTML, Markdown, plain text and JSON. In each, text from a log stays text."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.cells import cell_len

from pipeline.query import markdown
from pipeline.report import figures, trend
from pipeline.report.morning import Row
from pipeline.terminal import counted, printable

# What a mail or chat program would make a link or a mention of: the : of ://, the . of www., @name and Slack's <!here>.
_LIVE = re.compile(r":(?=//)|(?<=\bwww)\.|@(?=\w)|(?<=<)[!#]", re.IGNORECASE)


def report(facts: dict[str, Any], format: str = "html") -> str:
    if format == "json":
        return as_json(facts)
    template = environment(format).get_template("page.html" if format == "html" else "report.txt")
    return _tidy(template.render(facts, several_archives=facts["lake"]["archives"] > 1))


def alerts_as_text(alerts: list[Row], day: date | None, several_archives: bool, undated: int) -> str:
    template = environment("text").get_template("alerts.txt")
    return _tidy(template.render(alerts=alerts, date=day, several_archives=several_archives, undated=undated))


def as_json(facts: object) -> str:
    return json.dumps(facts, default=date.isoformat) + "\n"


def _tidy(text: str) -> str:
    # Escaping stops markup, but not the marks that reorder text.
    return printable(re.sub(r"\n{3,}", "\n\n", text).strip() + "\n")


def environment(format: str) -> Environment:
    templates = Environment(
        loader=PackageLoader("pipeline.report", "templates"),
        autoescape=format == "html",
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    templates.filters.update(
        _MARKUP[format],
        name=lambda text, most=60: _MARKUP[format]["name"](text if len(text) <= most else text[:most] + "…"),
        number="{:,}".format,
        percent=_percent,
        day=_day,
        counted=counted,
        prose=lambda hint: _prose(hint, format),
        by_class=_by_class,
        calendar=_calendar,
    )
    templates.globals.update(chart=trend.layout, trailing_days=figures.TRAILING_DAYS, news_days=figures.NEWS_DAYS)
    return templates


def _percent(share: float | None) -> str:
    if share is None:
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"


def _calendar(days: list[Row]) -> list[list[str]]:
    """The trend as a table, with a row for each week."""
    weeks: dict[date, list[str]] = {}
    for day in days:
        weekday = day["period"].weekday()
        week = weeks.setdefault(day["period"] - timedelta(days=weekday), [""] * 7)
        week[weekday] = _percent(day["failure_rate"]) + "!" * day["spike"]
    header = ["Week of", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
    return [header, *([_day(monday), *week] for monday, week in weeks.items())]


def _by_class(cells: list[Row], pythons: list[Row]) -> list[tuple[str, list[float | None]]]:
    """The ten commonest classes, each with its rate on every Python."""
    failures: Counter[str] = Counter()
    for cell in cells:
        failures[cell["error_class"]] += cell["failures"]
    rates = {(cell["error_class"], cell["python"]): cell["failure_rate"] for cell in cells}
    return [(name, [rates.get((name, row["python"])) for row in pythons]) for name, _ in failures.most_common(10)]


def _prose(hint: str, format: str) -> str:
    """A hint, whose code stands in backticks."""
    if format != "html":
        return _inert(hint) if format == "text" else hint
    parts = hint.split("`")
    return Markup().join(_MARKUP[format]["code"](part) if place % 2 else part for place, part in enumerate(parts))


def _inert(text: str) -> str:
    return _LIVE.sub(r"[\g<0>]", " ".join(printable(text).split()))


def address(url: str) -> str:
    return quote(url, safe=":/?#@!$&+,;=%~")


def _aligned(rows: Iterable[Sequence[str]]) -> str:
    cells = list(rows)
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in cells
    )
    return "\n".join(line.rstrip() for line in lines)


# `name` and `code` take untrusted text. The others take text that is safe in the format already.
_MARKUP: dict[str, dict[str, Callable[..., str]]] = {
    "html": {
        "name": lambda text: text,
        "code": Markup("<code>{}</code>").format,
        "strong": Markup("<b>{}</b>").format,
        "link": lambda text, url: Markup('<a href="{}" rel="noreferrer">{}</a>').format(address(url), text),
    },
    "markdown": {
        "name": markdown.code,
        "code": markdown.code,
        "strong": "**{}**".format,
        "link": lambda text, url: f"[{text}]({address(url)})",
        "heading": lambda text, level: f"{'#' * level} {text}",
        "wrapped": lambda text, indent="": text,
        "table": lambda rows: markdown.table(rows[0], rows[1:]),
        "folded": lambda text, title: f"<details><summary>{title}</summary>\n\n{text}\n</details>\n",
    },
    "text": {
        "name": _inert,
        "code": _inert,
        "strong": str,
        "link": lambda text, url: f"{text}: {address(url)}",
        "heading": lambda text, level: f"{text}\n{'=-'[level - 1] * cell_len(text)}",
        "wrapped": lambda text, indent="": textwrap.fill(
            text, 80 - len(indent), subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        ),
        "table": _aligned,
        "folded": lambda text, title: f"{title}\n{'-' * len(title)}\n\n{text}",
    },
}
