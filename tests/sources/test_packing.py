"""Bundles and compressed files as tar, cat, zstd and lz4 really write them."""

import gzip
import os
import shutil
import subprocess
import tarfile

import pytest
import zstandard
from archives import PACKERS, log, put, rows, tarred

import pipeline
from pipeline.sources.contents import Bundle, SetAside, read_bundle, read_files
from pipeline.sources.local import LOCAL

LIMIT = 1 << 24
GNU_TAR = shutil.which("gtar") or "tar"
FIRST, SECOND = {"1.log": log(1), "2.log": log(2)}, {"3.log": log(3)}


def read(path):
    """A file's content, or that of its members by name. The bundle's own fault is under ''."""
    [(file, content)] = read_files([LOCAL.stat(str(path))], LIMIT)
    if not isinstance(content, Bundle):
        return content
    return {member.path[len(file.path) + 1 :]: content for member, content in read_bundle(file, 0, LIMIT)}


def gnu_tar(folder, *options):
    return subprocess.run([GNU_TAR, "-c", *options, "-C", folder, "."], capture_output=True, check=True).stdout


@pytest.mark.parametrize("packing", PACKERS)
def test_bundles_joined_by_cat_are_all_read(tmp_path, packing):
    parts = [tarred(FIRST), tarred({}), tarred(SECOND, tarfile.PAX_FORMAT)]

    assert read(put(tmp_path / "all", b"".join(map(PACKERS[packing], parts)))) == FIRST | SECOND


def test_an_empty_bundle_in_front_hides_nothing(tmp_path):
    assert read(put(tmp_path / "all", tarred({}) + tarred(FIRST))) == FIRST


@pytest.mark.parametrize("lost", ["1.log", "2.log", "3.log"])
@pytest.mark.parametrize("filling", [bytes(512), b"x" * 512, bytes(1024)], ids=["zeroed", "overwritten", "two blocks"])
def test_a_lost_header_is_told_and_costs_one_member(tmp_path, lost, filling):
    bundle = bytearray(tarred(FIRST | SECOND))
    at = bundle.index(lost.encode())
    bundle[at : at + len(filling)] = filling

    members = read(put(tmp_path / "all", bundle))

    assert "a damaged bundle: a header" in members.pop("").reason
    assert members == {name: content for name, content in (FIRST | SECOND).items() if name != lost}


def test_a_cut_bundle_with_another_joined_to_it_does_not_claim_to_be_read(tmp_path):
    members = read(put(tmp_path / "all", tarred(FIRST)[:700] + tarred(FIRST | SECOND)))

    assert "after 1.log is corrupt, zeroed or missing; members may be lost from there on" in members[""].reason
    assert "3.log" not in members


MANY = {f"{number:02}.log": log(number) for number in range(70)}  # 220 blocks, which is no usual record


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize(
    ("first", "into", "end"),
    [(10, 0, None), (10, 700, None), (50, 1024, None), (10, 0, 13), (10, 700, 13), (10, 0, 50), (0, 0, 3)],
)
def test_zeroed_members_are_told_and_cost_only_themselves(tmp_path, packing, first, into, end):
    bundle = bytearray(tarred(MANY))
    start, stop = bundle.index(b"%02d.log" % first) + into, bundle.index(b"%02d.log" % end) if end else len(bundle)
    bundle[start:stop] = bytes(stop - start)

    members = read(put(tmp_path / "all", bytes(bundle), packing))

    assert "a damaged bundle: a header" in members.pop("").reason
    if into:
        assert members.pop(f"{first}.log") == ("unreadable", "its end is zeroed, in a damaged bundle")
    assert members == {name: content for name, content in MANY.items() if not first <= int(name[:2]) < (end or 70)}


@pytest.mark.parametrize("blocks", [1, 7, 20, 64, 126, 777, 1000, 2048, 32768])
def test_the_padding_of_any_record_size_is_no_damage(logs, tmp_path, blocks):
    for name, content in MANY.items():
        put(logs / name, content)
    bundle = gnu_tar(logs, f"--blocking-factor={blocks}")

    assert read(put(tmp_path / "one", bundle)) == MANY
    if blocks not in (7, 777):
        joined = gnu_tar(logs, "--blocking-factor=1") + bundle + tarred(FIRST) + bundle
        assert read(put(tmp_path / "joined", joined)) == MANY | FIRST


