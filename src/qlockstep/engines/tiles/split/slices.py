"""One rank's amplitudes, on the CPU or on a GPU. `_native.pyi` describes what the methods do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.interface import Amplitudes
from qlockstep.engines.tiles.cuda import CudaState, sums
from qlockstep.engines.tiles.cuda.device import blocks_for
from qlockstep.engines.tiles.cuda.sampling import DeviceSampler
from qlockstep.engines.tiles.state import CpuState
from qlockstep.kernels import _native


class HostSampler:
    def __init__(self, state: CpuState) -> None:
        self._state, self._blocks = state, _native.SumTree(state.amplitudes, state.threads)
        self.total = self._blocks.total

    def draw(
        self, totals: Sequence[float], own: int, qubits: int, shots: int, seed: int, place: int
    ) -> NDArray[np.uint64]:
        draws = qubits, shots, seed, place, self._state.threads
        return _native.sample_slice(self._state.amplitudes, self._blocks, totals, own, *draws)


@dataclass(frozen=True, slots=True)
class CpuSlice:
    state: CpuState

    @classmethod
    def zero(cls, qubits: int, allocated_qubits: int, single: bool, simd: str, threads: int) -> "CpuSlice":
        return cls(CpuState.zero(qubits, allocated_qubits, single, simd, threads))

    def copy(self) -> "CpuSlice":
        return CpuSlice(self.state.copy())

    def on_host(self) -> CpuState:
        return self.state

    def sampler(self) -> HostSampler:
        return HostSampler(self.state)

    def run(self, program: _native.Program, part: _native.Slice, progress: Callable[[float], None] | None) -> None:
        _native.run_program(program, self.state.amplitudes, self.state.simd, self.state.threads, progress, part)

    def packed(self, base: int, qubits: int, buffer: Amplitudes) -> Amplitudes:
        """Uses the buffer only if the amplitudes lie apart."""
        if qubits == buffer.size - 1:
            return self.state.amplitudes[base : base + buffer.size]
        _native.pack(self.state.amplitudes, base, qubits, buffer, self.state.threads)
        return buffer

    def unpack(self, base: int, qubits: int, buffer: Amplitudes) -> None:
        _native.unpack(self.state.amplitudes, base, qubits, buffer, self.state.threads)

    def permute(self, positions: Sequence[int]) -> None:
        _native.permute(self.state.amplitudes, positions, self.state.threads)

    def rescale(self, scale: float) -> None:
        _native.rescale(self.state.amplitudes, scale, self.state.threads)

    def block_weights(self, position: int) -> NDArray[np.float64]:
        return _native.block_weights(self.state.amplitudes, position, self.state.threads)

    def random_overlaps(self) -> NDArray[np.complex128]:
        return self.state.random_overlaps()


@dataclass(frozen=True, slots=True)
class CudaSlice:
    """Messages pass through the host, so MPI need not know of CUDA."""

    state: CudaState

    @classmethod
    def zero(cls, qubits: int, allocated_qubits: int, single: bool, simd: str, threads: int) -> "CudaSlice":
        return cls(CudaState.zero(qubits, allocated_qubits, single, simd, threads))

    def copy(self) -> "CudaSlice":
        return CudaSlice(self.state.copy())

    def on_host(self) -> CpuState:
        return self.state.on_host()

    def sampler(self) -> DeviceSampler:
        return DeviceSampler(self.state.device, self.state.threads)

    def run(self, program: _native.Program, part: _native.Slice, progress: Callable[[float], None] | None) -> None:
        device = self.state.device
        device.run(_native.GpuLowering(program, device.gpu.shared_bytes, part=part), progress)

    def packed(self, base: int, qubits: int, buffer: Amplitudes) -> Amplitudes:
        device = self.state.device
        address = device.reserve_data(buffer.nbytes)
        device.launch("pack_amplitudes", blocks_for(qubits), base, qubits, 0)
        device.gpu.download(buffer, address)
        return buffer

    def unpack(self, base: int, qubits: int, buffer: Amplitudes) -> None:
        device = self.state.device
        device.upload_data(buffer)
        device.launch("pack_amplitudes", blocks_for(qubits), base, qubits, 1)
        device.gpu.synchronize()

    def permute(self, positions: Sequence[int]) -> None:
        device, places = self.state.device, list(positions)
        for qubit, place in enumerate(places):
            if place != qubit:
                others = device.all_qubits ^ 1 << qubit ^ 1 << place
                device.launch("swap_qubits", blocks_for(others), others, 1 << qubit, 1 << place)
                places[places.index(qubit)], places[qubit] = place, qubit
        device.gpu.synchronize()

    def rescale(self, scale: float) -> None:
        device = self.state.device
        device.launch("rescale_amplitudes", blocks_for(device.all_qubits), device.all_qubits, scale)
        device.gpu.synchronize()

    def block_weights(self, position: int) -> NDArray[np.float64]:
        return sums.block_weights(self.state.device, position)

    def random_overlaps(self) -> NDArray[np.complex128]:
        return sums.random_overlaps(self.state.device)


Slice: TypeAlias = CpuSlice | CudaSlice
