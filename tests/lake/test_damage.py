"""Damage is named, is never copied under a fresh checksum, and can be repaired."""

import errno
import os
import resource
import shutil

import duckdb
import polars as pl
import pytest
from archives import contents, id_path, log, put, put_many, rows, stock_cli, table, tarred, tree
from view_rows import piplake

import pipeline
from pipeline.ingest.import_builds import import_builds
from pipeline.lake import damage
from pipeline.lake.repair import repair
from pipeline.lake.status import status
from pipeline.lake.verify import verify
from pipeline.lake.writer import open_writer
from pipeline.schema import LOG_TABLES, TABLES

COLLECTING = b"Collecting pkg3==1.0\n"
INSTALLING = b"""2025-01-01T10:00:00,123   Installing build dependencies: started
2025-01-01T10:00:00,123   Running command pip subprocess to install build dependencies
2025-01-01T10:00:00,123   Successfully installed setuptools-75.8.0
2025-01-01T10:00:00,123   Installing build dependencies: finished with status 'done'
"""


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """January has logs 1, its copy, and 3 in a bundle; February has 4001. The last run imported the farm's table."""
    farm = tmp_path_factory.mktemp("farm")
    logs = put_many(farm / "logs", [1, 4001])
    shutil.copy(logs / id_path(1), logs / "copy.gz")
    bundled = log(3, "2025-01-01").replace(COLLECTING, COLLECTING + INSTALLING)
    put(logs / "old.tar", tarred({id_path(3, ".txt"): bundled}))
    (farm / "builds.csv").write_text("1,pkg1,1.0,3,2025-01-01 10:00:05,00:00:05,f,cp311\n")
    pipeline.ingest(logs, farm / "lake")
    import_builds(farm / "builds.csv", farm / "lake", "default")
    return farm


@pytest.fixture
def lake(farm, tmp_path):
    """Its snapshots share their files, as in the original."""
    assert os.spawnlp(os.P_WAIT, "cp", "cp", "-a", farm / "lake", tmp_path / "lake") == 0
    return tmp_path / "lake"


def first_file(lake, name):
    return min(lake.glob(f"{name}/*/*.parquet"))


def flip(file):
    content = bytearray(file.read_bytes())
    content[50] ^= 1
    file.write_bytes(content)


def cut(file):
    os.truncate(file, file.stat().st_size // 2)


def assert_whole_after_a_night(lake, farm):
    assert verify(lake) == []
    pipeline.ingest(farm / "logs", lake)
    import_builds(farm / "builds.csv", lake, "default")
    tables = (*LOG_TABLES, "farm_builds")
    assert (contents(lake, tables=tables), verify(lake)) == (contents(farm / "lake", tables=tables), [])
    assert status(lake).recent_ingests[0]["command"] == "import-builds"


@pytest.mark.parametrize("rewrite", ["merge", "remove", "replace"])
def test_a_flipped_bit_is_never_copied_under_a_fresh_checksum(lake, rewrite):
    events = table(lake, "events").filter(month="2025-01")
    flip(file := first_file(lake, "events"))

    with pytest.raises(pipeline.PiplakeError, match=f"{file.name} is not as it was"), open_writer(lake, "x") as writer:
        if rewrite == "merge":
            for _ in range(4):
                writer.append("events", pl.concat([events, events]))
        elif rewrite == "remove":
            writer.remove("events", pl.col("line") == 2)
        else:
            writer.replace("events", writer.files("events", ["2025-01"]), events.lazy(), events.height)
        writer.commit()

    assert verify(lake) == [f"{file.resolve()} is not as it was written"]


@pytest.mark.parametrize("harm", [cut, os.unlink])
@pytest.mark.parametrize("name", ["builds", "events"])
def test_readers_and_writers_name_a_cut_or_missing_file_and_the_cure(lake, farm, harm, name):
    harm(file := max(lake.glob(f"{name}/*/*.parquet")))

    for use in (status, pipeline.connect, lambda lake: pipeline.ingest(farm / "logs", lake)):
        with pytest.raises(pipeline.PiplakeError, match=f"(?s){file.name}.*piplake verify --repair"):
            use(lake)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        *((name, "Dropped 2 logs") for name in LOG_TABLES),
        ("farm_builds", "Lost 1 row of farm_builds, in 2025-01. Import the farm's table again"),
        ("ingests", "history of runs is gone"),
    ],
)
def test_repair_drops_what_the_damage_touches_and_the_next_night_brings_it_back(lake, farm, name, said):
    for file in first_file(lake, name).parent.iterdir():
        flip(file)

    assert said in "\n".join(repair(lake))

    assert (4001,) in rows(lake, "builds", "build_id")
    assert_whole_after_a_night(lake, farm)