def test_a_bundle_that_tar_has_added_to_is_sound(tmp_path):
    bundle, other = put(tmp_path / "a.tar", tarred(MANY)), put(tmp_path / "b.tar", tarred(FIRST))

    subprocess.run([GNU_TAR, "-Af", bundle, other], check=True)
    assert read(bundle) == MANY | FIRST
    subprocess.run([GNU_TAR, "--delete", "-f", bundle, *MANY], check=True)
    assert read(bundle) == FIRST


def test_members_of_a_sound_bundle_may_end_in_zeros(tmp_path):
    members = {name: content + bytes(2000) for name, content in FIRST.items()}

    assert read(put(tmp_path / "all", tarred(members))) == members


@pytest.mark.parametrize("format", ["gnu", "posix"])
def test_a_volume_label_is_no_member(logs, tmp_path, format):
    put(logs / "1.log", log(1))

    assert read(put(tmp_path / "all", gnu_tar(logs, f"--format={format}", "--label=March"))) == {"1.log": log(1)}


@pytest.mark.parametrize("option", ["--format=gnu", *(f"--sparse-version={each}" for each in ("0.0", "0.1", "1.0"))])
def test_a_sparse_member_is_read_as_it_was_on_disk(logs, tmp_path, option):
    put(logs / "a.log", log(1))
    put(logs / "z.log", log(2))
    with (logs / ("holes" * 30)).open("wb") as file:
        for number in range(40):  # more than one block of the map holds
            file.seek(number << 16)
            file.write(log(number))
        file.truncate(41 << 16)

    bundle = gnu_tar(logs, "--format=posix", option, "--sparse", "--hole-detection=raw", "--sort=name")

    assert len(bundle) < 1 << 20
    assert read(put(tmp_path / "all", bundle + bundle)) == {path.name: path.read_bytes() for path in logs.iterdir()}


def test_zstd_with_a_long_window_or_skippable_frames(tmp_path):
    parameters = zstandard.ZstdCompressionParameters(window_log=28)
    compressor = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    long = compressor.compress(log()) + compressor.flush()
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0note"

    assert zstandard.get_frame_parameters(long).window_size == 1 << 28
    assert read(put(tmp_path / "a", long)) == read(put(tmp_path / "b", skippable + long + skippable)) == log()
    assert isinstance(read(put(tmp_path / "cut", long + skippable[:-1])), SetAside)


def test_what_holds_a_log_but_is_not_unpacked_gives_no_build(logs, lake):
    # What lz4 writes for a block that it leaves as it is: every line of the log shows.
    put(logs / "a.lz4", b"\x04\x22\x4d\x18\x60\x40\x82" + (len(log()) | 1 << 31).to_bytes(4, "little") + log())
    put(logs / "b.gz.gz", gzip.compress(gzip.compress(log(), 0)))

    pipeline.ingest(logs, lake)

    assert rows(lake, "logs", "status", "reason") == [
        ("not_a_log", "compressed twice: unpack it once"),
        ("not_a_log", "lz4, which is not read: use gzip, zstd, xz or bzip2, and tar or zip"),
    ]


@pytest.mark.parametrize("seconds", [-86400, 0, 10**10], ids=["1969", "1970", "2286"])
def test_any_file_time_will_do(logs, lake, seconds):
    for path in put(logs / "1.log", log(1)), put(logs / "2.tar", tarred(SECOND)), put(logs / "cut.gz", b"\x1f\x8b"):
        os.utime(path, (seconds, seconds))

    pipeline.ingest(logs, lake)

    assert pipeline.ingest([logs / "1.log", logs / "2.tar"], lake).unchanged == 2
    assert rows(lake, "builds", "package") == [("pkg1",), ("pkg3",)]
