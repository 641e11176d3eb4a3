"""Rotation, repacking and builds that print the same."""

import gzip
import shutil

import polars as pl
import pytest
from archives import contents, log, put, rows, table, tarred, undated

import pipeline
from pipeline.identity.places import Place, PlaceIndex
from pipeline.ingest import rotation
from pipeline.lake.verify import verify

DAYS = [f"2025-03-0{day}" for day in range(1, 6)]
SAME = undated(log(fails=True))


def ingest(*arguments, **options):
    return pipeline.ingest(*arguments, workers=1, **options)


def packages(lake):
    assert verify(lake) == []
    return [package for (package,) in rows(lake, "builds", "package")]


@pytest.mark.parametrize("form", [bytes, undated])
@pytest.mark.parametrize("rotated", ["pip.log.1.gz", "old/pip.log-20250302"])
def test_a_log_that_grew_and_was_rotated_has_each_build_once(logs, lake, tmp_path, form, rotated):
    put(logs / "pip.log", form(log(1)))
    ingest(logs, lake)
    put(logs / rotated, form(log(1) + log(2)), "gzip")
    put(logs / "pip.log", form(log(3, "2025-03-02")))

    ingest(logs, lake)

    ingest(logs, tmp_path / "clean")
    assert packages(lake) == ["pkg1", "pkg2", "pkg3"]
    assert contents(lake) == contents(tmp_path / "clean")


@pytest.mark.parametrize("form", [bytes, undated])
def test_nights_of_logrotate_shift_every_file(logs, lake, form):
    for night in range(1, 5):
        put(logs / "pip.log", form(log(2 * night, DAYS[night])))
        ingest(logs, lake)
        for older in range(night - 1, 0, -1):
            (logs / f"pip.log.{older}.gz").rename(logs / f"pip.log.{older + 1}.gz")
        put(logs / "pip.log.1.gz", form(log(2 * night, DAYS[night]) + log(2 * night + 1, DAYS[night])), "gzip")
    put(logs / "pip.log", b"")

    ingest(logs, lake)

    assert packages(lake) == [f"pkg{number}" for number in range(2, 10)]


def test_a_rotation_that_older_rules_counted_twice_is_mended(logs, lake, monkeypatch):
    put(logs / "pip.log", log(1))
    ingest(logs, lake)
    put(logs / "pip.log.1.gz", log(1) + log(2), "gzip")
    put(logs / "pip.log", log(3, "2025-03-02"))
    with monkeypatch.context() as older:
        older.setattr(rotation, "_alike_at_the_start", lambda *_: pl.DataFrame())
        ingest(logs, lake)
    assert packages(lake) == ["pkg1", "pkg1", "pkg2", "pkg3"]
    monkeypatch.setattr("pipeline.lake.old_formats.was_judged_by_older_rules", lambda: pl.lit(True))

    ingest(logs, lake)

    assert packages(lake) == ["pkg1", "pkg2", "pkg3"]


def test_a_log_that_starts_like_one_that_is_still_there_is_another(logs, lake):
    put(logs / "a.log", undated(log(1)))
    ingest(logs, lake)
    put(logs / "b.log", undated(log(1) + log(2)))

    ingest(logs, lake)

    assert packages(lake) == ["pkg1", "pkg1", "pkg2"]


@pytest.mark.parametrize("each_night", [None, "the day's folder", "the whole archive"])
def test_five_days_that_printed_the_same_are_five_builds(logs, lake, each_night):
    for day in DAYS:
        put(logs / day / "build.log", SAME)
        if each_night:
            ingest(logs / day if each_night == "the day's folder" else logs, lake)

    ingest(logs, lake)

    assert packages(lake) == ["pkg1"] * 5


def test_bytes_with_no_time_are_one_build_when_moved_mirrored_or_packed(logs, lake, tmp_path):
    for day in DAYS[:2]:
        put(logs / day / "build.log", SAME)
    ingest(logs, lake)

    ingest(shutil.copytree(logs, tmp_path / "backup"), lake)
    put(logs / DAYS[0] / "build.log.gz", SAME, "gzip")
    put(logs / f"{DAYS[1]}.tgz", tarred({f"{DAYS[1]}/build.log": SAME}), "gzip")
    ingest(logs, lake)
    assert packages(lake) == ["pkg1"] * 2

    shutil.rmtree(tmp_path / "backup")
    ingest(logs.rename(tmp_path / "moved"), lake)
    assert packages(lake) == ["pkg1"] * 2


