"""piplake export"""

import json
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_LAKE, Json, Lake
from pipeline.terminal import counted, printable


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write. An earlier export is replaced.")],
    lake: Lake = DEFAULT_LAKE,
    as_json: Json = False,
) -> None:
    """Write the tables and views to one DuckDB file, which opens with no lake and no piplake.

    \b
    piplake export farm.duckdb
    duckdb farm.duckdb "FROM failure_rate_by_python"
    """
    from pipeline.query.export import export

    rows = export(lake, file)
    size = file.stat().st_size
    if as_json:
        print(json.dumps({"file": str(file), "bytes": size, "rows": rows}))
    else:
        print(printable(f"Wrote {file}: {counted(rows['builds'], 'build')}, {size / 1e6:,.1f} MB."))
