import gzip
import os
import subprocess
import tarfile

import pytest
from archives import PACKERS, SAMPLE, contents, id_path, log, put, rows, table, tarred
from view_rows import piplake

import pipeline

STORAGE = ("path", "bundle", "size", "mtime_ns")


def members(ids):
    return {f"./logs/{id_path(build_id)}": gzip.compress(log(build_id)) for build_id in ids}


@pytest.mark.parametrize("packing", PACKERS)
def test_a_bundle_made_by_tar_gives_the_rows_of_its_files(logs, lake, tmp_path, packing):
    bundle = subprocess.run(["tar", "-c", "-C", SAMPLE, "."], capture_output=True, check=True).stdout
    put(logs / "any name", bundle, packing)

    pipeline.ingest(logs, lake, max_log_mib=2, workers=1)
    pipeline.ingest(SAMPLE, tmp_path / "files", max_log_mib=2, workers=1)

    assert contents(lake, STORAGE) == contents(tmp_path / "files", STORAGE)
    assert sum(pipeline.ingest(logs, lake, max_log_mib=2).files.values()) == 0


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, tarfile.USTAR_FORMAT])
def test_long_and_odd_member_names_stay_text(logs, lake, format):
    names = ["d" * 120 + "/é.log", "../../escape.log"]
    put(logs / "a.tar", tarred({name: log(number) for number, name in enumerate(names)}, format))

    pipeline.ingest(logs, lake)

    assert [path for _, path in rows(lake, "builds", "package", "path")] == [f"{logs}/a.tar/{name}" for name in names]
    assert not list(logs.parent.parent.glob("escape.log"))


def test_a_bad_member_costs_only_itself(logs, lake):
    bad = {"cut.gz": gzip.compress(log())[:50], "big": bytes(2**21), "inner.tar": tarred(members([9]))}
    put(logs / "a.tar.gz", tarred(bad | members([1])), "gzip")

    for _ in range(2):
        pipeline.ingest(logs, lake, max_log_mib=1)

    assert [row[1] for row in rows(lake, "logs", "path", "status")] == [
        "too_large",
        "unreadable",
        "not_a_log",
        "ingested",
    ]


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("packing", ["plain", "gzip"])
def test_a_bundle_caught_half_written_is_completed_later(logs, lake, tmp_path, packing, kept):
    whole = PACKERS[packing](tarred(members(range(300))))
    put(logs / "a.tar", whole[: int(len(whole) * kept)])
    for _ in range(2):
        pipeline.ingest(logs, lake)
    assert table(lake, "logs").filter(path=str(logs / "a.tar"))["status"].item() != "ingested"
    assert (table(lake, "builds").height > 100) == bool(kept)

    put(logs / "a.tar", whole)
    pipeline.ingest(logs, lake)

    pipeline.ingest(logs, tmp_path / "clean")
    assert contents(lake) == contents(tmp_path / "clean")


@pytest.mark.parametrize("copied", [65536, 65000, 70000])
def test_a_preallocated_copy_is_damaged_until_it_is_complete(logs, lake, tmp_path, copied):
    whole = tarred({f"{number}.log": log(number) for number in range(100)})
    os.utime(put(logs / "a.tar", whole[:copied].ljust(len(whole), b"\0")), (0, 0))
    for _ in range(2):
        assert piplake("ingest", logs, "--lake", lake, "--strict").returncode == 3
        assert table(lake, "logs").filter(path=str(logs / "a.tar"))["status"].item() == "unreadable"

    put(logs / "a.tar", whole)
    pipeline.ingest(logs, lake)

    pipeline.ingest(logs, tmp_path / "clean")
    assert contents(lake, ["file_date"]) == contents(tmp_path / "clean", ["file_date"])


def test_files_packed_into_a_bundle_are_the_same_logs(logs, lake):
    files = [put(logs / name, content) for name, content in members([1, 2]).items()]
    pipeline.ingest(logs, lake)
    for file in files:
        file.unlink()
    put(logs / "a.tar.zst", tarred(members([1, 2])), "zstd")

    assert sum(pipeline.ingest(logs, lake).builds.values()) == 0
    assert rows(lake, "logs", "bundle", "status") == [(str(logs / "a.tar.zst"), "ingested")] * 2
