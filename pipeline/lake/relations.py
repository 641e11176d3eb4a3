"""The SQL that makes a lake's tables and views appear in DuckDB."""

from pipeline.schema import TABLES
from pipeline.views import literal, statements


def definitions(patterns: dict[str, list[str]], guard: str = "") -> list[str]:
    """`patterns` are each table's files, as globs; `guard` is a clause that ends each table's query."""
    return [*(_table(name, patterns[name], guard) for name in TABLES), *statements()]


def _table(name: str, patterns: list[str], guard: str) -> str:
    # The files hold their month. Hive partitioning would let a parent folder, package=x, override a column.
    files = f"read_parquet([{', '.join(map(literal, patterns))}], hive_partitioning = false)"
    return "\n".join(
        [
            f"CREATE OR REPLACE VIEW {name} AS SELECT * FROM {files} {guard};",
            f"COMMENT ON VIEW {name} IS {literal(TABLES[name].comment)};",
            *(f'COMMENT ON COLUMN {name}."{c.name}" IS {literal(c.comment)};' for c in TABLES[name].columns),
        ]
    )
