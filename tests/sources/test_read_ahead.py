import threading

import pytest
from archives import put

from pipeline.sources import local
from pipeline.sources.ahead import read_ahead
from pipeline.sources.entries import SMALL_FILE, File


@pytest.mark.parametrize(("slow_ns", "uses_threads"), [(-(10**9), True), (10**12, False)], ids=["cold", "warm"])
def test_threads_read_only_a_disk_that_is_slow_and_keep_the_order(logs, monkeypatch, slow_ns, uses_threads):
    contents = [b"%d" % number for number in range(300)]
    files = [local.LOCAL.stat(str(put(logs / content.decode(), content))) for content in contents]
    (logs / "200").unlink()
    readers, read = set(), local._read_small
    monkeypatch.setattr(local, "_SLOW_NS", slow_ns)
    monkeypatch.setattr(local, "_read_small", lambda file: readers.add(threading.current_thread()) or read(file))

    assert list(local.LOCAL.read_small(files)) == [*contents[:200], None, *contents[201:]]
    assert (len(readers) > 1) == uses_threads


def test_only_a_few_large_files_are_held():
    files = iter([File("a", SMALL_FILE, 0)] * 100)

    next(read_ahead(lambda file: b"", files, threads=32))

    assert len(list(files)) >= 95
