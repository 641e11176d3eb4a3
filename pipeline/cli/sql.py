"""piplake sql"""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_LAKE, Lake
from pipeline.errors import PiplakeError, UsageError
from pipeline.terminal import screen_width


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    tsv = "tsv"


def sql(
    query: Annotated[
        str | None, typer.Argument(metavar="QUERY", help="DuckDB SQL, or a .sql file. Default, or -: read stdin.")
    ] = None,
    lake: Lake = DEFAULT_LAKE,
    style: Annotated[Format | None, typer.Option("--format", help="How to print. Default: table.")] = None,
    file: Annotated[Path | None, typer.Option("--file", metavar="FILE", help="Read the SQL from this file.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Write a .parquet, .csv or .json file instead.")
    ] = None,
) -> None:
    """Query the tables and views. Of several statements, the last gives the result.

    \b
    piplake sql "FROM failure_rate_by_error_class LIMIT 10"
    piplake sql "FROM retry_candidates" --out retry.csv
    piplake sql --format json < weekly.sql
    piplake sql --format tsv "SELECT DISTINCT log_id FROM regressions" | xargs -n 1 piplake diff
    """
    if out is not None:
        if out.suffix.lower() not in (".parquet", ".csv", ".json"):
            raise UsageError(f"cannot tell a format from the name {out}\nEnd --out with .parquet, .csv or .json.")
        if style is not None and out.suffix.lower() != f".{style}":
            raise UsageError(f"--format {style} does not fit {out}\nLeave it out: the file's extension decides.")
    script = _script(query, file)

    from pipeline.lake.connection import querying
    from pipeline.query import results

    with querying(lake) as connection, results.query_errors():
        result = results.run_script(connection, script)
        if result is None:
            if out is not None:
                raise UsageError(f"the last statement gives no rows\n{out} was not written. End with a SELECT.")
            sys.stdout.write("[]\n" if style is Format.json else "")
        elif out is not None:
            results.save(result, out)
        elif style is Format.json:
            sys.stdout.writelines(results.as_json(result))
        elif style is Format.csv:
            sys.stdout.writelines(results.as_csv(result))
        elif style is Format.tsv:
            sys.stdout.writelines(results.as_tsv(result))
        else:
            sys.stdout.writelines(results.as_table(result, screen_width()))
    # Here Typer still sees a closed pipe, and ends quietly.
    sys.stdout.flush()


def _script(query: str | None, file: Path | None) -> str:
    if query is not None and file is not None:
        raise UsageError("give a query or --file, not both")
    if query is not None and query.lower().endswith(".sql") and (os.path.exists(query) or " " not in query):
        file = Path(query)
    if file is not None:
        try:
            raw = file.read_bytes()
        except OSError as error:
            raise PiplakeError(f"cannot read the query in {file}: {error.strerror}") from None
    elif query is None and sys.stdin.isatty():
        raise UsageError("no query was given\nTry: piplake sql 'FROM failure_rate_by_error_class'")
    else:
        raw = sys.stdin.buffer.read() if query is None or query == "-" else os.fsencode(query)
    try:
        return raw.decode("utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"the query is not UTF-8 text (at byte {error.start})\nSave it as UTF-8.") from None
