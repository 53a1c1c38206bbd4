"""Internal. What the machine offers this process: instruction set, cores, memory and GPUs."""

from qlockstep.hardware.cores import usable_cores
from qlockstep.hardware.gpu import DeviceMemory, Gpu, Kernel
from qlockstep.hardware.gpu_search import find_gpu, find_gpus, gpu_is_started, has_cuda_extra
from qlockstep.hardware.memory import free_memory
from qlockstep.hardware.simd import simd_level

__all__ = [
    "DeviceMemory",
    "Gpu",
    "Kernel",
    "find_gpu",
    "find_gpus",
    "free_memory",
    "gpu_is_started",
    "has_cuda_extra",
    "simd_level",
    "usable_cores",
]