def notes_after_damage_to(lake, name):
    for file in lake.glob(f"{name}/month=2025-03/*.parquet"):
        flip(file)
    return piplake("verify", "--repair", "--lake", lake).stdout


@pytest.mark.parametrize("name", ["logs", "builds", "events"])
def test_repair_says_which_logs_have_lost_their_files(logs, tmp_path, name):
    deleted = put(logs / "a.log", log(1)), put(logs / "b.tar", tarred({"x/2.log": log(2), "x/3.log": log(3)}))
    put(logs / "c.log", log(4))
    put(logs / "d.tar", tarred({"x/5.log": log(5)}))
    pipeline.ingest(logs, lake := tmp_path / "own")
    for file in deleted:
        file.unlink()

    notes = notes_after_damage_to(lake, name)

    assert f"3 of those logs can no longer be found, such as the one that was at {logs}/a.log. Only a backup" in notes
    pipeline.ingest(logs, lake)
    assert rows(lake, "builds", "package") == [("pkg4",), ("pkg5",)]


@pytest.mark.parametrize("name", ["logs", "builds", "events"])
@pytest.mark.parametrize("day", ["2025-03-02", "2025-04-01"])
def test_repair_says_that_a_log_whose_path_was_used_again_is_gone(logs, tmp_path, name, day):
    for content in log(1), log(2, day):
        put(logs / "pip.log", content)
        pipeline.ingest(logs, lake := tmp_path / "own")

    notes = notes_after_damage_to(lake, name)

    assert f"1 of those logs can no longer be found, such as the one that was at {logs}/pip.log. Only a backup" in notes
    assert ("The next ingest" in notes) == (day == "2025-03-02")


def test_repair_tells_a_file_that_was_overwritten_since_from_one_that_grew_or_has_a_copy(logs, tmp_path):
    for name, number in {"a.log": 1, "b.log": 2, "copy.log": 2, "pip.log": 3}.items():
        put(logs / name, log(number))
    pipeline.ingest(logs, lake := tmp_path / "own")
    put(logs / "a.log", log(1) + log(4))
    (logs / "b.log").unlink()
    put(logs / "pip.log", log(5))

    notes = notes_after_damage_to(lake, "events")

    assert f"1 of those logs can no longer be found, such as the one that was at {logs}/pip.log." in notes


def test_repair_takes_a_missing_file_from_the_older_snapshot_and_leaves_out_a_stray(lake, farm):
    file = first_file(lake, "events")
    file.rename(file.with_name("stray.parquet"))

    done = piplake("verify", "--repair", "--lake", lake)

    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "The lake is sound.")
    assert "Took it from" in done.stdout
    assert contents(lake) == contents(farm / "lake")


@pytest.mark.parametrize(
    "harm",
    [os.unlink, cut, lambda path: path.write_text(path.read_text().replace('"ingest_id": 2', '"ingest_id": 0'))],
)
def test_repair_makes_up_for_the_manifest_and_loses_no_row(lake, farm, harm):
    harm(lake / "current/manifest.json")
    assert "manifest.json is" in verify(lake)[0]

    repair(lake)

    tables = (*LOG_TABLES, "farm_builds")
    assert (contents(lake, tables=tables), verify(lake)) == (contents(farm / "lake", tables=tables), [])
    assert rows(lake, "ingests", "ingest_id") == [(1,), (2,), (3,)]


