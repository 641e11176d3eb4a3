"""The morning report: one HTML file with no script and nothing to fetch."""

from duckdb import DuckDBPyConnection
from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.report import figures, trend
from pipeline.terminal import printable


def render(connection: DuckDBPyConnection) -> str:
    templates = Environment(
        loader=PackageLoader("pipeline.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number="{:,}".format, percent=_percent, day=lambda day: f"{day.day} {day:%b}")
    found = figures.gather(connection)
    page = templates.get_template("page.html").render(found, chart=trend.layout(found["days"], found["spike_days"]))
    # Escaping stops markup, but not the marks that reorder text.
    return printable(page)


def _percent(share: float | None) -> str:
    if share is None:
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
