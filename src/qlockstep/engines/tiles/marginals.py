"""The probabilities of some qubits. Sums take the lowest qubit first, so that slices of a state give the same bits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.interface import Amplitudes

# These amplitudes, and all that is made of them, stay in the cache.
_AT_ONCE = 1 << 15


def marginal(amplitudes: Amplitudes, qubits: int) -> NDArray[np.float64]:
    """For the qubits of a mask. It needs as much again as its result, for each qubit above them that it sums."""
    probabilities = np.empty(1 << qubits.bit_count())
    _fill(probabilities, amplitudes, qubits)
    return probabilities


def _fill(probabilities: NDArray[np.float64], amplitudes: Amplitudes, qubits: int) -> None:
    half = len(amplitudes) // 2
    if len(amplitudes) <= _AT_ONCE:
        squares = np.square(amplitudes.view(amplitudes.real.dtype), dtype=np.float64)
        probabilities[:] = summed(squares, qubits << 1)
    elif qubits & half:
        for own, part in zip(probabilities.reshape(2, -1), amplitudes.reshape(2, -1), strict=True):
            _fill(own, part, qubits ^ half)
    else:
        _fill(probabilities, amplitudes[:half], qubits)
        probabilities += marginal(amplitudes[half:], qubits)


def summed(values: NDArray[np.float64], kept: int) -> NDArray[np.float64]:
    """Over all bits of the index but those of a mask."""
    run = 1
    for bit in range(len(values).bit_length() - 1):
        if kept >> bit & 1:
            run *= 2
        else:
            pairs = values.reshape(-1, 2, run)
            values = (pairs[:, 0] + pairs[:, 1]).ravel()
    return values


def in_order(probabilities: NDArray[np.float64], positions: Sequence[int]) -> NDArray[np.float64]:
    """Takes those of the ascending positions, and makes the first of the list the lowest bit."""
    descending = sorted(positions, reverse=True)
    return probabilities.reshape((2,) * len(positions)).transpose(list(map(descending.index, positions[::-1]))).ravel()


def subsets(bits: Sequence[int]) -> NDArray[np.int64]:
    """Entry i has `bits[k]` set for each bit k of i."""
    indices = np.zeros(1, np.int64)
    for bit in bits:
        indices = np.concatenate([indices, indices | 1 << bit])
    return indices
