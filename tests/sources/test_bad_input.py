import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import sys

import polars as pl
import pytest
import zstandard as zstd
from archives import contents, id_path, log, put, rows, table, tree
from view_rows import piplake
from zipping import zipped

import pipeline
from pipeline.ingest.reading import Settings
from pipeline.ingest.tasks import ReadFiles
from pipeline.sources.entries import File
from pipeline.sources.listing import as_frame

GZIP, ZSTD = gzip.compress(log()), zstd.compress(log())


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


BAD_FILES = {
    "cut gzip": (GZIP[:-9], "unreadable", "cut short"),
    "cut zstd": (ZSTD[:-9], "unreadable", "cut short"),
    "corrupt gzip": (GZIP[:60] + bytes(20) + GZIP[80:], "unreadable", "corrupt|cut"),
    "wrong checksum": (GZIP[:-8] + bytes(4) + GZIP[-4:], "unreadable", "corrupt"),
    "junk": (bytes(range(256)) * 9, "not_a_log", "binary"),
    "cut xz": (lzma.compress(log())[:-9], "unreadable", "cut short"),
    "cut bzip2": (bz2.compress(log())[:-9], "unreadable", "cut short"),
    "cut zip": (zipped({"a.log": log()})[:-9], "unreadable", "cut short"),
    "corrupt second xz": (lzma.compress(log()) + b"x" * 99, "unreadable", "corrupt"),
    "corrupt second bzip2": (bz2.compress(log()) + b"BZh9" + bytes(99), "unreadable", "corrupt"),
    "xz bomb": (lzma.compress(bytes(2**23), preset=0), "too_large", "1 MiB"),
    "bzip2 bomb": (bz2.compress(bytes(2**23)) * 9999, "too_large", "1 MiB"),
    "a.whl": (zipped({"METADATA": log()}), "not_a_log", "a built package"),
    "cut notebook": (b'{"cells": [{"outputs": [', "unreadable", "notebook"),
    "cleared notebook": (b'{"cells": [{"outputs": []}], "nbformat": 4}', "not_a_log", "without outputs"),
    "parquet": (
        written(lambda file: pl.DataFrame({"log": [log()]}).write_parquet(file, compression="uncompressed")),
        "not_a_log",
        "Parquet",
    ),
    "empty": (b"", "not_a_log", "empty"),
    "empty gzip": (gzip.compress(b""), "not_a_log", "empty"),
    "error page": (b"<!DOCTYPE html><title>502</title>", "not_a_log", "HTML"),
    "import note": (gzip.compress(b"Imported manually via piw-import"), "not_a_log", "imported"),
    "large plain": (log() + b"x" * 2**20, "too_large", "1 MiB"),
    "gzip bomb": (gzip.compress(bytes(2**23)), "too_large", "1 MiB"),
    "zstd bomb": (zstd.compress(bytes(2**23)), "too_large", "1 MiB"),
}


def streamed_zstd(content):
    compressor = zstd.ZstdCompressor().compressobj()
    return compressor.compress(content) + compressor.flush()


def test_each_bad_file_is_a_row_with_its_reason_and_the_rest_are_read(logs, lake):
    for name, (content, _, _) in BAD_FILES.items():
        put(logs / name, content)
    put(logs / "good", log())
    os.mkfifo(logs / "fifo")
    (logs / "dangling").symlink_to("nowhere")
    (logs / "itself").symlink_to("itself")
    (logs / "loop").symlink_to(logs)

    pipeline.ingest(logs, lake, max_log_mib=1)

    links = {"fifo": "FIFO", "dangling": "leads nowhere", "itself": "leads nowhere", "loop": "link loop"}
    expected = {name: bad[1:] for name, bad in BAD_FILES.items()} | {n: ("unreadable", r) for n, r in links.items()}
    for name, (status, reason) in expected.items():
        row = table(lake, "logs").filter(path=str(logs / name))
        assert (name, row["status"].item(), row["reason"].str.contains(reason).item()) == (name, status, True)
    assert rows(lake, "builds", "path") == [(str(logs / "good"),)]
    before = contents(lake)
    pipeline.ingest(logs, lake, max_log_mib=1)
    assert contents(lake) == before


def test_a_file_that_vanishes_after_the_listing_is_a_row(logs):
    files = as_frame([File(str(logs / "gone"), 10, 0), File(str(put(logs / "good", log())), len(log()), 0)])

    [batch] = ReadFiles(settings=Settings("default", None, 2**20), files=files).run()

    assert batch.logs.select("status", "reason").rows() == [
        ("unreadable", "it vanished before it was read"),
        ("ingested", None),
    ]


