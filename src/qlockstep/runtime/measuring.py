"""Has every engine measure its rates on this machine."""

import time
from pathlib import Path

from qlockstep.engines.rates import GpuRates, Rates
from qlockstep.engines.registry import ENGINES
from qlockstep.errors import GpuError, NoGpuError, RequestError
from qlockstep.hardware import find_gpu, free_memory, gpu_is_started, simd_level, usable_cores
from qlockstep.runtime.calibration import current_calibration, save

# The probes need room for the kernels and for a small state.
_LEAST_GPU_BYTES = 65 << 20


def calibrate() -> Path:
    simd = simd_level()
    try:
        return save(simd, _rates("cpu", simd, free_memory()), _gpu_rates(simd))
    except MemoryError:
        raise RequestError("Memory ran out during the calibration. Try again when the machine is idle.") from None


def _rates(backend: str, simd: str, free_bytes: int) -> Rates:
    measured = (engine.measured_rates(backend, simd, usable_cores(), free_bytes) for engine in ENGINES)
    return {name: table for tables in measured for name, table in tables.items()}


def _gpu_rates(simd: str) -> GpuRates | None:
    was_started, start = gpu_is_started(), time.perf_counter()
    try:
        gpu = find_gpu()
        free_bytes = min(gpu.free_memory(), free_memory())
    except (NoGpuError, GpuError):
        return None
    # A process starts the GPU only once. Compiling the kernels is left out, since they are then cached on disk.
    start_seconds = current_calibration(simd).gpu.start_seconds if was_started else time.perf_counter() - start
    return (
        GpuRates(gpu.name, start_seconds, _rates("cuda", simd, free_bytes)) if free_bytes > _LEAST_GPU_BYTES else None
    )
