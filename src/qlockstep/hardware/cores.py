"""How many cores this process may keep busy."""

import math
import os
from functools import cache
from pathlib import Path

from qlockstep.hardware.cgroups import OWN_PROCESS, group_folders, read_text


def usable_cores(process: Path = OWN_PROCESS) -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min((allowed, *_quotas(process)))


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
