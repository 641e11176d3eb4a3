import json
from datetime import date

import pytest
from archives import contents, id_path, log, put, rows, table, tarred, tree
from view_rows import piplake

import pipeline
from pipeline.ingest.import_builds import import_builds
from pipeline.lake.forget import forget
from pipeline.lake.verify import verify
from pipeline.schema import LOG_TABLES

NEW_YEAR = date(2025, 1, 1)
FARM_ROWS = b"""1,pkg1,1.0,7,2024-12-31 10:00:30,00:00:20,t,cp311
2,pkg2,1.0,7,2025-01-01 10:00:30,00:00:20,t,cp311
9,nolog,1.0,7,2024-06-01 10:00:30,00:00:20,t,cp311
"""


def ingest(*arguments, **options):
    return pipeline.ingest(*arguments, workers=1, **options)


def packages(lake, name="builds"):
    return [package for (package,) in rows(lake, name, "package")]


@pytest.fixture
def csv(tmp_path):
    return put(tmp_path / "builds.csv", FARM_ROWS)


@pytest.fixture
def history(logs, lake, csv):
    put(logs / id_path(1), log(1, "2024-12-31"), "gzip")
    put(logs / id_path(2), log(2, "2025-01-01"), "gzip")
    put(logs / "old.tar", tarred({"a.log": log(3, "2024-01-01"), "b.log": log(4, "2025-02-01")}))
    ingest(logs, lake)
    import_builds(csv, lake, "default")


def test_a_mistaken_archive_goes_from_every_table_in_one_commit_and_its_name_is_free(history, logs, lake, csv):
    tables = (*LOG_TABLES, "farm_builds", "forgotten")
    before = contents(lake, tables=tables)
    ingest(logs, lake, archive="piwhels", path_pattern="(?P<bundle>old)")
    import_builds(csv, lake, "piwhels")
    snapshot = int((lake / "current").resolve().name)

    done = piplake("forget", "--lake", lake, "--archive", "piwhels")

    assert done.stdout == "Forgot 4 files, 4 builds and 3 farm rows.\n"
    assert (contents(lake, tables=tables), verify(lake)) == (before, [])
    assert int((lake / "current").resolve().name) == snapshot + 1
    assert ingest(logs, lake, archive="piwhels").files["ingested"] == 4
    assert table(lake, "builds")["labels"].null_count() == 8


def test_old_logs_stay_away_however_they_are_met_again_until_they_are_restored(history, logs, lake, csv):
    before = contents(lake, ignoring=["path", "bundle", "size", "mtime_ns"])

    forget(lake, before=NEW_YEAR)

    assert (packages(lake), packages(lake, "farm_builds"), verify(lake)) == (["pkg2", "pkg4"], ["pkg2"], [])
    assert sum(ingest(logs, lake).files.values()) == 0
    (logs / id_path(1)).unlink()
    put(logs / "attic" / id_path(1, ".zst"), log(1, "2024-12-31"), "zstd")
    put(logs / "old.tar", (logs / "old.tar").read_bytes())
    assert (ingest(logs, lake).forgotten, import_builds(csv, lake, "default").forgotten) == (2, 2)
    assert (packages(lake), packages(lake, "farm_builds")) == (["pkg2", "pkg4"], ["pkg2"])

    ingest(logs, lake, restore=True)
    import_builds(csv, lake, "default", restore=True)
    assert (contents(lake, ignoring=["path", "bundle", "size", "mtime_ns"]), verify(lake)) == (before, [])


def test_a_path_covers_whole_names_and_a_new_log_there_is_read(logs, lake, monkeypatch):
    for number, name in enumerate(["pi1/a.log", "pi10/a.log", "pi1/deep/b.log"], 1):
        put(logs / name, log(number))
    put(logs / "pi1/notes.txt", b"not a log")
    ingest(logs, lake)
    monkeypatch.chdir(logs)

    assert forget(lake, path="pi1/").files == 3

    put(logs / "pi1/a.log", log(4))
    assert (ingest(logs, lake).forgotten, packages(lake), verify(lake)) == (2, ["pkg2", "pkg4"], [])


def test_a_log_with_a_copy_outside_the_path_stays_and_points_at_the_copy(logs, lake):
    put(logs / "a/one.log", log())
    copy = put(logs / "b/one.log", log())
    ingest(logs, lake)

    assert forget(lake, path=str(logs / "a")).kept_by_a_copy == 1
    assert (rows(lake, "builds", "path"), verify(lake)) == ([(str(copy),)], [])


def test_the_conditions_must_all_hold(history, logs, lake):
    ingest(logs, lake, archive="other")

    forget(lake, "other", NEW_YEAR, str(logs / "old.tar"))

    assert [row for row in rows(lake, "builds", "package", "archive") if row[0] == "pkg3"] == [("pkg3", "default")]
    assert table(lake, "builds").height == 7


def test_a_dry_run_counts_what_would_go_and_writes_nothing(history, lake):
    before, call = tree(lake), ("forget", "--lake", lake, "--before", "2025-01-01", "--json")

    counted = json.loads(piplake(*call, "--dry-run").stdout)

    assert (tree(lake), counted["builds"], counted["farm_rows"]) == (before, 2, 2)
    assert json.loads(piplake(*call).stdout) == counted | {"dry_run": False}


@pytest.mark.parametrize("conditions", [{}, {"path": ""}, {"archive": ""}])
def test_an_unset_shell_variable_forgets_nothing(history, lake, conditions):
    with pytest.raises(pipeline.PiplakeError) as refusal:
        forget(lake, **conditions)

    assert (refusal.value.exit_status, len(packages(lake))) == (2, 4)
