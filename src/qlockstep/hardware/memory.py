"""How much more memory this process can take without swapping or being killed."""

from collections.abc import Iterator
from pathlib import Path

import psutil

from qlockstep.hardware.cgroups import OWN_PROCESS, group_folders, read_text

# The limit, the usage and the prefix of the lines in memory.stat that include child groups; version 2, then 1.
_GROUP_FILES = (("memory.max", "memory.current", ""), ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"))
# Version 1 writes "no limit" as a number just under 2**63.
_NO_LIMIT = 2**62


def free_memory(process: Path = OWN_PROCESS) -> int:
    """In bytes. File cache counts as free, since the system gives it up on demand."""
    return max(0, min((psutil.virtual_memory().available, *_room_in_groups(process), *_room_in_address_space())))


def _room_in_groups(process: Path) -> Iterator[int]:
    for folder in group_folders("memory", process):
        for limit_file, usage_file, prefix in _GROUP_FILES:
            limit = read_text(folder / limit_file).strip()
            if limit.isdigit() and int(limit) < _NO_LIMIT:
                usage = int(read_text(folder / usage_file) or 0)
                statistics = dict(line.split() for line in read_text(folder / "memory.stat").splitlines())
                cache = sum(int(statistics.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
                yield int(limit) - max(0, usage - cache)


def _room_in_address_space() -> Iterator[int]:
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            yield limit - process.memory_info().vms
