import os

import pytest

from pipeline.workers import limits, process
from pipeline.workers.start import default_workers

V1 = "4:memory:/docker/ab\n3:cpu,cpuacct:/docker/ab\n1:name=systemd:/docker/ab\n0::/"
GIB = 1 << 30


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Of 16 cores and 64 GiB, with these files of control groups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 64 * GIB // 4096, "SC_PAGE_SIZE": 4096}.get)
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "_MOUNT", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("files", "workers"),
    [
        ({}, 16),
        ({"own": "0::/", "cpu.max": "max 100000", "memory.max": "max"}, 16),
        ({"own": "0::/", "cpu.max": "250000 100000"}, 3),
        ({"own": "0::/", "cpu.max": "10000 100000"}, 1),
        ({"own": "0::/a/b", "a/cpu.max": "200000 100000", "a/b/cpu.max": "800000 100000"}, 2),
        ({"own": "0::/", "memory.max": 2 * GIB}, 2),
        ({"own": "0::/a", "a/memory.max": "max", "a/memory.high": GIB // 4}, 1),
        ({"own": V1, "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 16),
        ({"own": V1, "cpu,cpuacct/cpu.cfs_quota_us": 400000, "cpu,cpuacct/cpu.cfs_period_us": 100000}, 4),
        ({"own": V1, "memory/memory.limit_in_bytes": 2**63 - 4096, "memory/docker/ab/memory.limit_in_bytes": GIB}, 1),
    ],
)
def test_the_number_of_workers_fits_the_lowest_limit(machine, files, workers):
    machine(files)

    assert default_workers() == workers


def test_workers_under_a_quota_are_not_tied_to_the_first_cores(machine):
    machine({"own": "0::/", "cpu.max": "200000 100000"})

    assert process._cores_for(default_workers()) == [None, None]
