"""How many cores this process may keep busy."""

import math
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from qlockstep.hardware.cgroups import OWN_PROCESS, group_folders, read_text


def allowed_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def usable_cores(process: Path = OWN_PROCESS) -> int:
    return min((len(allowed_cores()), *_quotas(process)))


def shared_cores(own: set[int], on_host: Sequence[set[int]], process: Path = OWN_PROCESS) -> int:
    """This process's share, given the allowed cores of all the job's processes on its host, itself included."""
    rivals = sum(not own.isdisjoint(cores) for cores in on_host)
    return max(1, min((len(own) // rivals, *(quota // len(on_host) for quota in _quotas(process)))))


@cache
def _quotas(process: Path) -> tuple[int, ...]:
    """Each group's share of CPU time, in cores. Read once, as reading takes longer than a small circuit."""
    quotas = []
    for folder in group_folders("cpu", process):
        version_1 = (read_text(folder / name).strip() for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
        quota, period = read_text(folder / "cpu.max").split() or version_1
        if quota.isdigit() and period.isdigit():
            quotas.append(math.ceil(int(quota) / int(period)))
    return tuple(quotas)
