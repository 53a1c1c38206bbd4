"""Sums over a state, taken on the device in a fixed order. One number for each sum comes back."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.tiles.cuda.device import THREADS, DeviceAmplitudes, blocks_for
from qlockstep.kernels import _native

_BLOCK_SIZE = 1 << _native.BLOCK_BITS
_SUMS_PER_LAUNCH = 8  # kSumsPerLaunch in measure_kernels.h


def outcome_weights(device: DeviceAmplitudes, position: int) -> tuple[float, float]:
    """Bitwise the CPU's, so that both draw the same outcomes."""
    zero, one = _folded(device, 2, _sum_blocks(device, position))
    return zero, one


def block_weights(device: DeviceAmplitudes, position: int) -> NDArray[np.float64]:
    weights = np.empty(2 * _sum_blocks(device, position))
    device.gpu.download(weights, device.reserve_data(0))
    return weights


def pauli_expectations(device: DeviceAmplitudes, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
    terms_by_x = defaultdict(list)
    for term, x in enumerate(x_masks):
        terms_by_x[x].append(term)
    values = np.empty(len(x_masks))
    for x, terms in terms_by_x.items():
        summed = device.all_qubits & ~(1 << x.bit_length() >> 1)
        for first in range(0, len(terms), _SUMS_PER_LAUNCH):
            group = terms[first : first + _SUMS_PER_LAUNCH]
            masks = [z_masks[term] for term in group] + [0] * (_SUMS_PER_LAUNCH - len(group))
            for term, total in zip(group, _sums(device, "sum_paulis", len(group), summed, x, *masks), strict=True):
                sign = -1 if (x & z_masks[term]).bit_count() % 4 in (1, 2) else 1
                values[term] = sign * (2 if x else 1) * total + 0.0
    return values


def random_overlaps(device: DeviceAmplitudes) -> NDArray[np.complex128]:
    return np.array(_sums(device, "sum_random_overlaps", _SUMS_PER_LAUNCH, device.all_qubits)).view(np.complex128)


def _sum_blocks(device: DeviceAmplitudes, position: int) -> int:
    """Leaves a row of sums for each outcome in the data, and returns its length."""
    half = 1 << device.qubits - 1
    block_size = min(half, _BLOCK_SIZE)
    blocks = half // block_size
    device.reserve_data(2 * 8 * blocks)
    device.launch("sum_blocks", blocks, 1 << position, block_size, shared_bytes=8 * block_size)
    return blocks


def _sums(device: DeviceAmplitudes, kernel: str, rows: int, summed: int, *arguments: int) -> list[float]:
    blocks = blocks_for(summed)
    device.reserve_data(_SUMS_PER_LAUNCH * 8 * blocks)
    device.launch(kernel, blocks, summed, *arguments, shared_bytes=8 * THREADS)
    return _folded(device, rows, blocks)


def _folded(device: DeviceAmplitudes, rows: int, row_size: int) -> list[float]:
    size = row_size
    while size > 1:
        kept = max(size // _BLOCK_SIZE, 1)
        device.launch("fold_rows", rows * kept, row_size, size, kept, shared_bytes=8 * size // kept)
        size = kept
    return device.download_numbers(rows, row_size)
