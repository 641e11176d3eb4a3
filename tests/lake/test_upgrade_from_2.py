"""A lake that the release 9c00176 wrote, with its faults. fixtures/make_old_lake.py says what they are."""

import shutil
import tarfile
from pathlib import Path

import duckdb
import polars as pl
import pytest
from archives import contents, rows, table, tree
from view_rows import piplake

import pipeline
from pipeline.ingest.reclassify import reclassify
from pipeline.lake.forget import forget
from pipeline.lake.verify import verify
from pipeline.lake.writer import open_writer

SECRETS = ("hunterTwo", "swordFish", "openSesame")


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/lake-format-2.tar.gz") as fixture:
        fixture.extractall(tmp_path, filter="data")
    return tmp_path / "lake"


def commit(lake):
    with open_writer(lake, "test") as writer:
        writer.commit()


def secrets_in(lake):
    """In any snapshot."""
    stored = repr([pl.read_parquet(file, hive_partitioning=False).rows() for file in lake.rglob("*.parquet")])
    return tuple(secret for secret in SECRETS if secret in stored)


def test_readers_take_it_as_it_is(old, tmp_path):
    before = tree(old)

    for command in (["status"], ["verify"], ["report", "--out", tmp_path / "r.md"], ["show", "2"]):
        done = piplake(*command, "--lake", old)
        assert done.returncode == 0, done.stderr

    assert forget(old, path="/tmp/farm/ci", dry_run=True).builds == 8
    assert tree(old) == before


def test_the_upgrade_masks_without_the_logs_and_keeps_all_else(old, tmp_path):
    shutil.rmtree(tmp_path / "ci")
    kept = ("log_id", "run", "path", "package", "outcome", "error_class", "date")
    before = rows(old, "builds", *kept)
    assert secrets_in(old) == SECRETS

    commit(old)

    assert (secrets_in(old), rows(old, "builds", *kept), verify(old)) == ((), before, [])
    leaks = table(old, "builds").filter(pl.col("package").str.starts_with("leak"))
    [(evidence, signature)] = set(leaks["evidence", "signature"].rows())
    assert evidence.endswith("the vault refused VAULT_PASSWORD=****")
    assert leaks["labels"].to_list() == [{"api_token": "****", "kind": "leak"}] * 2
    assert rows(old, "acknowledgements", "signature", "note") == [(signature, "the vault is being moved")]


def test_an_unmasked_snapshot_lasts_only_as_long_as_its_reader(old):
    with pipeline.connect(old) as reader:
        commit(old)
        assert reader.sql("SELECT count(*) FROM builds WHERE evidence LIKE '%hunterTwo'").fetchall() == [(1,)]
    del reader

    commit(old)

    assert secrets_in(old) == ()


def test_ingest_and_reclassify_correct_what_it_counted_wrongly(old, tmp_path):
    pipeline.ingest(tmp_path / "ci", old, archive="ci", workers=1)
    reclassify(old, None, False, 1, lambda *_: None)

    builds = table(old, "builds").filter(archive="ci")
    # pkg15 was set aside in a zip, and pkg16 is forgotten.
    assert sorted(builds["package"]) == ["leak0", "leak1", "pkg11", "pkg12", *["pkg13"] * 3, "pkg14", "pkg15"]
    assert rows(old, "acknowledgements", "signature") == builds.filter(package="leak0").select("signature").rows()
    assert (builds["outcome_source"].null_count(), secrets_in(old), verify(old)) == (0, (), [])
    before = contents(old)
    pipeline.ingest(tmp_path / "ci", old, archive="ci", workers=1)
    assert contents(old) == before


def test_no_list_of_tables_shows_a_helper_after_the_upgrade(old):
    def helpers(connection):
        with connection:
            return [name for (name,) in connection.sql("SHOW TABLES").fetchall() if name.startswith("_")]

    assert "_attempts" in helpers(duckdb.connect(old / "piplake.duckdb"))
    commit(old)

    assert helpers(duckdb.connect(old / "piplake.duckdb")) == helpers(pipeline.connect(old)) == []
