import json
import shutil

import duckdb
import pytest
from view_rows import CALLS, built, failed, mark_as_format, piplake, write_lake

import pipeline
from pipeline.errors import PiplakeError
from pipeline.query.export import export
from pipeline.schema import TABLES

BUILDS = [built(uses={"setuptools": "81"}), failed("demo==1.1", "missing_header", day=1, subject="ffi.h")]


def test_the_file_answers_as_the_lake_did_once_the_lake_is_gone(lake, tmp_path):
    def answers(connection):
        return {name: sorted(map(str, connection.sql(f"FROM {name}").fetchall())) for name in [*TABLES, *CALLS]}

    with pipeline.connect(write_lake(lake, BUILDS)) as connection:
        expected = answers(connection)

    result = piplake("export", tmp_path / "it's.duckdb", "--lake", lake, "--json", check=True)
    shutil.rmtree(lake)

    assert json.loads(result.stdout)["rows"]["builds"] == 2 and expected["regressions"]
    # Under a table's name, which DuckDB gives to the database too.
    with duckdb.connect((tmp_path / "it's.duckdb").rename(tmp_path / "builds.duckdb"), read_only=True) as connection:
        assert answers(connection) == expected
        assert (
            connection.sql(
                "FROM duckdb_columns() WHERE NOT internal AND comment IS NULL AND table_name[1] <> '_'"
            ).fetchall()
            == []
        )
    assert [path.name for path in tmp_path.iterdir()] == ["builds.duckdb"]


def test_an_export_is_replaced_until_somebody_adds_to_it(lake, tmp_path):
    target = tmp_path / "farm.duckdb"
    export(write_lake(lake, BUILDS), target)

    assert export(write_lake(lake, [built(log_id=9)]), target)["builds"] == 3
    with duckdb.connect(target) as connection:
        connection.execute("CREATE TABLE mine AS FROM builds")
    with pytest.raises(PiplakeError, match="has added"):
        export(lake, target)
    with duckdb.connect(target) as connection:
        assert connection.sql("SELECT count(*) FROM mine").fetchall() == [(3,)]


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("notes.txt", "is no export"),
        ("lake/piplake.duckdb", "inside the lake"),
        ("builds.csv", "piplake sql"),
        ("lake", "needs a file"),
        ("absent/farm.duckdb", "does not exist"),
    ],
)
def test_a_wrong_target_is_refused_and_left_alone(lake, tmp_path, name, problem):
    write_lake(lake, BUILDS)
    (tmp_path / "notes.txt").write_text("mine")

    with pytest.raises(PiplakeError, match=problem):
        export(lake, tmp_path / name)
    assert (tmp_path / "notes.txt").read_text() == "mine" and len(list(tmp_path.iterdir())) == 2


def test_credentials_in_a_lake_of_an_older_format_are_masked(lake, tmp_path):
    line = "GET https://ci:hunter2secret@index.example/simple/"
    write_lake(lake, [built(), failed(evidence=line, excerpt=line, labels={"api_token": "hunter2secret", "cc": "gcc"})])
    mark_as_format(lake, 2)

    export(lake, tmp_path / "farm.duckdb")

    with duckdb.connect(tmp_path / "farm.duckdb") as connection:
        found = connection.sql("SELECT evidence, excerpt, labels FROM builds ORDER BY log_id").fetchall()
    masked = line.replace("hunter2secret", "****")
    assert found == [(None, None, None), (masked, masked, {"api_token": "****", "cc": "gcc"})]
