"""Internal. What the machine offers this process: instruction set, cores and memory."""

from qlockstep.hardware.cores import usable_cores
from qlockstep.hardware.memory import free_memory
from qlockstep.hardware.simd import simd_level

__all__ = ["free_memory", "simd_level", "usable_cores"]
