import json
import os
import shutil
import subprocess
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from archives import put, put_many, rows, stock_cli, table, tree
from view_rows import piplake

import pipeline
from pipeline.lake.verify import verify
from pipeline.lake.writer import open_writer
from pipeline.schema import TABLES, polars_schema

COUNT = "SELECT sum(builds) FROM failure_rate_by_package"


def nights(logs, lake, build_ids):
    for build_id in build_ids:
        pipeline.ingest(put_many(logs, [build_id]), lake)


def test_polars_duckdb_and_the_stock_cli_see_the_same_rows(logs, lake, tmp_path):
    nights(logs, lake, [1, 2, 4001])

    for name in TABLES:
        schema = polars_schema(name)
        scanned = pl.scan_parquet(lake / name).collect()
        assert scanned.schema == schema
        assert sorted(map(repr, scanned.rows())) == sorted(map(repr, pipeline.connect(lake).table(name).fetchall()))
    assert stock_cli("../lake/piplake.duckdb", COUNT, cwd=logs).stdout == "3\n"
    file = next((lake / "builds/month=2025-02").iterdir())
    assert pq.ParquetFile(file).metadata.row_group(0).column(0).compression == "ZSTD"


def test_an_empty_lake_answers_every_view_with_no_error(logs, lake):
    pipeline.ingest(logs, lake)

    assert pl.scan_parquet(lake / "builds").collect().is_empty()
    assert stock_cli(lake / "piplake.duckdb", "FROM failure_rate_by_python").stdout == ""
    assert piplake("status", "--lake", lake).returncode == piplake("verify", "--lake", lake).returncode == 0


def test_an_open_connection_keeps_its_answers_and_its_snapshot_until_it_closes(logs, lake):
    nights(logs, lake, [1])
    cursor = pipeline.connect(lake).cursor()

    nights(logs, lake, range(2, 7))

    assert cursor.sql(COUNT).fetchall() == [(1,)]
    assert len(os.listdir(lake / "snapshots")) == 3
    cursor.close()
    nights(logs, lake, [7])
    assert len(os.listdir(lake / "snapshots")) == 2


def test_many_nights_leave_few_files_a_month(logs, lake):
    nights(logs, lake, range(13))

    files = {month.parent.name: len(os.listdir(month)) for month in lake.glob("current/*/month=*")}
    assert (files.pop("events"), max(files.values())) == (4, 2)
    assert rows(lake, "builds", "build_id") == [(build_id,) for build_id in range(13)]


def test_an_open_duckdb_file_blocks_no_run_and_keeps_a_users_table(logs, lake, tmp_path):
    nights(logs, lake, [1])
    stock_cli(lake / "piplake.duckdb", "CREATE TABLE mine AS SELECT 42")
    moved = lake.rename(tmp_path / "moved")

    with duckdb.connect(moved / "piplake.duckdb"):
        during = piplake("ingest", put_many(logs, [2]), "--lake", moved)
    pipeline.ingest(logs, moved)

    assert (during.returncode, "were not refreshed" in during.stderr) == (0, True)
    assert stock_cli(moved / "piplake.duckdb", f"FROM mine; {COUNT}").stdout == "42\n2\n"


@pytest.mark.parametrize(
    "copy",
    [
        "cp -R -P lake copy",
        "cp -R -L lake copy",
        "cp -R -P lake copy && find copy -type l -delete",
        "mkdir copy && tar -c -C lake . | tar -x -C copy",
        "mkdir copy && cp -R lake/current/ copy/current.part && mv copy/current.part copy/current",
    ],
)
def test_a_copied_lake_answers_for_itself_and_takes_further_runs(logs, lake, tmp_path, copy):
    nights(logs, lake, [1])
    subprocess.run(copy, shell=True, cwd=tmp_path, check=True)
    copied = tmp_path / "copy"
    nights(logs, lake, [2])
    original = tree(lake)

    assert pipeline.connect(copied).sql(COUNT).fetchall() == [(1,)]
    assert stock_cli(copied / "piplake.duckdb", COUNT).returncode == 1
    nights(logs, copied, [3])

    assert stock_cli(copied / "piplake.duckdb", COUNT).stdout == "3\n"
    assert (table(copied, "builds").height, verify(copied), tree(lake)) == (3, [], original)


def test_a_copy_of_one_snapshot_can_be_read_and_not_written(logs, lake, tmp_path):
    nights(logs, lake, [1])
    copied = shutil.copytree(lake / "current", tmp_path / "copy")

    assert pipeline.connect(copied).sql(COUNT).fetchall() == [(1,)]
    with pytest.raises(pipeline.PiplakeError, match="is one snapshot"):
        pipeline.ingest(logs, copied)


def test_a_lake_of_a_newer_format_is_refused_by_name(logs, lake):
    nights(logs, lake, [1])
    (lake / "current/manifest.json").write_text(json.dumps({"piplake_format": 99}))
    before = tree(lake)

    for use in (lambda: pipeline.connect(lake), lambda: pipeline.ingest(logs, lake)):
        with pytest.raises(pipeline.PiplakeError, match="has lake format 99, and this piplake knows format"):
            use()
    assert tree(lake) == before


def test_pandas_and_pyarrow_read_every_table(logs, lake):
    put(logs / "undated.log", b"Collecting demo==1.0\n  Downloading demo-1.0.tar.gz (12 kB)\nSuccessfully built demo\n")
    nights(logs, lake, [1, 4001])
    with open_writer(lake, "test") as writer:
        labels = pl.Series("labels", [{"os": "bookworm"}], polars_schema("builds")["labels"])
        writer.append("builds", pl.DataFrame([labels]).with_columns(month=pl.lit("2025-03")))
        writer.commit()

    for name in TABLES:
        months = table(lake, name)["month"].to_list()
        assert pq.read_table(lake / name).column_names == list(polars_schema(name))
        assert pd.read_parquet(lake / name)["month"].tolist() == months
        hive = f"FROM read_parquet('{lake / name}/*/*.parquet', hive_partitioning = true)"
        assert duckdb.sql(hive).pl().schema == polars_schema(name)
    march = pd.read_parquet(lake / "builds", filters=[("month", "=", "2025-03")])
    assert march["labels"].tolist() == [[("os", "bookworm")]]
    assert table(lake, "builds")["labels"].drop_nulls().to_list() == [{"os": "bookworm"}]
    assert table(lake, "builds")["month"].str.slice(5).to_list() == ["00", "01", "02", "03"]


def test_connect_imports_no_frame_library(logs, lake):
    nights(logs, lake, [1])
    snapshot = int((lake / "current").readlink().name)
    script = (
        "import sys, pipeline; print(pipeline.connect(sys.argv[1]).sql('FROM _held._snapshot').fetchall());"
        "print({'polars', 'pyarrow', 'pandas'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", script, lake], text=True) == f"[({snapshot},)]\nset()\n"
