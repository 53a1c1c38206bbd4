"""Describes the machine and the process. It needs only NumPy, so that any worker can call it."""

import os
import platform
import re
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

import qlockstep
from qlockstep.bench.gpu import Gpu
from qlockstep.bench.records import Environment

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "QULACS_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)
_RECORDED_VARIABLES = (*THREAD_VARIABLES, "OMP_PROC_BIND", "OMP_WAIT_POLICY", "CUDA_VISIBLE_DEVICES", "QLOCKSTEP_SIMD")


def allowed_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def usable_cores() -> int:
    cores = len(allowed_cores())
    quota = _field("/sys/fs/cgroup/cpu.max", r"^(\d+ \d+)")
    if quota is None:
        return cores
    share, period = map(int, quota.split())
    return min(cores, -(-share // period))


def this_machine() -> Environment:
    cpu = _field("/proc/cpuinfo", r"^model name\s*: (.*)") or platform.processor() or platform.machine()
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return Environment(host=platform.node(), system=system, cpu=cpu, cores=usable_cores())


def this_process(packages: Iterable[str], gpu: Gpu | None) -> Environment:
    versions = {"qlockstep": qlockstep.__version__, "numpy": np.__version__}
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    blas = getattr(np.__config__, "CONFIG", {}).get("Build Dependencies", {}).get("blas", {})
    own: dict[str, Any] = {
        "gpu": gpu and gpu.name,
        "driver": gpu and gpu.driver,
        "python": platform.python_version(),
        "blas": f"{blas['name']} {blas.get('version', '')}" if "name" in blas else None,
        "variables": {name: os.environ[name] for name in _RECORDED_VARIABLES if name in os.environ},
        "versions": versions,
    }
    return Environment(**vars(this_machine()) | own)


def cpu_seconds() -> float:
    """Of all threads, and of the child processes that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def forget_peak_memory() -> None:
    """Only Linux can. Elsewhere the peak is that of the worker's whole life."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def peak_memory() -> int:
    if kibibytes := _field("/proc/self/status", r"^VmHWM:\s*(\d+)"):
        return 1024 * int(kibibytes)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _field(file: str, pattern: str) -> str | None:
    try:
        match = re.search(pattern, Path(file).read_text(errors="replace"), re.MULTILINE)
    except OSError:
        return None
    return match and match[1]
