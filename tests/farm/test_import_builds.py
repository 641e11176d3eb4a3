import re

import pytest
from archives import contents, id_path, log, put, rows, table
from view_rows import piplake

import pipeline
from pipeline.ingest.import_builds import import_builds
from pipeline.lake.verify import verify

TABLES = ("builds", "farm_builds")


def row(build_id, status="t", abi="cp313", built_at="2025-03-01 10:00:30"):
    return f"{build_id},pkg{build_id},1.0,7,{built_at},00:00:20,{status},{abi}\n"


@pytest.fixture
def load(tmp_path):
    def load(lake, *lines, archive="default"):
        return import_builds(put(tmp_path / "builds.csv", "".join(lines).encode()), lake, archive)

    return load


@pytest.fixture
def farm_logs(logs):
    put(logs / id_path(1), log(1, fails=True))
    put(logs / id_path(2), log(2)[:250])
    put(logs / id_path(3), re.sub(rb"(?m)^\S+ ", b"", log(3)))
    put(logs / id_path(4), b"Build terminated by master")
    return logs


EXPORT = (row(1), row(2, "f"), row(3, built_at="2018-05-02 00:00:10", abi="cp35m"), row(4, "f", "none"), row(5))


def test_the_farm_decides_python_fills_gaps_and_settles_only_what_the_log_leaves_open(farm_logs, lake, load):
    pipeline.ingest(farm_logs, lake)

    load(lake, *EXPORT)

    merged = rows(lake, "builds", "build_id", "package", "python", "python_source", "outcome", "error_class")
    assert merged == [
        (1, "pkg1", "3.13", "abi_tag", "failure", "missing_module"),
        (2, "pkg2", "3.13", "abi_tag", "failure", "unclassified"),
        (3, "pkg3", "3.5", "abi_tag", "success", None),
        (4, "pkg4", None, None, "failure", "terminated"),
    ]
    builds = table(lake, "builds").sort("build_id")
    assert (builds["log_python"][0], builds["log_outcome"][1], str(builds["date"][2])) == (
        "3.11",
        "incomplete",
        "2018-05-01",
    )
    assert {1, 5} <= {id for (id,) in pipeline.connect(lake).sql("SELECT build_id FROM farm_disagreements").fetchall()}
    assert verify(lake) == []


def test_the_order_of_table_and_logs_does_not_matter(farm_logs, lake, load, tmp_path):
    pipeline.ingest(farm_logs, lake)
    load(lake, *EXPORT)

    load(tmp_path / "other", *EXPORT)
    pipeline.ingest(farm_logs, tmp_path / "other")

    assert contents(lake, tables=TABLES) == contents(tmp_path / "other", tables=TABLES)


def test_a_later_export_adds_and_updates_and_deletes_nothing(farm_logs, lake, load):
    pipeline.ingest(farm_logs, lake)
    load(lake, *EXPORT)

    summary = load(lake, row(1), row(2, "f"), row(2, "t", built_at="2025-04-01 00:00:00"), row(6))

    assert (summary.added, summary.changed, summary.builds_updated) == (1, 1, 1)
    assert rows(lake, "farm_builds", "build_id") == [(build_id,) for build_id in range(1, 7)]
    assert rows(lake, "builds", "build_id", "outcome", "error_class")[1] == (2, "success", None)


def test_a_table_that_is_stored_in_several_files_is_loaded_again_and_meets_new_logs(logs, lake, load):
    export = [row(number, built_at=f"2025-{1 + number // 100:02}-01 10:00:30") for number in range(1, 300)]
    load(lake, *export)
    put(logs / id_path(1), log(1))
    put(logs / id_path(299), log(299))

    again = load(lake, *export)
    pipeline.ingest(logs, lake)

    assert (again.added, again.changed) == (0, 0)
    assert rows(lake, "builds", "build_id", "python") == [(1, "3.13"), (299, "3.13")]


def test_another_farms_table_changes_no_build(farm_logs, lake, load):
    pipeline.ingest(farm_logs, lake)

    assert load(lake, *EXPORT, archive="other").builds_updated == 0


def test_a_bad_row_after_many_good_ones_imports_nothing(lake, load, tmp_path):
    load(lake, row(1))
    csv = put(tmp_path / "big.csv", "".join([*map(row, range(700_000)), row(700_000, "maybe")]).encode())

    done = piplake("import-builds", csv, "--lake", lake)

    assert (done.returncode, table(lake, "farm_builds").height) == (1, 1)
    assert "line 700001" in done.stderr.replace(",", "")


def test_a_mistaken_archive_is_warned_of(farm_logs, lake, load, capsys):
    pipeline.ingest(farm_logs, lake)
    load(lake, row(1))
    assert capsys.readouterr().err == ""

    load(lake, row(1), archive="farm")
    assert "farm has no logs yet. Those in the lake are of: default" in capsys.readouterr().err

    pipeline.ingest(farm_logs, lake, archive="farm")
    assert "is now in the archives default and farm" in capsys.readouterr().err


def test_a_file_with_no_run_is_a_build_while_it_is_all_that_its_build_id_has(logs, lake, load, tmp_path):
    put(logs / id_path(1), b"")
    put(logs / id_path(2), b"Imported manually via piw-import")
    put(logs / id_path(3, ".lock"), b"4711")
    pipeline.ingest(logs, lake)
    load(lake, row(1, "f"), row(2), row(3))
    load(tmp_path / "other", row(1, "f"), row(2), row(3))
    assert rows(lake, "builds", "build_id", "outcome", "outcome_source") == [
        (1, "failure", "farm"),
        (3, "success", "farm"),
    ]

    put(logs / id_path(3), log(3, fails=True))
    pipeline.ingest(logs, lake)
    pipeline.ingest(logs, tmp_path / "other")

    assert rows(lake, "builds", "build_id", "error_class") == [(1, "unclassified"), (3, "missing_module")]
    assert (contents(lake, tables=TABLES), verify(lake)) == (contents(tmp_path / "other", tables=TABLES), [])