def test_what_could_not_be_read_is_tried_again(logs, lake):
    closed = [put(logs / "a.log", log(1)), put(logs / "folder/b.log", log(2)).parent]
    # Root may read anything, unless it gives that right up.
    plain_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    script = "import sys, pipeline; pipeline.ingest(*sys.argv[1:])"
    for path in closed:
        path.chmod(0)
    subprocess.run([*plain_user, sys.executable, "-c", script, logs, lake], check=True)
    assert rows(lake, "logs", "reason") == [("Permission denied",), ("cannot list this folder: Permission denied",)]

    for path in closed:
        path.chmod(0o700)
    pipeline.ingest(logs, lake)

    assert rows(lake, "logs", "status") == [("ingested",)] * 2


def test_a_higher_limit_lets_a_large_log_in(logs, lake):
    put(logs / "big.log", log() + b"x\n" * 2**20, "gzip")

    assert pipeline.ingest(logs, lake, max_log_mib=1).files["too_large"] == 1
    pipeline.ingest(logs, lake)

    assert rows(lake, "logs", "status") == [("ingested",)]


def test_packing_and_names_change_no_row(tmp_path):
    text, logs, lake = log(fails=True), tmp_path / "[x] 'ログ' *", tmp_path / "package=x/l[1] \"'*?é"
    variants = {
        "plain.gz": text,
        "no extension": gzip.compress(text),
        "members": gzip.compress(text[:300]) + gzip.compress(text[300:]),
        "padded": gzip.compress(text) + bytes(512),
        "frames": zstd.compress(text[:300]) + zstd.compress(text[300:]),
        "xz": lzma.compress(text[:300]) + bytes(8) + lzma.compress(text[300:]),
        "bzip2": bz2.compress(text[:300]) + bz2.compress(text[300:]),
        "no size": streamed_zstd(text),
        "crlf": text.replace(b"\n", b"\r\n"),
        "bom": b"\xef\xbb\xbf" + text,
        'it\'s "*" \\x41 $(x)\n': text,
    }
    for build_id, (name, content) in enumerate(variants.items()):
        put(logs / name / id_path(build_id), content)

    pipeline.ingest(logs, lake)

    builds = pipeline.connect(lake).sql("SELECT count(*), * EXCLUDE (log_id, build_id, path) FROM builds GROUP BY ALL")
    assert builds.select("#1, package, subject").fetchall() == [(len(variants), "pkg1", "numpy")]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such names")
def test_a_name_that_is_not_utf8_is_read_once_and_spelled_out(logs, lake):
    put(logs / os.fsdecode(b"caf\xe9/a.log"), log(1))
    put(logs / r"caf\xe9/a.log", log(2))

    pipeline.ingest(logs, lake)

    assert pipeline.ingest(logs, lake).unchanged == 2
    assert rows(lake, "builds", "package", "path")[0] == ("pkg1", rf"{logs}/caf\xe9/a.log")
    assert table(lake, "logs")["reason"].drop_nulls().str.contains("not UTF-8").to_list() == [True]


def test_a_linked_folder_is_followed_once_and_a_lake_among_the_logs_is_not_read(logs, tmp_path):
    put(tmp_path / "disk/0000/0007.txt", log())
    for name in ("0000", "again"):
        (logs / name).symlink_to(tmp_path / "disk")
    put(logs / ".fetch-retry", b"12")

    for _ in range(2):
        pipeline.ingest(logs, logs / "lake")

    assert rows(logs / "lake", "logs", "build_id", "status") == [(7, "ingested")]


def test_a_source_that_does_not_exist_is_an_error_and_nothing_is_written(logs, lake):
    done = piplake("ingest", logs, logs / "incomming", "--lake", lake)

    assert (done.returncode, done.stdout, lake.exists()) == (1, "", False)
    assert done.stderr.startswith(f"error: {logs}/incomming does not exist\nNothing was written.")


def test_a_folder_that_is_not_a_lake_is_left_alone(logs, lake):
    put(lake / "snapshots/000001/manifest.json", b"{}")
    put(lake / "staging/work.txt", b"mine")
    before = tree(lake)

    done = piplake("ingest", logs, "--lake", lake)

    assert (done.returncode, tree(lake)) == (1, before)
    assert "is not a lake" in done.stderr


@pytest.mark.parametrize(("content", "age_s", "status"), [(GZIP[:3], 60, 0), (GZIP[:3], 7200, 3), (b"hi", 7200, 3)])
def test_strict_fails_on_a_file_that_has_had_time_to_heal(logs, lake, content, age_s, status):
    path = put(logs / "a.gz", content)
    os.utime(path, (then := path.stat().st_mtime - age_s, then))

    done = piplake("ingest", logs, "--lake", lake, "--strict", "--json")

    assert (done.returncode, sum(json.loads(done.stdout)["files"].values())) == (status, 1)
