"""A query's result as text or as a file. Rows are streamed, and untrusted text stays text."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
from duckdb import DuckDBPyRelation as Relation
from rich.cells import cell_len

from pipeline.errors import PiplakeError, UsageError
from pipeline.lake.views import literal
from pipeline.terminal import printable, screen_width

_BATCH_ROWS = 2048
_FLOATS = {"float", "double"}
_NUMBER = r"-?\d+(\.\d+)?([eE][-+]?\d+)?"
_FORMULA = r"^[\t\r]|^\s*[-+=@]"
_STRING_OR_NON_FINITE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|NaN|-?Infinity')


@contextmanager
def query_errors() -> Iterator[None]:
    """DuckDB is lazy: a query can fail at any time up to its last row."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.CatalogException as error:
        raise PiplakeError(f"{error}\n`piplake views` lists the views, and DESCRIBE NAME their columns.") from None
    except duckdb.Error as error:
        raise PiplakeError(str(error)) from None


def run_script(connection: duckdb.DuckDBPyConnection, script: str) -> Relation | None:
    """The result of the last statement, if it has one."""
    # Otherwise a mistyped table name could find a variable of this function.
    connection.execute("SET python_enable_replacements = false; SET enable_progress_bar = false")
    # DuckDB's relations take a comment after the last semicolon for a syntax error. Tokens are placed by byte.
    raw = script.encode()
    for start, kind in reversed(duckdb.tokenize(script)):
        if kind != duckdb.token_type.comment and not raw.startswith(b";", start):
            return connection.sql(raw.decode())
        raw = raw[:start]
    raise UsageError("the query is empty\nTry: piplake sql 'FROM failure_rate_by_error_class'")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which takes the target's place once it is whole."""
    if target.is_dir():
        raise PiplakeError(f"{target} is a folder\nNothing was written. Give --out the name of a file.")
    if not target.parent.is_dir():
        raise PiplakeError(f"the folder {target.parent} does not exist\nNothing was written. Create it first.")
    if target.exists() and not target.is_file():
        yield target  # A pipe or a device, such as /dev/stdout, must not be replaced.
        return
    target = target.resolve()
    with TemporaryDirectory(dir=target.parent, prefix=".piplake-") as folder:
        draft = Path(folder, target.name)
        yield draft
        draft.replace(target)


def save(result: Relation, target: Path) -> None:
    """Parquet, which keeps every value as it is, or CSV or JSON, by the file's extension."""
    suffix = target.suffix.lower()
    with replacing(target) as draft:
        if suffix == ".parquet":
            result.write_parquet(str(draft), compression="zstd")
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.writelines(as_json(result) if suffix == ".json" else as_csv(result))


def as_json(result: Relation) -> Iterator[str]:
    """One array of objects, an object a line."""
    pairs = ", ".join(f"{literal(name)}, #{place}" for place, name in enumerate(_unique(result.columns), 1))
    before = "["
    for rows in _batches(result.project(f"json_object({pairs})")):
        yield before + _strict_json(",\n ".join(row[0] for row in rows))
        before = ",\n "
    yield "[]\n" if before == "[" else "]\n"


def as_csv(result: Relation) -> Iterator[str]:
    """A cell that a spreadsheet would run gets an apostrophe in front."""
    cells = (
        f"if(regexp_matches({text}, '{_FORMULA}') AND {text} NOT SIMILAR TO '{_NUMBER}', '''' || {text}, {text})"
        for text in _as_text(result)
    )
    header = tuple("'" + name if re.match(_FORMULA, name) else name for name in result.columns)
    batches = _batches(result.project(", ".join(cells)))
    for rows in chain([[header, *next(batches, [])]], batches):
        chunk = io.StringIO()
        csv.writer(chunk, lineterminator="\n").writerows(rows)
        yield printable(chunk.getvalue())


def as_tsv(result: Relation) -> Iterator[str]:
    """For xargs and cut: no header and no quotes. Tabs and line ends inside a value are spelled out."""
    for rows in _batches(result.project(", ".join(_as_text(result)))):
        lines = ("\t".join((cell or "").replace("\t", "\\t").replace("\n", "\\n") for cell in row) for row in rows)
        yield printable("\n".join(lines) + "\n")


