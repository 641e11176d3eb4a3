"""piplake report"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.morning_options import Day, OneArchive, deliver
from pipeline.cli.options import DEFAULT_LAKE, Lake
from pipeline.terminal import printable


class Format(StrEnum):
    html = "html"
    markdown = "markdown"
    text = "text"
    json = "json"


_BY_EXTENSION = {
    ".md": Format.markdown,
    ".markdown": Format.markdown,
    ".txt": Format.text,
    ".text": Format.text,
    ".json": Format.json,
}


def report(
    lake: Lake = DEFAULT_LAKE,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where to write it; - is stdout. Default: report.html for html, else stdout."
        ),
    ] = None,
    format: Annotated[
        Format | None,
        typer.Option(
            help="A page, or the same facts for a ticket, a mail or a script. "
            "Default: by the extension of --out (.md, .txt, .json), else html."
        ),
    ] = None,
    archive: OneArchive = None,
    day: Day = None,
    log_url: Annotated[
        str | None,
        typer.Option(
            metavar="TEMPLATE",
            help="Link each sample to its log. Fields: {build_id}, {build_path} (0000/1601/1502), {path}, {name}, "
            "{log_id}, {archive}, {package}, {version}.",
        ),
    ] = None,
) -> None:
    """Write the morning report: one HTML file that works offline, or Markdown, text or JSON.

    \b
    piplake report --out /var/www/html/builds.html
    piplake report --format markdown --date yesterday --archive piwheels
    piplake report --log-url 'https://www.piwheels.org/logs/{build_path}.txt.gz'
    """
    from pipeline.report import figures, formats, samples
    from pipeline.report.morning import open_morning

    if log_url is not None:
        samples.check_log_url(log_url)
    format = format or _BY_EXTENSION.get(out.suffix.lower() if out else "", Format.html)
    out = out or Path("report.html" if format is Format.html else "-")
    with open_morning(lake, archive, day) as morning:
        deliver(formats.report(figures.gather(morning, log_url), format), out)
    if out != Path("-"):
        typer.echo(printable(f"Wrote {out}"), err=True)
