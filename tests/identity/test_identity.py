"""Which log is which, case by case."""

import shutil

import pytest
from archives import contents, id_path, log, put, put_many, rows, table, undated

import pipeline
from pipeline.scan import draft


def clean_run(logs, tmp_path):
    pipeline.ingest(logs, tmp_path / "clean")
    return contents(tmp_path / "clean")


def test_a_second_run_reads_only_what_is_new(logs, lake):
    put_many(logs, [1, 2])
    put(logs / "notes.txt", b"not a log")
    pipeline.ingest(logs, lake)
    put_many(logs, [3])

    summary = pipeline.ingest(logs, lake)

    assert (sum(summary.files.values()), summary.unchanged) == (1, 3)
    assert rows(lake, "builds", "build_id", "ingest_id") == [(1, 1), (2, 1), (3, 2)]


def test_overlapping_sources_are_read_once(logs, lake):
    put_many(logs, [1, 2])
    (alias := logs.with_name("alias")).symlink_to(logs)

    summary = pipeline.ingest([logs / "0000", logs, alias, logs / id_path(1), f"{logs}/../logs/"], lake)

    assert summary.files["ingested"] == sum(summary.files.values()) == 2


def test_a_moved_archive_gives_the_rows_of_a_clean_run(logs, lake, tmp_path):
    put_many(logs, [1, 2])
    put(logs / "pip.log", log(7))
    put(logs / "empty", b"")
    pipeline.ingest(logs, lake)
    moved = logs.rename(tmp_path / "moved")

    summary = pipeline.ingest(moved, lake)

    assert sum(summary.builds.values()) == 0
    assert contents(lake) == clean_run(moved, tmp_path)


def test_a_gzip_caught_half_written_is_read_when_it_is_whole(logs, lake, tmp_path):
    whole = put(logs / id_path(1), log(), "gzip").read_bytes()
    put(logs / id_path(1), whole[:100])
    pipeline.ingest(logs, lake)
    assert rows(lake, "logs", "status") == [("unreadable",)]

    put(logs / id_path(1), whole)
    pipeline.ingest(logs, lake)

    assert contents(lake) == clean_run(logs, tmp_path)


@pytest.mark.parametrize("name", ["pip.log", id_path(1)])
@pytest.mark.parametrize("form", [bytes, undated])
@pytest.mark.parametrize("lengths", [(250, None), (None, 250)])
def test_the_longer_of_a_log_and_its_start_wins(logs, lake, name, form, lengths):
    for length in lengths:
        put(logs / name, form(log())[:length])
        pipeline.ingest(logs, lake)

    assert rows(lake, "builds", "outcome") == [("success",)]


def test_a_log_to_which_a_run_was_appended_has_each_run_once(logs, lake, tmp_path):
    for content in (log(1), log(1) + log(2, "2025-04-01")):
        put(logs / "pip.log", content)
        pipeline.ingest(logs, lake)

    assert rows(lake, "builds", "run", "package", "month") == [(1, "pkg1", "2025-03"), (2, "pkg2", "2025-03")]
    assert contents(lake) == clean_run(logs, tmp_path)


@pytest.mark.parametrize("second", [log(2), log(1).replace(b"size=4321", b"size=43210")], ids=["new", "alike"])
def test_a_reused_path_keeps_both_logs_and_says_so(logs, lake, second):
    put(logs / "pip.log", log(1))
    pipeline.ingest(logs, lake)
    put(logs / "pip.log", second)

    assert pipeline.ingest(logs, lake).same_name_other_content == 1
    assert table(lake, "builds").height == 2


def test_a_shorter_undated_log_with_a_verdict_is_not_taken_for_a_cut_one(logs, lake):
    for fails in (True, False):
        put(logs / "pip.log", undated(log(fails=fails)))
        pipeline.ingest(logs, lake)

    assert rows(lake, "builds", "outcome") == [("failure",), ("success",)]


def test_the_same_text_under_two_build_ids_is_two_builds(logs, lake):
    for name in (id_path(1), id_path(2), "copy.log"):
        put(logs / name, log())

    assert pipeline.ingest(logs, lake).files["duplicate"] == 1
    assert rows(lake, "builds", "build_id") == [(1,), (2,)]


def test_a_copy_of_the_start_becomes_a_log_of_its_own_when_the_original_grows(logs, lake, tmp_path):
    for name in (id_path(1), "copy.log"):
        put(logs / name, log()[:250])
    pipeline.ingest(logs, lake)
    put(logs / id_path(1), log())

    pipeline.ingest(logs, lake)

    assert contents(lake) == clean_run(logs, tmp_path)


def test_archives_do_not_mix(logs, lake):
    put_many(logs, [1])

    for archive in ("north", "south"):
        pipeline.ingest(logs, lake, archive=archive)

    assert rows(lake, "builds", "archive") == [("north",), ("south",)]
    assert table(lake, "builds")["log_id"].n_unique() == 2


def test_a_deleted_log_keeps_its_rows(logs, lake):
    put_many(logs, [1, 2])
    pipeline.ingest(logs, lake)
    before = contents(lake)
    shutil.rmtree(logs / "0000")

    pipeline.ingest(logs, lake)

    assert contents(lake) == before


def test_a_copy_stands_for_a_log_whose_file_has_gone(logs, lake):
    first, second = (put(logs / name, log()) for name in ("a.log", "b.log"))
    pipeline.ingest(logs, lake)
    first.unlink()

    pipeline.ingest(logs, lake)

    assert rows(lake, "builds", "path") == rows(lake, "logs", "path") == [(str(second),)]


def test_the_note_on_a_thinned_log_goes_with_it_to_its_copy(logs, lake, monkeypatch):
    monkeypatch.setattr(draft, "PIECE_BYTES", 1 << 20)
    monkeypatch.setattr(draft, "MOST_LINES", 100)
    first = put(logs / "a.log", log() + b"2025-03-01T10:00:09,000   step\n" * 60_000)
    pipeline.ingest(logs, lake, workers=1)
    copy = put(logs / "b.log", first.read_bytes())
    pipeline.ingest(logs, lake, workers=1)
    first.unlink()

    pipeline.ingest(logs, lake, workers=1)

    [(path, reason)] = rows(lake, "logs", "path", "reason")
    assert (path, reason[:7]) == (str(copy), "thinned")
