"""Internal. The statevector engine's CUDA backend. It runs the CPU's own program, from kernels/dense/cuda/."""

from qlockstep.engines.dense.cuda.device import device_bytes
from qlockstep.engines.dense.cuda.state import CudaState

__all__ = ["CudaState", "device_bytes"]
