"""Lakes and scripts from the release 4a805fe keep working. fixtures/make_old_lake.py recorded both."""

import json
import os
import runpy
import signal
import tarfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from archives import rows, stock_cli, table, tree
from view_rows import piplake

import pipeline
from pipeline import schema
from pipeline.lake import manifest, migration, parquet, writer
from pipeline.lake.repair import repair
from pipeline.lake.tables import empty
from pipeline.lake.verify import verify
from pipeline.lake.writer import open_writer
from pipeline.query.reference import views
from pipeline.schema import FORMAT_VERSION, TABLES, Column, polars_schema

TESTS = Path(__file__).parents[1]
OLD_TABLES = ("logs", "builds", "events", "requirements", "ingests", "farm_builds")
THROUGH_THE_FILE = "FROM mine; SELECT count(*) FROM (FROM builds); SELECT sum(builds) FROM failure_rate_by_package"


@pytest.fixture
def old(tmp_path):
    """The lake, with the views of its piplake.duckdb as that release wrote them for this path."""
    with tarfile.open(TESTS / "fixtures/lake-format-1.tar.gz") as fixture:
        fixture.extractall(tmp_path, filter="data")
    lake = tmp_path / "lake"
    files = "read_parquet('{0}/{1}/*/*.parquet', hive_partitioning = false)"
    script = "".join(f"CREATE OR REPLACE VIEW {name} AS FROM {files.format(lake, name)};" for name in OLD_TABLES)
    stock_cli(lake / "piplake.duckdb", script, check=True)
    return lake


def stored(lake):
    return json.loads((lake / "current/manifest.json").read_text())


def everything(lake):
    with pipeline.connect(lake) as connection:
        return {name: sorted(map(repr, connection.table(name).fetchall())) for name in TABLES}


def upgrade(lake):
    with open_writer(lake, "test"):
        pass


def test_readers_open_an_old_lake_as_it_is(old, tmp_path):
    before = tree(old)

    with pipeline.connect(old) as connection:
        for name, declared in TABLES.items():
            assert connection.table(name).pl().schema == polars_schema(name)
            for column in declared.columns:
                if column.since > 1:
                    assert connection.sql(f'SELECT count("{column.name}") FROM {name}').fetchall() == [(0,)]
        assert connection.sql("SELECT build_id FROM builds WHERE error_class = 'no_licence'").fetchall() == [(2,)]
        for view in views():
            if view.columns:
                connection.table(view.name).fetchall()
    for command in (["status"], ["verify"], ["reclassify", "--dry-run"], ["report", "--out", tmp_path / "r.html"]):
        done = piplake(*command, "--lake", old)
        assert done.returncode == 0, done.stderr
    assert tree(old) == before


def test_the_first_writer_upgrades_in_one_commit_and_keeps_everything(old, capsys):
    before, was = everything(old), stored(old)

    upgrade(old)
    upgrade(old)

    now = stored(old)
    assert capsys.readouterr().err.count(f"from lake format 1 to {FORMAT_VERSION}") == 1
    assert (now["piplake_format"], now["snapshot"]) == (FORMAT_VERSION, was["snapshot"] + 1)
    assert "licence-server-down" in now["user_rules"]
    assert list(now["bundles"]["default"]) == ["/tmp/farm/logs/old.tar"]
    assert (everything(old), verify(old)) == (before, [])
    for name in TABLES:
        assert table(old, name).schema == polars_schema(name)
        assert len(pd.read_parquet(old / name)) == len(before[name])
    assert stock_cli(old / "piplake.duckdb", THROUGH_THE_FILE).stdout == "42\n5\n5\n"


def test_a_users_table_with_the_name_of_a_new_view_is_kept(old, capsys):
    stock_cli(old / "piplake.duckdb", "CREATE TABLE known_issues AS SELECT 7", check=True)

    upgrade(old)

    assert "has the name of a view, rename it" in capsys.readouterr().err
    assert stock_cli(old / "piplake.duckdb", "FROM known_issues").stdout == "7\n"


