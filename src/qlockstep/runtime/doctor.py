"""Describes what this machine offers, for people to read."""

from qlockstep._sizes import format_bytes
from qlockstep.errors import GpuError, NoGpuError
from qlockstep.hardware import find_gpu, free_memory, simd_level, usable_cores
from qlockstep.kernels import _native
from qlockstep.runtime.calibration import current_calibration


def machine_report() -> str:
    simd, memory = simd_level(), free_memory()
    calibration = current_calibration(simd)
    rows = {
        "SIMD": f"{simd}, of {', '.join(_native.simd_levels())}",
        "Cores": str(usable_cores()),
        "Memory": f"{format_bytes(memory)} free, {_capacity(memory)}",
    }
    status = calibration.status
    try:
        gpu = find_gpu()
        free = gpu.free_memory()
    except (NoGpuError, GpuError) as error:
        rows["GPU"] = f"none is usable. {error}"
    else:
        rows["GPU"] = (
            f"{gpu.name} (sm_{gpu.compute_capability}, {gpu.multiprocessors} multiprocessors), "
            f"{format_bytes(free)} of {format_bytes(gpu.total_memory)} free, {_capacity(free)}"
        )
        if calibration.is_measured and not calibration.with_gpus(gpu.name, 1).gpu.is_measured:
            status += ", but not for this GPU. Run: qlockstep calibrate"
    rows["Calibration"] = status
    return "\n".join(f"{name + ':':13}{text}" for name, text in rows.items())


def _capacity(free_bytes: int) -> str:
    qubits = max((free_bytes // 16).bit_length() - 1, 0)
    return f"enough for a state of {qubits} qubits in double precision"
