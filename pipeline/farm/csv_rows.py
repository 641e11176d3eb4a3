"""Reads a farm's table as typed rows, or names the first line that cannot be trusted."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl
import webencodings

from pipeline.errors import PiplakeError
from pipeline.farm.checks import KEYS, KNOWN, LABEL, PIWHEELS, STATUS_HEADERS, BadTableError, typed
from pipeline.farm.paths import as_named
from pipeline.sources.compression import DAMAGED, open_unpacked

_MOST_TITLE_LINES, _LONGEST_LINE = 100, 1 << 20
_SEPARATORS = ",;\t|"
_ROWS_A_BLOCK = 50_000
# More than a spreadsheet holds, so that any of its rows can settle the order of day and month for the others.
_BLOCKS_A_CHUNK = 21
_HEADERS = {name.replace("_", ""): name for name in (*KNOWN, *STATUS_HEADERS)}
_HEADER_CURE = "It needs the columns path and status, or build_id and status. exit_code may stand for status."


def read_farm_csv(path: Path) -> Iterator[pl.DataFrame]:
    """The file's rows in order, in chunks, with the columns of `farm_builds` except `archive` and `month`.

    An error can follow good chunks, so commit nothing before the end.
    """
    try:
        with path.open("rb") as file:
            if not file.seekable():
                raise PiplakeError(f"{path} is a pipe\nNothing was imported. Save the export as a file, and give that.")
            _, encoding = webencodings.decode(open_unpacked(file).read(3), "utf-8")
            file.seek(0)
            blocks = _blocks(io.TextIOWrapper(open_unpacked(file), encoding.name, errors="replace"))
            while chunk := list(islice(blocks, _BLOCKS_A_CHUNK)):
                rows = typed(pl.concat(chunk))
                yield rows.with_columns(path=as_named(rows["path"], path.absolute().parent))
    except BadTableError as error:
        raise PiplakeError(f"{path}, {error}\nNothing was imported. {error.cure}") from None
    except DAMAGED as error:
        raise PiplakeError(
            f"{path} is cut short or corrupt: {error}\nNothing was imported. Export or copy it again."
        ) from None
    except OSError as error:
        raise PiplakeError(f"cannot read {path}: {error.strerror}\nNothing was imported.") from None


def _blocks(text: TextIO) -> Iterator[pl.DataFrame]:
    """Cells as trimmed text under their headers, null where a row is short; and each row's LINE and SEPARATOR."""
    head = [text.readline(_LONGEST_LINE).lstrip("\ufeff") for _ in range(_MOST_TITLE_LINES)]
    above, separator, header = _layout(head)
    # Headers are lower-cased, so a name in capitals is never one of them.
    names = [name or f"UNNAMED {at}" for at, name in enumerate(header)]
    rows = _numbered(chain(filter(None, head[above:]), text), separator, above, len(names))
    while block := list(islice(rows, _ROWS_A_BLOCK)):
        cells = pl.DataFrame(block, dict.fromkeys(names, pl.String) | {"LINE": pl.Int64}, orient="row")
        cells = cells.with_columns(pl.col(pl.String).str.strip_chars()).drop("^UNNAMED .*$")
        # Exports joined with cat repeat the header.
        key = next(name for name in KEYS if name in header)
        cells = cells.remove(pl.col(key).str.to_lowercase().str.replace_all(r"[\W_]", "") == key.replace("_", ""))
        yield cells.with_columns(SEPARATOR=pl.lit(separator))


def _numbered(lines: Iterator[str], separator: str, above: int, width: int) -> Iterator[list[str | int | None]]:
    csv.field_size_limit(_LONGEST_LINE * 64)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), above + 1
    try:
        for cells in reader:
            if len(cells) > width and (surplus := " ".join(cells[width:]).strip()):
                problem = f"the row has more cells than the table has columns, ending in {surplus[:80]!r}"
                raise BadTableError(line, problem, "Put quotes around a value that holds the separator.")
            if "".join(cells).strip():
                yield [*cells[:width], *[None] * (width - len(cells)), line]
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise BadTableError(line, f"the quotes do not pair up ({error})", "Correct the row.") from None


def _layout(head: list[str]) -> tuple[int, str, list[str]]:
    """The number of lines above the first row, the separator, and the names of the columns."""
    for number, line in enumerate(head, 1):
        if len(line) == _LONGEST_LINE:
            raise BadTableError(number, "the line is over a million characters long", "Give a CSV export of builds.")
    filled = [(number, line) for number, line in enumerate(head, 1) if not re.fullmatch(r'[\s,;|"]*|"?sep=.*\s*', line)]
    if not filled:
        raise BadTableError(1, "the file is empty", "Check that the export succeeded.")
    splits = [(number, mark, _names(line, mark)) for number, line in filled for mark in _SEPARATORS]
    number, separator, names = max(splits, key=lambda split: len(set(split[2]) & set(_HEADERS.values())))
    if len(names) > 1 and set(names) & {*KEYS, *STATUS_HEADERS}:
        for needed in (KEYS, STATUS_HEADERS):
            if not set(names) & set(needed):
                raise BadTableError(number, f"the header has no column {' or '.join(needed[:2])}", _HEADER_CURE)
        if twice := next((name for name in names if name and names.count(name) > 1), None):
            raise BadTableError(
                number, f"the header has {names.count(twice)} columns named {twice.removeprefix(LABEL)}", "Rename one."
            )
        return number, separator, names
    # piwheels' export may have no header. Then nothing tells a title from a damaged row, so no line is passed over.
    number, line = filled[0]
    for _, separator, names in splits:
        if len(names) >= len(PIWHEELS):
            return number - 1, separator, list(PIWHEELS)
    raise BadTableError(number, f"{line.strip()[:80]!r} is neither a header nor a row of a table", _HEADER_CURE)


def _names(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [
        _HEADERS.get(re.sub(r"[\W_]", "", cell.lower()), cell.strip() and LABEL + cell.strip().lower())
        for cell in cells
    ]
