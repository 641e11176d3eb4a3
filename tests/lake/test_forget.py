import json
import os
from datetime import date

import pytest
from archives import PACKERS, contents, id_path, log, put, rows, table, tarred, tree, undated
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

    done = piplake("forget", "--lake", lake, "--archive", "piwhels", input="")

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


def test_a_builders_wrong_clock_does_not_make_a_build_old(logs, lake, csv):
    put(logs / id_path(1), log(1, "2025-06-01"))
    put(logs / id_path(2), log(2, "1970-01-01"))
    put(logs / "no row.log", log(3, "1970-01-01"))
    ingest(logs, lake)
    import_builds(csv, lake, "default")

    assert forget(lake, before=NEW_YEAR).kept_undated == 1
    assert (packages(lake), packages(lake, "farm_builds")) == (["pkg2", "pkg3"], ["pkg2"])


def test_a_copy_that_is_gone_keeps_no_build(logs, lake):
    put(logs / "a/x.log", log())
    copy = put(logs / "b/x.log", log())
    ingest(logs, lake)
    copy.unlink()
    ingest(logs, lake)

    forget(lake, path=str(logs / "a"))

    assert (packages(lake), rows(lake, "logs", "path"), verify(lake)) == ([], [], [])


@pytest.mark.parametrize("form", [bytes, undated])
def test_a_forgotten_log_stays_away_when_it_is_unpacked_packed_or_bundled_where_it_lies(logs, lake, form):
    content = form(log())
    file = put(logs / "a/x.log.gz", content, "gzip")
    ingest(logs, lake)
    forget(lake, path=str(file))

    for name, stored in {
        "a/x.log": content,
        "a/x.log.zst": PACKERS["zstd"](content),
        "a/all.tar": tarred({"x.log": content}),
        "a.tar": tarred({"a/x.log": content}),
    }.items():
        file.unlink()
        file = put(logs / name, stored)
        assert (ingest(logs, lake).forgotten, packages(lake)) == (1, [])

    ingest(logs, lake, restore=True)
    assert (packages(lake), verify(lake)) == (["pkg1"], [])


def test_a_row_keyed_by_path_goes_and_stays_away_with_its_log(logs, lake, tmp_path):
    for name in ("old", "new"):
        put(logs / f"{name}.log", undated(log()))
    text = b"path,package,status,built_at\nlogs/old.log,old,ok,2024-01-01\nlogs/new.log,new,ok,2025-02-01\n"
    ingest(logs, lake)
    import_builds(csv := put(tmp_path / "results.csv", text), lake, "default")

    forget(lake, before=NEW_YEAR)

    assert (ingest(logs, lake).forgotten, import_builds(csv, lake, "default").forgotten) == (1, 1)
    assert (packages(lake), packages(lake, "farm_builds"), verify(lake)) == (["new"], ["new"], [])


@pytest.mark.parametrize(("typed", "options", "left"), [(b"\n", [], 4), (b"y\n", [], 0), (b"\n", ["--yes"], 0)])
def test_a_terminal_is_asked_before_a_whole_archive_goes(history, lake, typed, options, left):
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as stdin:
        keys.write(typed)
        done = piplake("forget", "--lake", lake, "--archive", "default", *options, stdin=stdin)

    assert ("4 builds and 3 farm rows? [y/N]" in done.stderr, len(packages(lake))) == (not options, left)