def test_an_upgraded_lake_knows_its_logs_again(old, tmp_path):
    before = rows(old, "builds", "log_id", "python", "error_class")

    summary = pipeline.ingest(tmp_path / "logs", old)

    assert (sum(summary.builds.values()), verify(old)) == (0, [])
    assert rows(old, "builds", "log_id", "python", "error_class") == before


@pytest.mark.parametrize(
    ("moment", "lake_format"),
    [
        (r"open staging/.*parquet',.'w 4", 1),
        ("os.link parquet 3", 1),
        ("os.symlink snapshots/ 1", 1),
        ("os.symlink current/ 1", FORMAT_VERSION),
    ],
)
def test_a_kill_during_the_upgrade_leaves_one_format_whole(old, tmp_path, moment, lake_format):
    before = everything(old)
    environment = os.environ | {"SABOTAGE": f"SIGKILL {moment}"}
    environment["PYTHONPATH"] = os.pathsep.join([str(TESTS / "sabotage"), str(TESTS.parent)])

    killed = piplake("import-builds", tmp_path / "builds.csv", "--lake", old, env=environment)

    assert (killed.returncode, stored(old)["piplake_format"]) == (-signal.SIGKILL, lake_format)
    assert (everything(old), verify(old)) == (before, [])
    assert stock_cli(old / "piplake.duckdb", THROUGH_THE_FILE).stdout == "42\n5\n5\n"
    upgrade(old)
    assert all(table(old, name).schema == polars_schema(name) for name in TABLES)
    assert everything(old) == before


def test_a_damaged_old_lake_is_not_upgraded_until_it_is_repaired(old):
    file = next(old.glob("events/month=2025-03/*"))
    file.write_bytes(file.read_bytes().replace(b"PAR1", b"PAR2", 1))

    with pytest.raises(pipeline.PiplakeError, match=f"{file.name} is not as it was written"):
        upgrade(old)
    assert stored(old)["piplake_format"] == 1
    notes = "\n".join(repair(old))

    assert "can no longer be found, such as the one that was at /tmp/farm/logs/old.tar/" in notes
    assert (rows(old, "builds", "build_id"), verify(old)) == ([(1,), (2,), (3,), (4,)], [])


def test_a_new_column_is_one_entry_in_the_schema(old, monkeypatch, request):
    upgrade(old)
    before, newer = stored(old)["tables"], FORMAT_VERSION + 1
    columns = (*TABLES["builds"].columns, Column("colour", "VARCHAR", "", newer))
    monkeypatch.setitem(TABLES, "builds", TABLES["builds"]._replace(columns=columns))
    for module in (schema, manifest, migration, writer):
        monkeypatch.setattr(module, "FORMAT_VERSION", newer)
    for cached in (polars_schema, empty, parquet._arrow_schemas):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)

    assert pipeline.connect(old).sql("SELECT count(*), count(colour) FROM builds").fetchall() == [(5, 0)]
    upgrade(old)

    assert table(old, "builds").schema["colour"] == pl.String
    assert [name for name, files in stored(old)["tables"].items() if files != before[name]] == ["builds"]
    assert stock_cli(old / "piplake.duckdb", "SELECT count(colour) FROM builds").stdout == "0\n"


def test_all_that_the_releases_offered_is_still_there(old, tmp_path):
    now = runpy.run_path(str(TESTS / "fixtures/make_old_lake.py"))["interface"](tmp_path, FORMAT_VERSION)

    for lake_format in (1, 2):
        assert_is_part_of(json.loads((TESTS / f"fixtures/interface-format-{lake_format}.json").read_text()), now)


def assert_is_part_of(then, now):
    for kind in ("flags", "json keys"):
        missing = {name: set(names) - set(now[kind][name]) for name, names in then[kind].items()}
        assert {name: names for name, names in missing.items() if names} == {}
    for kind in ("parameters", "columns"):
        assert {name: now[kind][name][: len(names)] for name, names in then[kind].items()} == then[kind]
