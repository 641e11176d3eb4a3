"""The templates, and the words and links that they share."""

import re
from collections.abc import Container
from datetime import date
from typing import Any

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup, escape

from pipeline.data_files import folder_of, read_toml
from pipeline.report.formats import address, environment
from pipeline.site.charts import ceiling
from pipeline.site.packages import pythons_in_order
from pipeline.site.public import file_name, public
from pipeline.terminal import printable


class Pages:
    """`packages` are the names that have a page; no other gets a link."""

    def __init__(self, archives: list[str], packages: Container[str]) -> None:
        self._templates = environment("html")
        self._templates.auto_reload = False
        self._templates.loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("pipeline.report")])
        titles = read_toml(folder_of(__package__) / "titles.toml")
        self._templates.filters.update(
            title_of=lambda error_class: titles.get(error_class or "unclassified", error_class),
            file_name=file_name,
            public=public,
            address=address,
            prose=_prose,
            long_day=_long_day,
            marked=_marked,
            ceiling=ceiling,
            pythons_of=lambda releases: pythons_in_order(
                build["python"] for release in releases for build in release["builds"]
            ),
        )
        self._templates.tests["published"] = packages.__contains__
        self._templates.globals.update(archives=archives)

    def render(self, template: str, **facts: Any) -> str:
        # Escaping stops markup, but not the marks that reorder text.
        return printable(self._templates.get_template(template).render(facts)) + "\n"


def _prose(hint: str) -> Markup:
    """A hint sets names in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(hint))))


def _long_day(day: date | None) -> str:
    return f"{day.day} {day:%b %Y}" if day else "undated"


def _marked(excerpt: str | None, evidence: str | None) -> list[tuple[str, bool]]:
    """Each line, and whether it shows the cause. An excerpt's lines are clipped sooner than the evidence is."""
    lines = excerpt.split("\n") if excerpt else []
    place = next((place for place, line in enumerate(lines) if evidence and evidence[:100] in line), None)
    unseen = [(evidence, True)] if evidence and place is None else []
    return [*unseen, *[("", False)] * bool(unseen and lines), *((line, at == place) for at, line in enumerate(lines))]
