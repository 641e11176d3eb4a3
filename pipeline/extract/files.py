"""Reads the names and sizes of distribution files."""

import polars as pl

from pipeline.scan.patterns import ascii_classes

_PIN = r"^(?P<name>[^=]+)(?:==|-)(?P<version>[^-=,]+),?$"
_WHEEL = r"^(?P<name>[^-]+)-(?P<version>[^-]+)-.*\.(?:whl|egg)"
_SDIST = ascii_classes(r"^(?P<name>.+)-(?P<version>v?\d[^-]*(?:-[A-Za-z][\w.]*)?)\.(?:tar\.\w+|zip|tgz|tbz|tar)")


def file_name(location: pl.Expr) -> pl.Expr:
    """The last part of a path or URL, without a fragment such as #sha256=..."""
    name = (
        location.str.replace(r"#(?:[a-z0-9]+=.*)?$", "")
        .str.replace_all("\\", "/", literal=True)
        .str.split("/")
        .list.last()
    )
    return name.str.replace_many(["%2B", "%2b", "%21"], ["+", "+", "!"])


def release_of(name: pl.Expr, part: str) -> pl.Expr:
    """The `name` or `version` in a file name."""
    group = 1 if part == "name" else 2
    return pl.coalesce(name.str.extract(_WHEEL, group), name.str.extract(_SDIST, group))


def comparable(version: pl.Expr) -> pl.Expr:
    """Alike for the usual spellings of one version: 1.0 and 1.0.0, v1.0-RC1 and 1.0rc1."""
    plain = version.str.to_lowercase().str.strip_prefix("v").str.replace_all(r"[-_.]?([a-z]+)[-_.]?", "${1}")
    return plain.str.replace(r"^([0-9!.]+?)(?:\.0+)+($|[a-z+])", "${1}${2}").str.replace_all(r"\.0+([0-9])", ".${1}")


def size_in_bytes(size: pl.Expr) -> pl.Expr:
    """From 81367, 712 bytes, 9.7 kB or 47.0MB."""
    unit = (
        pl.when(size.str.ends_with("kB"))
        .then(1e3)
        .when(size.str.ends_with("MB"))
        .then(1e6)
        .when(size.str.ends_with("GB"))
        .then(1e9)
        .otherwise(1.0)
    )
    number = size.str.strip_chars_end(" bytesBkMG").cast(pl.Float64, strict=False)
    return (number * unit).round().cast(pl.Int64, strict=False)


def normalised(name: pl.Expr) -> pl.Expr:
    """A project name as PEP 503 spells it."""
    return name.str.to_lowercase().str.replace_all(r"[-_.]+", "-")


def alike(one: pl.Expr, other: pl.Expr) -> pl.Expr:
    """Of two normalised names. A distribution calls python-dateutil dateutil, and PyYAML yaml."""
    return one.str.replace("^py(?:thon)?-?", "") == other.str.replace("^py(?:thon)?-?", "")


def pins(facts: pl.DataFrame, *kept: str) -> pl.DataFrame:
    """`name` and `version` of each word such as six-1.16.0 or six==1.16.0 in the facts' messages."""
    return (
        facts.lazy()
        .select(*kept, pin=pl.col("message").str.split(" "))
        .explode("pin")
        .select(*kept, pl.col("pin").str.extract_groups(_PIN).struct.unnest())
        .drop_nulls()
        .with_columns(name=normalised(pl.col("name")))
        .collect()
    )