def as_table(result: Relation, screen_width: int | None = None) -> Iterator[str]:
    """Aligned columns, sized by the first rows; a block a row if they would not fit the screen. Nothing is cut."""
    kinds = [column_type.id for column_type in result.types]
    to_right = [kind in _FLOATS or kind == "decimal" or kind.endswith(("int", "integer")) for kind in kinds]
    cells = (
        f"#{place}" if kind in _FLOATS else text
        for place, (kind, text) in enumerate(zip(kinds, _as_text(result), strict=True), 1)
    )
    header = [printable(name).replace("\n", " ") for name in result.columns]
    batches = (
        [[_shown(value) for value in row] for row in rows] for rows in _batches(result.project(", ".join(cells)))
    )
    first = next(batches, [])
    widths = [
        max(cell_len(line) for cell in column for line in cell.split("\n"))
        for column in zip(header, *first, strict=True)
    ]
    if first and len(header) > 1 and screen_width and sum(widths) + 2 * (len(widths) - 1) > screen_width:
        name_width = max(map(cell_len, header))
        for row in chain(first, chain.from_iterable(batches)):
            yield "".join(
                _aligned(list(pair), [name_width, 0], [False, False]) for pair in zip(header, row, strict=True)
            )
            yield "\n"
        return
    for rows in chain([[header, ["-" * width for width in widths], *first]], batches):
        yield "".join(_aligned(row, widths, to_right) for row in rows)


def text_table(rows: Sequence[Mapping[str, str | int | None]]) -> Iterator[str]:
    """Aligned lines under a header, without the columns that are empty throughout."""
    header = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    to_right = [isinstance(rows[0][name], int) for name in header]
    cells = [header, *(["" if row[name] is None else _shown(str(row[name])) for name in header] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if width := screen_width():
        widths = _narrowed(cells, widths, width - 2)  # room for an indent
        cells = [list(map(_wrapped, row, widths)) for row in cells]
    return (_aligned(row, widths, to_right).removesuffix("\n") for row in cells)


def _narrowed(cells: list[list[str]], widths: list[int], screen: int) -> list[int]:
    """The widest columns give way first, down to their longest word. Nothing does if that would not be enough."""
    least = [max(map(cell_len, " ".join(column).split()), default=0) for column in zip(*cells, strict=True)]
    excess = sum(widths) + 2 * (len(widths) - 1) - screen
    narrowed = widths.copy()
    for place in sorted(range(len(widths)), key=lambda place: least[place] - widths[place]):
        cut = max(0, min(excess, widths[place] - least[place]))
        narrowed[place] -= cut
        excess -= cut
    return narrowed if excess <= 0 else widths


def _wrapped(cell: str, width: int) -> str:
    return (
        cell if cell_len(cell) <= width else textwrap.fill(cell, width, break_long_words=False, break_on_hyphens=False)
    )


def _batches(result: Relation) -> Iterator[list[tuple[Any, ...]]]:
    # A relation's own iter_rows gathers the whole result first.
    with result.to_arrow_reader(_BATCH_ROWS) as reader:
        for batch in reader:
            if batch.num_rows:
                yield list(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _as_text(result: Relation) -> list[str]:
    """Columns go by position, as their names need not be unique."""
    return [f"#{place}::VARCHAR" for place in range(1, len(result.columns) + 1)]


def _unique(names: list[str]) -> list[str]:
    """A JSON reader would keep only one of two columns with the same name."""
    taken: list[str] = []
    for name in names:
        spellings = chain([name], (f"{name}_{number}" for number in range(1, len(names) + 1)))
        taken.append(next(spelling for spelling in spellings if spelling not in taken))
    return taken


def _strict_json(text: str) -> str:
    """DuckDB writes NaN and Infinity, which JSON lacks, and leaves the rarer control codes raw."""
    if "NaN" in text or "Infinity" in text:
        text = _STRING_OR_NON_FINITE.sub(lambda match: match[1] or "null", text)
    return re.sub(r"[^\n -~]+", lambda match: json.dumps(match[0])[1:-1], text)


def _shown(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.4f}" if abs(value) < 1 else f"{value:.2f}"
    return "NULL" if value is None else printable(value).expandtabs()


def _aligned(row: list[str], widths: list[int], to_right: list[bool]) -> str:
    """One row, on as many lines as its tallest cell."""
    cells = [cell.split("\n") for cell in row]
    lines = []
    for level in range(max(map(len, cells))):
        parts = []
        for cell, width, right in zip(cells, widths, to_right, strict=True):
            text = cell[level] if level < len(cell) else ""
            padding = " " * (width - cell_len(text))
            parts.append(padding + text if right else text + padding)
        lines.append("  ".join(parts).rstrip() + "\n")
    return "".join(lines)
