"""Builds the statevector of independent regions in place."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np

from qlockstep.engines.interface import Amplitudes
from qlockstep.kernels import _native


def join_state(
    allocation: Amplitudes, held: Sequence[int], state: Amplitudes, qubits: Sequence[int], threads: int
) -> list[int]:
    """Multiplies the state of the qubits `held`, at the start of `allocation`, by that of other `qubits`.

    Returns the qubits that it then holds; all lists ascend. The state only grows as far as it must, so all joins
    together touch at most twice its final size.
    """
    joined = sorted([*held, *qubits])
    grown = allocation[: 1 << len(joined)]
    spread_state(grown, (bisect_left(joined, qubit) for qubit in held), threads)
    positions = [bisect_left(joined, qubit) for qubit in qubits]
    _native.prepare(grown, positions, state.astype(np.complex128, copy=False), threads)
    return joined


def spread_state(allocation: Amplitudes, positions: Iterable[int], threads: int) -> None:
    """Moves the state at the start of the array to these bits of the index. All other qubits end as 0."""
    mask = sum(1 << position for position in positions)
    if mask & (mask + 1):
        _native.spread(allocation, mask, threads)
