"""piplake publish"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.morning_options import OneArchive
from pipeline.cli.options import DEFAULT_LAKE, Json, Lake
from pipeline.cli.progress import file_progress
from pipeline.errors import PiplakeError
from pipeline.terminal import counted, printable


def publish(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new or empty folder, or the site of an earlier run.")
    ],
    lake: Lake = DEFAULT_LAKE,
    archive: OneArchive = None,
    log_url: Annotated[
        str | None,
        typer.Option(
            metavar="TEMPLATE",
            help="Link each build to its log. Fields: {build_id}, {build_path} (0000/1601/1502), {path}, {name}, "
            "{log_id}, {archive}, {package}, {version}.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a static site, on which a maintainer finds why a package fails and what to do.

    \b
    piplake publish site
    piplake publish /var/www/builds --archive piwheels --log-url 'https://www.piwheels.org/logs/{build_path}.txt.gz'
    """
    from pipeline.site.publish import publish

    with file_progress("Writing", "wrote", "pages") as progress:
        summary = publish(lake, folder, archive, log_url, progress)
    if as_json:
        print(json.dumps(asdict(summary)))
    else:
        print(f"Pages: {counted(summary.packages, 'package')}, {counted(summary.signatures, 'signature')}")
        print(f"Files: {summary.written:,} written, {summary.unchanged:,} unchanged, {summary.removed:,} removed")
        print(printable(f"Open {summary.index}"))
    if summary.in_the_way:
        raise PiplakeError(
            f"{counted(len(summary.in_the_way), 'file')} that publish did not write, such as "
            f"{folder / summary.in_the_way[0]}, kept a page out\nThe rest is written. Move them, and publish again."
        )
