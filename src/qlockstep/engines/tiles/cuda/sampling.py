"""Draws the CPU's shots from a state that stays on the device. A sum for each block comes back, and an index a shot."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.tiles.cuda.device import DeviceAmplitudes
from qlockstep.kernels import _native

# With their blocks, they fit the device's workspace.
_POINTS_AT_ONCE = 1 << 20


def sampling_bytes(qubits: int) -> int:
    """On the host: the blocks' sums, their tree, and where each block's shots start."""
    return 28 << max(qubits - _native.BLOCK_BITS, 0)


class DeviceSampler:
    """Has the methods of `HostSampler`."""

    def __init__(self, device: DeviceAmplitudes, threads: int) -> None:
        self._device, self._threads = device, threads
        self._block_size = 1 << min(device.qubits, _native.BLOCK_BITS)
        sums = np.empty((1 << device.qubits) // self._block_size)
        address = device.reserve_data(sums.nbytes)
        device.launch("weigh_blocks", len(sums), self._block_size, shared_bytes=8 * self._block_size)
        device.gpu.download(sums, address)
        self._blocks = _native.SumTree.over(sums)
        self.total = self._blocks.total

    def draw(
        self, totals: Sequence[float], own: int, qubits: int, shots: int, seed: int, place: int
    ) -> NDArray[np.uint64]:
        draws = qubits, shots, seed, place, self._threads
        return _native.sample_elsewhere(self._indices, self._blocks, totals, own, *draws)

    def _indices(self, blocks: NDArray[np.uint64], points: NDArray[np.float64]) -> NDArray[np.uint64]:
        device, indices = self._device, np.empty(len(points), np.uint64)
        for first in range(0, len(points), _POINTS_AT_ONCE):
            part = slice(first, first + _POINTS_AT_ONCE)
            own = blocks[part]
            starts = np.flatnonzero(np.concatenate([[True], own[1:] != own[:-1]]))
            hits = np.column_stack([starts.astype(np.uint64), own[starts]]).ravel()
            device.upload_data(np.concatenate([points[part].view(np.uint64), hits, [np.uint64(len(own))]]))
            device.launch("locate_points", len(starts), self._block_size, len(own), shared_bytes=8 * self._block_size)
            device.gpu.download(indices[part], device.reserve_data(0))
        return indices