@pytest.mark.parametrize("form", [bytes, undated])
@pytest.mark.parametrize("inside", ["{day}/pi1.log", "./pi1.log"])
@pytest.mark.parametrize(
    "pattern", [r"/logs/(?P<day>[^/]+)/(?P<builder>\w+)", r"/logs/(?P<day>[\d-]+)/(?P<builder>pi\d)"]
)
def test_a_days_folder_that_is_packed_keeps_its_builds_and_labels(logs, lake, form, inside, pattern):
    for day in DAYS[:2]:
        put(logs / day / "pi1.log", form(log(1, day)))
    ingest(logs, lake, path_pattern=pattern)
    put(logs / f"{DAYS[0]}.tgz", tarred({inside.format(day=DAYS[0]): form(log(1, DAYS[0]))}), "gzip")
    shutil.rmtree(logs / DAYS[0])

    ingest(logs, lake)

    assert table(lake, "builds").sort("path")["labels"].to_list() == [
        {"builder": "pi1", "day": day} for day in DAYS[:2]
    ]


@pytest.mark.parametrize("form", [bytes, undated])
def test_a_corrupt_bundle_gives_way_to_the_whole_one(logs, lake, tmp_path, form):
    whole = gzip.compress(tarred({f"{number}.log": form(log(number)) for number in (1, 2, 3)}), 0)
    put(logs / "march.tgz", whole.replace(b"Downloading pkg2", b"Downl0ading pkg2"))
    ingest(logs, lake)
    put(logs / "march.tgz", whole)

    ingest(logs, lake)

    ingest(logs, tmp_path / "clean")
    assert packages(lake) == ["pkg1", "pkg2", "pkg3"]
    assert contents(lake) == contents(tmp_path / "clean")


def as_github_keeps_it(text, second):
    return b"".join(b"2025-03-01T10:00:%02d.1234567Z %s" % (second, line) for line in text.splitlines(keepends=True))


@pytest.mark.parametrize("order", ["together", "steps first", "job first", "in a bundle"])
def test_a_step_in_githubs_download_is_a_duplicate_of_part_of_its_job(logs, lake, order):
    steps = {"1_Set up job": b"Current runner version: '2.322.0'\n", "2_Install": undated(log(1)), "3_Build": SAME}
    files = {f"build/{name}.txt": as_github_keeps_it(text, 1) for name, text in steps.items()}
    job = {"0_build.txt": as_github_keeps_it(b"".join(steps.values()), 2)}
    bundle = {"logs_17.tar": tarred(files | job)}
    for arriving in {"steps first": [files, job], "job first": [job, files], "in a bundle": [bundle]}.get(
        order, [files | job]
    ):
        for name, content in arriving.items():
            put(logs / name, content)
        ingest(logs, lake)

    assert (rows(lake, "builds", "outcome"), verify(lake)) == ([("failure",), ("success",)], [])
    assert rows(lake, "logs", "status") == [("duplicate",)] * 3 + [("ingested",)]
    assert sum(ingest(logs, lake).files.values()) == 0


def test_files_that_are_only_named_like_githubs_stay_apart(logs, lake):
    put(logs / "0_build.txt", log(1))
    put(logs / "build/1_wheel.txt", log(2, fails=True))

    ingest(logs, lake)

    assert packages(lake) == ["pkg1", "pkg2"]


def test_builds_that_print_the_same_are_not_compared_in_pairs():
    index = PlaceIndex()
    for night in range(300):
        for top in ("/logs", "/backup"):
            index.add(Place(f"{top}/{night}/focal/build.log", None, top), f"{top}/{night}")
        index.add(Place(f"/logs/{night}.tgz/focal/build.log", f"/logs/{night}.tgz", "/logs"), f"/logs/{night}.tgz")

    found = index.akin(Place("/logs/7/focal/build.log.gz", None, "/logs"))

    assert set(found) == {"/logs/7", "/logs/7.tgz", "/backup/7"}