@pytest.mark.parametrize("name", sorted(set(TABLES) - set(LOG_TABLES)))
@pytest.mark.parametrize("with_manifest", [False, True])
def test_repair_names_each_loss_that_no_ingest_makes_good(lake, name, with_manifest):
    for _ in range(2):
        with open_writer(lake, "test") as writer:
            if not writer.files(name, ["1999-01"]):
                writer.append(name, pl.DataFrame({"month": ["1999-01"] * 3}))
            writer.commit()
    flip(file := next(lake.glob(f"{name}/month=1999-01/*")))
    if with_manifest:
        file.unlink()
        (lake / "current/manifest.json").unlink()

    notes = repair(lake)

    assert [note for note in notes if name in note and note.endswith(damage.ADVICE_ON_LOSS[name])]
    assert verify(lake) == []


def test_repair_restores_files_that_were_lost_together_with_the_manifest(lake, farm):
    shutil.rmtree(lake / "events/month=2025-01")
    (lake / "current/manifest.json").unlink()

    assert "Took it from" in "\n".join(repair(lake))

    assert contents(lake) == contents(farm / "lake")


def test_repair_goes_back_to_the_older_snapshot_if_the_current_one_is_gone(lake, farm):
    shutil.rmtree((lake / "current").resolve())

    assert "Repeat any other command given since" in "\n".join(repair(lake))

    assert_whole_after_a_night(lake, farm)


def test_repair_drops_a_log_whose_tables_disagree(lake, farm):
    with open_writer(lake, "test") as writer:
        writer.append("builds", writer.scan("builds").filter(build_id=3).collect())
        writer.commit()

    assert "Dropped 1 log " in "\n".join(repair(lake))

    assert_whole_after_a_night(lake, farm)


def test_repair_rebuilds_the_duckdb_file_and_keeps_the_broken_one(lake, capsys):
    cut(first_file(lake, "ingests"))
    cut(database := lake / "piplake.duckdb")
    broken = database.read_bytes()
    assert "piplake.duckdb cannot be opened" in verify(lake)[-1]

    repair(lake)

    assert [path.read_bytes() for path in lake.glob("*.broken-*")] == [broken]
    assert stock_cli(database, "SELECT count(*) FROM builds").stdout == "3\n"
    assert capsys.readouterr().err == ""


def test_repair_leaves_a_sound_lake_and_a_duckdb_file_in_use_alone(lake):
    before = tree(lake / "snapshots")

    with duckdb.connect(lake / "piplake.duckdb"):
        done = piplake("verify", "--repair", "--lake", lake)
        assert verify(lake) == []

    assert (done.stdout, tree(lake / "snapshots")) == ("The lake is sound.\n", before)


def test_a_write_that_finds_no_room_says_so(lake, farm):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    done = piplake("import-builds", farm / "builds.csv", "--lake", lake, preexec_fn=limit)

    assert (done.returncode, "limit on file sizes" in done.stderr, verify(lake)) == (1, True, [])
    with pytest.raises(pipeline.PiplakeError, match="the disk is full"), open_writer(lake, "test"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(("theirs", "cure"), [("snapshots", "sudo chown -R"), ("", "Run piplake as 54321")])
def test_a_refusal_names_the_files_of_another_user(lake, monkeypatch, theirs, cure):
    # Only root can give a file away.
    monkeypatch.setattr(damage, "_owner", lambda path: 54321 if path == lake / theirs else os.geteuid())

    with pytest.raises(pipeline.PiplakeError, match=f"(?s)belongs to 54321.*{cure}"), open_writer(lake, "test"):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))


def test_a_bug_is_not_passed_off_as_a_fault_of_the_disk(lake):
    with pytest.raises(pl.exceptions.ComputeError), open_writer(lake, "test") as writer:
        writer.remove("builds", pl.col("path").str.contains("("))
