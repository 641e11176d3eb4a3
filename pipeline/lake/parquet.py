"""How every file of a lake is encoded, and how large it grows."""

import base64
import io
import json
from collections import defaultdict
from functools import cache
from typing import IO, Any, NamedTuple

import polars as pl

from pipeline.schema import polars_schema


class Limits(NamedTuple):
    row_group_rows: int = 50_000
    # A file with this many rows is merged no further, which bounds the cost of changing one row.
    full_file_rows: int = 250_000
    small_files_a_month: int = 2


LIMITS = defaultdict(
    Limits,
    events=Limits(200_000, 2_000_000, small_files_a_month=4),  # the dearest to merge
    requirements=Limits(200_000, 2_000_000),
)
_IDS = ("log_id", "build_id", "content_hash", "mtime_ns")


def write_parquet(table: str, rows: pl.LazyFrame, target: IO[bytes]) -> None:
    footer: Any = _arrow_schemas(table)  # Polars asks for a dict, which cannot hold a key twice
    rows.sink_parquet(target, compression="zstd", row_group_size=LIMITS[table].row_group_rows, metadata=footer)


def encode(table: str, rows: pl.LazyFrame) -> bytes:
    """In memory, because Polars reports a full disk as a fault in the Parquet data."""
    file = io.BytesIO()
    write_parquet(table, rows, file)
    return file.getvalue()


@cache
def _arrow_schemas(table: str) -> list[tuple[str, str]]:
    """Footer entries with which both PyArrow and Polars read a table's folder.

    PyArrow, and so pandas, takes a folder month=... for a dictionary column, and fails if the files say that it is
    plain text. Polars makes a dictionary Categorical, which has no text functions. Of two entries with one key, PyArrow
    takes the first and Polars the last. The data is plain text either way.
    """
    import pyarrow as pa

    plain = pl.DataFrame(schema=polars_schema(table)).to_arrow().schema
    month = pa.field("month", pa.dictionary(pa.int32(), pa.string()))
    for_pyarrow = plain.set(plain.get_field_index("month"), month)
    schemas = (for_pyarrow.with_metadata({"pandas": _for_pandas(table)}), plain)
    return [("ARROW:schema", base64.b64encode(schema.serialize()).decode()) for schema in schemas]


def _for_pandas(table: str) -> str:
    """Without this, pandas makes floats of an id column that has a NULL, and rounds the ids."""
    columns = [
        {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "Int64", "metadata": None}
        for name in polars_schema(table)
        if name in _IDS
    ]
    return json.dumps({"index_columns": [], "column_indexes": [], "columns": columns})
