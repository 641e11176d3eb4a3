"""Which release each run is about."""

import polars as pl

from pipeline.dialects.loader import COMMON
from pipeline.extract.columns import FIRST_OF_RUN, has_event, has_role, has_verdict, is_one_of, key_in, upcoming
from pipeline.extract.files import normalised, pins, release_of
from pipeline.extract.frames import RELEASES, RUN_FACTS, Naming
from pipeline.scan.lines import TEXT, Lines
from pipeline.scan.patterns import ascii_classes

_KEY, _TOP, _OUTER, _FILE = pl.col("key"), pl.col("top"), ~pl.col("nested"), pl.col("file")
_PROJECT, _VERSION, _PACKAGE = pl.col("project"), pl.col("version"), pl.col("package")


def _named_as(*namings: str) -> pl.Expr:
    return is_one_of("names", *namings)


def with_local_projects(facts: pl.DataFrame) -> pl.DataFrame:
    """RUN_FACTS, in which a request for a folder or a repository has a `project`.

    That is the next package that the run names although nothing asked for it by name.
    """
    unnamed = _TOP & has_role("request") & _PROJECT.is_null()
    if (requests := facts.filter(unnamed)).is_empty():
        return facts
    own = facts.with_row_index("row").filter(key_in(requests))
    asked = own.filter(has_role("request") | _named_as("present")).select("key", "project")
    speaks = ~pl.col("deep") & ~has_role("request", "unresolved") & _named_as("asked", "tried", "blamed")
    sources = [
        own.filter(speaks | _named_as("passing")).select("row", "key", "project", "version"),
        own.filter(_TOP | has_event("source")).select(
            "row", "key", project=normalised(pl.col("parent")), version=pl.when(has_event("source")).then(_VERSION)
        ),
        pins(own.filter(_TOP & has_event("installed")), "row", "key").rename({"name": "project"}),
    ]
    names = pl.concat(sources).drop_nulls("project").join(asked, on=["key", "project"], how="anti")
    names = names.with_columns(_VERSION.first(ignore_nulls=True).over("key", "project"))
    rows = pl.concat([own.filter(unnamed).select(names.columns), names]).sort("row", maintain_order=True)
    is_name = _PROJECT.is_not_null()
    found = rows.select(
        "row",
        is_request=~is_name,
        project=upcoming(is_name, _PROJECT, ~is_name).fill_null(""),
        version=upcoming(is_name, _VERSION, ~is_name),
    ).filter("is_request")
    return RUN_FACTS.of(
        facts.with_columns(facts[name].clone().scatter(found["row"], found[name]) for name in ("project", "version"))
    )


def releases(facts: pl.DataFrame, culprits: pl.DataFrame) -> pl.DataFrame:
    """RELEASES. The package is the run's `culprit` if it has one, else the one that is named best and first."""
    outside = _OUTER & pl.col("within").is_null()
    counts = (
        (_named_as("asked", "searched") & (_TOP | outside))
        | (_named_as("blamed", "tried") & _OUTER)
        | _named_as("listed", "present", "passing")
    )
    mentions = facts.select(
        "key", "role", "event", "verdict", "names", "version", "size", "file", package="project", counts=counts
    ).filter(pl.col("counts") & (_PACKAGE.is_not_null() | _FILE.is_not_null()))
    named = mentions.drop_nulls("package")
    if (listed := named.filter(has_role("listed"))).height:
        # A list of what was installed does not tell which was asked for, and what it lacks was a build requirement.
        several = listed.group_by("key").agg(count=_PACKAGE.n_unique()).filter(pl.col("count") > 1)
        named = named.filter(~(has_role("listed") & key_in(several)))
        unlisted = named.join(listed, on=["key", "package"], how="anti", maintain_order="left")
        requirements = unlisted.filter(has_role("step", "end") & key_in(listed))
        named = named.join(requirements, on=["key", "package"], how="anti", maintain_order="left")
    rank = pl.when(_PACKAGE == "").then(pl.lit("asked", Naming)).otherwise("names")
    first = named.select("key", "package", rank=rank).sort("key", "rank", maintain_order=True).filter(FIRST_OF_RUN)
    chosen = (
        first.select("key", "package")
        .join(culprits.select("key", "culprit"), on="key", how="full", coalesce=True)
        .select("key", package=pl.coalesce("culprit", "package"))
    )
    return RELEASES.of(_with_files(chosen, mentions))


def with_names_from_output(lines: Lines, rows: pl.DataFrame, failures: pl.DataFrame) -> pl.DataFrame:
    """BUILDS, in which a tool's run that names no package takes the project that its output shows."""
    unnamed = rows.filter(_PACKAGE.is_null(), pl.col("outcome") != "success", kind="tool").select("key", "first", "end")
    if unnamed.is_empty():
        return rows
    # The output of a step that installs requirements is about those.
    own_output = ~pl.col("failed_phase").is_in(["build_dependencies", "backend_dependencies"])
    spans = unnamed.select("key").join(failures.filter(own_output), on="key")
    *in_output, in_request = COMMON["project_in_output"]
    found = []
    for where, patterns in ((spans, in_output), (unnamed, [in_request])):
        for pattern in map(ascii_classes, patterns):
            groups = lines.search(where, TEXT.str.extract_groups(pattern))
            found.append(groups.struct.unnest().with_columns(where["key"]))
    # Placeholders: setuptools' own, and that in setuptools-scm's advice.
    names = pl.concat(found, how="diagonal").filter(~pl.col("name").is_in(["UNKNOWN", "proj"]))
    names = names.unique("key", keep="first")
    return rows.update(names.select("key", "version", package=normalised(pl.col("name"))), on="key")


def _with_files(chosen: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    is_download = has_event("download")
    # A download is that of the request before it, whatever its file is called.
    follows_request = is_download & has_role("request").shift() & ~FIRST_OF_RUN & ~_FILE.str.ends_with(".whl")
    own = (
        mentions.filter(~_named_as("searched", "tried") | _VERSION.is_not_null())
        .with_columns(
            package=pl.when(follows_request).then(pl.coalesce(_PACKAGE.shift(), _PACKAGE)).otherwise(_PACKAGE)
        )
        .join(chosen, on=["key", "package"], maintain_order="left")
    )
    fetched = ~has_event("wheel_built") & ~(has_role("remark") & _named_as("blamed")) & _FILE.is_not_null()
    is_wheel, is_present = _FILE.str.ends_with(".whl"), _named_as("present")
    builds = has_role("step", "end") | has_event("wheel_built", "built") | (has_role("remark") & has_verdict("going"))
    found = own.group_by("key").agg(
        version=pl.when(~is_present).then(_VERSION).first(ignore_nulls=True),
        present=pl.when(is_present).then(_VERSION).first(ignore_nulls=True),
        # Several releases may be looked at before one is built.
        fetched=pl.coalesce(_FILE.filter(is_download).last(), _FILE.filter(fetched).first()),
        built=builds.any(),
        wheel=_FILE.filter(is_wheel).last(),
        wheel_size=pl.col("size").filter(is_wheel).last(ignore_nulls=True),
    )
    download = pl.col("fetched")
    in_files = (release_of(pl.when(_VERSION.is_null()).then(file), "version") for file in ("fetched", "wheel"))
    return chosen.join(found, on="key", how="left").with_columns(
        _PACKAGE.replace("", None),
        version=pl.coalesce(_VERSION, *in_files, "present"),
        from_source=pl.when("built").then(True).otherwise(~download.str.contains(r"\.whl(?:\.metadata)?$")),
    )
