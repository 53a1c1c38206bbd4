"""A state's amplitudes in a GPU's memory, and launches on them."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.hardware import DeviceMemory, Gpu, Kernel
from qlockstep.kernels import _native

THREADS = 256
# Fills any GPU. It is a constant so that sums take the same order on all of them.
_MAX_BLOCKS = 4096
# For the kernels' machine code and the tables of one batch.
_WORKSPACE_BYTES = 64 << 20


def device_bytes(qubits: int, single: bool) -> int:
    """A state with its workspace, apart from the circuit's own wide matrices and diagonals."""
    block_sums = 8 << max(qubits - _native.BLOCK_BITS, 0)
    return _state_bytes(qubits, single) + block_sums + _WORKSPACE_BYTES


def blocks_for(qubits: int) -> int:
    """For a kernel that shares the subsets of this mask among its threads."""
    return min(max((1 << qubits.bit_count()) // THREADS, 1), _MAX_BLOCKS)


def _state_bytes(qubits: int, single: bool) -> int:
    return (8 if single else 16) << max(qubits, _native.MIN_GPU_QUBITS)


class DeviceAmplitudes:
    """They start undefined. Beside them lies `data`, the one buffer for whatever else a kernel reads or writes."""

    def __init__(self, gpu: Gpu, qubits: int, single: bool) -> None:
        self.gpu = gpu
        self.qubits = qubits
        self.single = single
        self.memory = gpu.allocate(_state_bytes(qubits, single))
        self._data: DeviceMemory | None = None
        self._options = (f"-DQLOCKSTEP_REAL={'float' if single else 'double'}",)

    @property
    def all_qubits(self) -> int:
        return (1 << self.qubits) - 1

    def reserve_data(self, size: int) -> int:
        """Returns the buffer's address. Growing it loses its contents."""
        if self._data is None or self._data.size < size:
            self._data = None
            self._data = self.gpu.allocate(size)
        return self._data.address

    def upload_data(self, array: NDArray[Any]) -> None:
        self.gpu.upload(self.reserve_data(array.nbytes), array)

    def launch(self, name: str, blocks: int, *arguments: int | float, shared_bytes: int = 0) -> None:
        """For the kernels of measure_kernels.h."""
        layout = "".join("d" if isinstance(argument, float) else "Q" for argument in arguments)
        self._launch(name, blocks, THREADS, shared_bytes, struct.pack(layout, *arguments))

    def run(self, lowering: _native.GpuLowering, progress: Callable[[float], None] | None = None) -> None:
        launches, data, scratch_bytes = lowering.next_batch()
        while launches:
            self.reserve_data(data.nbytes + scratch_bytes)
            self.upload_data(data)
            for launch in launches:
                self._launch(launch.kernel, launch.blocks, launch.threads, launch.shared_bytes, launch.arguments)
            done = lowering.done
            launches, data, scratch_bytes = lowering.next_batch()  # while the device works
            self.gpu.synchronize()
            if progress:
                progress(done)

    def _launch(self, name: str, blocks: int, threads: int, shared_bytes: int, arguments: bytes) -> None:
        buffers = struct.pack("QQ", self.memory.address, self._data.address if self._data else 0)
        self.gpu.launch(
            Kernel("dense/cuda/dense.cu", self._options, name), blocks, threads, shared_bytes, buffers + arguments
        )

    def download_numbers(self, count: int, stride: int) -> list[float]:
        """The doubles of the data that lie `stride` doubles apart."""
        numbers = np.empty(count)
        for index in range(count):
            self.gpu.download(numbers[index : index + 1], self.reserve_data(0) + 8 * stride * index)
        return list(map(float, numbers))
