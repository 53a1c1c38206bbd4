"""The CUDA backend of the tile kernels. It runs the CPU's own program, from kernels/dense/cuda/."""

from qlockstep.engines.tiles.cuda.device import device_bytes
from qlockstep.engines.tiles.cuda.state import CudaState

__all__ = ["CudaState", "device_bytes"]
