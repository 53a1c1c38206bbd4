"""Flat programs on a GPU. They are never faster there, and run there when the cuda backend is asked for."""

import struct
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.interface import Progress
from qlockstep.hardware import Kernel, find_gpu
from qlockstep.kernels import _native

# The first two are those of lanes/cuda/lanes.cu.
_THREADS = 256
_WARP = 32
# For the states of one launch, and again for their clbits. A launch takes about this many multiply-adds at most.
_ROUND_BYTES = 16 << 20
_ROUND_WORK = 1e10
DEVICE_BYTES = 4 * _ROUND_BYTES
START_SECONDS = 1e-3


class DeviceProgram:
    def __init__(self, program: _native.LaneProgram, angles: Angles, simd: str) -> None:
        self._program, self._gpu = program, find_gpu()
        arrays = [own + bytes(-len(own) % 8) for own in program.arrays(angles, simd)]
        *offsets, size = accumulate(map(len, arrays), initial=0)
        self._arrays = self._gpu.allocate(size)
        self._gpu.upload(self._arrays.address, np.frombuffer(b"".join(arrays), np.uint8))
        addresses = (self._arrays.address + offset for offset in offsets)
        self._steps = struct.pack("4Q4I", *addresses, program.steps, program.num_qubits, program.memory_words, 0)

    def pairs(self) -> NDArray[np.float64]:
        """The parts of the state, for `LaneProgram.finish`."""
        pairs = np.empty(2 << self._program.num_qubits)
        state = self._gpu.allocate(pairs.nbytes)
        self._launch("lane_state", 1, state.address)
        self._gpu.download(pairs, state.address)
        return pairs

    def add_shots(self, key: int, shots: range, tallies: _native.LaneTallies, progress: Progress) -> bool:
        """As `LaneProgram.add_shots`."""
        gpu, words, state_bytes = self._gpu, self._program.memory_words, 16 << self._program.num_qubits
        most = min(_ROUND_BYTES / max(state_bytes, 8 * words), _ROUND_WORK / (self._program.multiply_adds + 1))
        size = _WARP * max(int(min(most, len(shots) + _WARP)) // _WARP, 1)
        states, memory = gpu.allocate(size * state_bytes), gpu.allocate(8 * (1 + size * words))
        for done in range(0, len(shots), size):
            count = min(size, len(shots) - done)
            gpu.clear(memory)
            places = states.address, memory.address + 8, memory.address
            self._launch("lane_shots", -(-count // _THREADS), *places, key, shots[done], count)
            written = np.empty(1 + count * words, np.uint64)
            gpu.download(written, memory.address)
            if written[0]:
                return False
            tallies.add(written[1:])
            if progress:
                progress((done + count) / len(shots))
        return True

    def _launch(self, name: str, blocks: int, *numbers: int) -> None:
        arguments = self._steps + struct.pack(f"{len(numbers)}Q", *numbers)
        self._gpu.launch(Kernel("lanes/cuda/lanes.cu", (), name), blocks, _THREADS, 0, arguments)
