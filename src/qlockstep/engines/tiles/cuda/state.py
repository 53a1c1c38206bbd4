"""A state in a GPU's memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.interface import Amplitudes
from qlockstep.engines.tiles.cuda import sums
from qlockstep.engines.tiles.cuda.device import THREADS, DeviceAmplitudes, blocks_for
from qlockstep.engines.tiles.cuda.sampling import DeviceSampler
from qlockstep.engines.tiles.state import CpuState, noise_weight
from qlockstep.hardware import find_gpu
from qlockstep.kernels import _native

# A prepared state goes to the device in runs of 2**this amplitudes, so that it needs no second state's room.
_PREPARED_RUN_BITS = 20
_GATHERED_AT_ONCE = 1 << 20
# Ctrl-C waits for a launch.
_PRODUCTS_AT_ONCE = 128
_WEIGHTED_PRODUCT = np.dtype([("x", np.uint64), ("z", np.uint64), ("weight", np.float64)])


@dataclass(slots=True)
class CudaState:
    """Implements `State`. Outputs share one copy on the host, until the state changes."""

    device: DeviceAmplitudes
    allocated_qubits: int
    simd: str
    threads: int
    _on_host: CpuState | None = None

    @classmethod
    def zero(cls, qubits: int, allocated_qubits: int, single: bool, simd: str, threads: int) -> "CudaState":
        device = DeviceAmplitudes(find_gpu(), qubits, single)
        device.gpu.clear(device.memory)
        device.gpu.upload(device.memory.address, np.ones(1, np.complex64 if single else np.complex128))
        return cls(device, allocated_qubits, simd, threads)

    @property
    def noise_weight(self) -> float:
        return noise_weight(self.device.single)

    def copy(self) -> "CudaState":
        copied = DeviceAmplitudes(self.device.gpu, self.device.qubits, self.device.single)
        copied.gpu.copy(copied.memory, self.device.memory)
        copied.gpu.synchronize()
        return CudaState(copied, copied.qubits, self.simd, self.threads)

    def run(self, program: _native.Program, progress: Callable[[float], None] | None) -> None:
        self._on_host = None
        self.device.run(_native.GpuLowering(program, self.device.gpu.shared_bytes), progress)

    def prepare(self, positions: Sequence[int], amplitudes: NDArray[np.complex128]) -> None:
        self._on_host = None
        device, ascending, width = self.device, sorted(positions), len(positions)
        axes = [width - 1 - positions.index(position) for position in reversed(ascending)]
        entries = amplitudes.reshape((2,) * width).transpose(axes)
        prepared, high = sum(1 << position for position in positions), ascending[_PREPARED_RUN_BITS:]
        within_run = device.all_qubits & ~sum(1 << position for position in high)
        for run in reversed(range(1 << len(high))):
            bits = [run >> place & 1 for place in range(len(high))]
            device.upload_data(np.ascontiguousarray(entries[tuple(reversed(bits))]))
            base = sum(bit << position for bit, position in zip(bits, high, strict=True))
            first_entry = run << _PREPARED_RUN_BITS
            device.launch("prepare_qubits", blocks_for(within_run), within_run, base, prepared, first_entry, 0)
        others = device.all_qubits & ~prepared
        device.launch("prepare_qubits", blocks_for(others), others, 0, prepared, 0, 1)
        device.gpu.synchronize()

    def outcome_weights(self, position: int) -> tuple[float, float]:
        return sums.outcome_weights(self.device, position)

    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None:
        self._on_host, qubit = None, 1 << position
        others, source = self.device.all_qubits ^ qubit, outcome * qubit
        kept = 0 if reset else source
        scale = 1 / math.sqrt(weight)
        self.device.launch("collapse_qubit", blocks_for(others), others, source, kept, kept ^ qubit, scale)
        self.device.gpu.synchronize()

    def sample(self, qubits: int, shots: int, seed: int, place: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        sampler = DeviceSampler(self.device, self.threads)
        pairs = sampler.draw([sampler.total], 0, qubits, shots, seed, place)
        return pairs[::2].copy(), pairs[1::2].copy()

    def pauli_expectations(self, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        return sums.pauli_expectations(self.device, x_masks, z_masks)

    def add_products(
        self, x_masks: Sequence[int], z_masks: Sequence[int], weights: Sequence[float], receiving: int, value: int = 1
    ) -> None:
        self._on_host, device = None, self.device
        terms = np.array(sorted(zip(x_masks, z_masks, weights, strict=True)), _WEIGHTED_PRODUCT)
        others = device.all_qubits ^ 1 << receiving
        for first in range(0, len(terms), _PRODUCTS_AT_ONCE):
            device.upload_data(own := terms[first : first + _PRODUCTS_AT_ONCE])
            device.launch("add_products", blocks_for(others), others, value << receiving, len(own))
            device.gpu.synchronize()

    def expectations_within(self, live: int, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        return self.pauli_expectations(x_masks, z_masks)

    def amplitudes_at(self, indices: NDArray[np.int64]) -> Amplitudes:
        device = self.device
        amplitudes: Amplitudes = np.zeros(len(indices), np.complex64 if device.single else np.complex128)
        amplitudes.view(np.int64)[:: amplitudes.itemsize // 8] = indices
        for first in range(0, len(indices), _GATHERED_AT_ONCE):
            run = amplitudes[first : first + _GATHERED_AT_ONCE]
            device.upload_data(run)
            device.launch("gather_amplitudes", -(-len(run) // THREADS), len(run))
            device.gpu.download(run, device.reserve_data(0))
        return amplitudes

    def marginal(self, qubits: int) -> NDArray[np.float64]:
        return self.on_host().marginal(qubits)

    def fingerprint(self) -> tuple[float, ...]:
        return tuple(np.abs(sums.random_overlaps(self.device)).tolist())

    def into_statevector(self, active_qubits: int) -> Amplitudes:
        return self.on_host().into_statevector(active_qubits)

    def on_host(self) -> CpuState:
        if self._on_host is None:
            device = self.device
            host = CpuState.zero(device.qubits, self.allocated_qubits, device.single, self.simd, self.threads)
            device.gpu.download(host.amplitudes, device.memory.address)
            self._on_host = host
        return self._on_host
