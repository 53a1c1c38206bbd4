"""Cores and memory under made-up control groups."""

import os
from types import SimpleNamespace

import psutil
import pytest

from qlockstep.hardware import free_memory, usable_cores

VERSION_1 = ("4:cpu,memory:/job/step", "cgroup cgroup rw,cpu,memory")
VERSION_2 = ("0::/job/step", "cgroup2 cgroup2 rw")
MACHINE_BYTES = 10**6


@pytest.fixture(autouse=True)
def made_up_machine(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=MACHINE_BYTES))


def process_in(folder, version, files, root="/"):
    group, filesystem = version
    for name, text in files.items():
        file = folder / "mount point" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text + "\n")
    mount_point = str(folder / "mount point").replace(" ", r"\040")
    (folder / "cgroup").write_text(group + "\n")
    (folder / "mountinfo").write_text(f"1 0 8:1 / / rw - ext4  rw\n2 1 0:3 {root} {mount_point} rw - {filesystem}\n")
    return folder


def test_a_system_without_groups(tmp_path):
    assert (usable_cores(tmp_path), free_memory(tmp_path)) == (8, MACHINE_BYTES)


def test_version_2_takes_the_tightest_ancestor_and_counts_cache_as_free(tmp_path):
    files = {
        "job/step/cpu.max": "max 100000",
        "job/step/memory.max": "max",
        "job/cpu.max": "250000 100000",
        "job/memory.max": "5000",
        "job/memory.current": "3000",
        "job/memory.stat": "anon 2000\nshmem 300\nactive_file 200\ninactive_file 500",
    }
    process = process_in(tmp_path, VERSION_2, files)
    assert (usable_cores(process), free_memory(process)) == (3, 2700)


def test_version_1_in_a_container_that_sees_only_its_own_group(tmp_path):
    files = {
        "cpu.cfs_quota_us": "50000",
        "cpu.cfs_period_us": "100000",
        "memory.limit_in_bytes": "5000",
        "memory.usage_in_bytes": "3000",
        "memory.stat": "inactive_file 1\ntotal_inactive_file 500",
    }
    process = process_in(tmp_path, VERSION_1, files, root="/job/step")
    assert (usable_cores(process), free_memory(process)) == (1, 2500)


def test_version_1_without_limits(tmp_path):
    files = {"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000", "memory.limit_in_bytes": str(2**63 - 4096)}
    process = process_in(tmp_path, VERSION_1, files)
    assert (usable_cores(process), free_memory(process)) == (8, MACHINE_BYTES)
