"""zip, xz, bzip2 and notebooks."""

import bz2
import gzip
import io
import json
import lzma
import random
import struct
import tracemalloc
import zipfile

import pytest
from archives import log, put, rows, tarred
from questions import ask
from zipping import zipped

import pipeline
from pipeline.sources.contents import SetAside, read_given

METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
TWO = {"1.log": log(1), "job/2 é.log": log(2)}


def read(stored, limit=1 << 20):
    return {name.removeprefix("a/"): content for name, content in read_given("a", io.BytesIO(stored), limit)}


def notebook(*cells):
    cells = [{"cell_type": "code", "outputs": outputs, "source": ["# Successfully built x"]} for outputs in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "Hi"}, *cells], "nbformat": 4}, indent=1).encode()


def stream(text):
    return {"output_type": "stream", "text": text}


@pytest.mark.parametrize("method", METHODS)
def test_a_zip_gives_its_members(method):
    assert read(zipped({"job/": b"", "empty": b""} | TWO, method)) == {"empty": b""} | TWO


@pytest.mark.parametrize("compress", [lzma.compress, bz2.compress])
def test_a_tar_and_its_members_may_be_xz_or_bzip2(compress):
    packed = {name: compress(content) for name, content in TWO.items()}

    assert read(compress(tarred(packed))) == read(zipped(packed)) == TWO


def test_every_format_is_ingested_once_and_read_again_by_show_and_grep(logs, lake):
    texts = [log(number, fails=True) for number in range(5)]
    put(logs / "a.zip", zipped({"0_build.txt": texts[0], "b.gz": gzip.compress(texts[1])}))
    put(logs / "b.xz", lzma.compress(texts[2]))
    put(logs / "c.tar.bz2", bz2.compress(tarred({"c.log": texts[3]})))
    put(logs / "d.ipynb", notebook([stream(texts[4].decode().splitlines(keepends=True))]))

    pipeline.ingest(logs, lake)

    assert rows(lake, "builds", "package", "path")[0] == ("pkg0", f"{logs}/a.zip/0_build.txt")
    assert sum(pipeline.ingest(logs, lake).files.values()) == 0
    assert [ask(lake, "show", f"pkg{number}", "--log").raw for number in range(5)] == texts
    assert len(ask(lake, "grep", "numpy", "-l").out.splitlines()) == 5


def test_a_bad_member_of_a_zip_costs_only_itself():
    bundle = bytearray(zipped({"spoilt": log(7), "locked": log(8), "big": bytes(2**21), "zip": zipped(TWO)} | TWO, 0))
    bundle[bundle.index(b"pkg7")] ^= 1
    bundle[bundle.rindex(b"locked") - 38] |= 1  # its flags, in the list of members

    members = read(bundle)

    assert {name: members.pop(name).reason.split(",")[0][:15] for name in ("spoilt", "locked", "big", "zip")} == {
        "spoilt": "it is corrupt",
        "locked": "it is encrypted",
        "big": "over 1 MiB unpa",
        "zip": "a bundle inside",
    }
    assert members == TWO


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_member_that_lies_about_its_size_is_not_unpacked(method):
    bundle = bytearray(zipped({"bomb": bytes(20 << 20)}, method))
    struct.pack_into("<I", bundle, bundle.rindex(b"PK\1\2") + 24, 100)

    tracemalloc.start()
    members, (_, peak) = read(bundle), tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (members["bomb"].status, peak < 8 << 20) == ("unreadable", True)


def test_members_that_share_their_bytes_are_refused():
    bundle = bytearray(zipped(TWO))
    struct.pack_into("<I", bundle, bundle.rindex(b"PK\1\2") + 42, 0)

    assert "overlap" in read(bundle)["a"].reason


@pytest.mark.parametrize(
    "whole", [*(zipped(TWO, method) for method in METHODS), lzma.compress(log(1)), bz2.compress(log(1))], ids=range(6)
)
def test_a_flipped_byte_gives_a_reason_and_never_other_text(whole):
    rng = random.Random(0)
    for _ in range(300):
        spoilt = bytearray(whole)
        spoilt[rng.randrange(10, len(whole))] ^= rng.randrange(1, 256)

        assert all(isinstance(each, SetAside) or each in TWO.values() for each in read(bytes(spoilt)).values())


def test_a_notebook_gives_what_its_cells_printed():
    error = {"output_type": "error", "traceback": ["Traceback", "KeyError: 1"]}
    picture = {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}}
    stored = notebook([stream("Collec"), stream(["ting é\n", "no end"])], [], [picture, error])

    printed = "Collecting é\nno end\n<Figure>\nTraceback\nKeyError: 1\n".encode()
    assert read(stored) == read(b"\xef\xbb\xbf" + stored) == read(gzip.compress(stored)) == {"a": printed}


@pytest.mark.parametrize("text", [b'{"metadata": 1}\n{"metadata": 2}\n', b'{"cells": [1]}', b"BZh9 is no bzip2\n"])
def test_what_only_starts_alike_stays_as_it_is(text):
    assert read(text) == {"a": text}
