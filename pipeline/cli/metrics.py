"""piplake metrics"""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.morning_options import Day, OneArchive, deliver
from pipeline.cli.options import DEFAULT_LAKE, Lake


def metrics(
    lake: Lake = DEFAULT_LAKE,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Replace this file in one step, so that no collector reads half of it.")
    ] = Path("-"),
    archive: OneArchive = None,
    day: Day = None,
) -> None:
    """Print metrics in Prometheus's text format, for a textfile collector.

    \b
    piplake metrics --out /var/lib/prometheus/node-exporter/piplake.prom
    """
    from pipeline.report.metrics import prometheus_text
    from pipeline.report.morning import open_morning

    with open_morning(lake, archive, day) as morning:
        deliver(prometheus_text(morning), out)
