"""Turns what a state gives into the value of a save."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.saves import Quantity, Save

# A key, a number and a slot of a dictionary, and the lists that it is made from.
BYTES_PER_SPARSE_ENTRY = 160


def array_bytes(save: Save, single: bool) -> int:
    """Those of a value that has an entry for each index."""
    amplitude_bytes = 8 if single else 16
    match save.quantity:
        case Quantity.STATEVECTOR | Quantity.UNITARY | Quantity.PROBABILITIES:
            entry = 16 if save.quantity is Quantity.PROBABILITIES else amplitude_bytes
            return entry + BYTES_PER_SPARSE_ENTRY * save.is_sparse << len(save.qubits)
        case Quantity.DENSITY_MATRIX:
            return amplitude_bytes << 2 * len(save.qubits)
        case _:
            return 16 * len(save.indices)


def from_probabilities(save: Save, probabilities: NDArray[np.float64], noise: float) -> Any:
    if save.quantity is Quantity.SQUARED_AMPLITUDES:
        return probabilities[list(save.indices)]
    return sparse(probabilities, probabilities > noise) if save.is_sparse else probabilities


def sparse(values: NDArray[Any], is_kept: NDArray[np.bool_]) -> dict[int, Any]:
    return dict(zip(np.flatnonzero(is_kept).tolist(), values[is_kept].tolist(), strict=True))


def placed_indices(indices: Sequence[int], positions: Sequence[int]) -> list[int]:
    return [sum((index >> place & 1) << position for place, position in enumerate(positions)) for index in indices]
