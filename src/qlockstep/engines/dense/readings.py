"""The amplitudes, the probabilities and the density matrix that a task wants of the states at the ends of branches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.wires import bits_of
from qlockstep.engines.branching.offers import most_branches
from qlockstep.engines.interface import Amplitudes, Answers, Site, Task
from qlockstep.engines.tiles.marginals import in_order, subsets
from qlockstep.engines.tiles.state import State
from qlockstep.kernels import _native


def readings_bytes(task: Task, site: Site) -> int:
    if not task.wants_marginals:
        return 0
    total, driven, has_sum = 0, task.used.driven, most_branches(task) > 1
    if qubits := task.density_qubits:
        copies = 1 + has_sum + (not driven.issuperset(qubits))
        total += copies * (8 if site.single else 16) << 2 * len(qubits)
    if qubits := task.probability_qubits:
        is_plain = list(qubits) == sorted(driven)
        ranks = site.crew.size if site.crew and len(qubits) < len(driven) else 1
        # Partial sums, and copies in the order that was asked for.
        copies = 1 + has_sum + (0 if is_plain else 3 * ranks + len(driven.difference(qubits)))
        total += copies * 8 << len(qubits)
    return total


class Readings:
    """Writes them into the answers. A qubit that is not active is 0."""

    def __init__(self, task: Task, active: Sequence[int], answers: Answers) -> None:
        self._task, self._answers = task, answers
        self._positions = {qubit: position for position, qubit in enumerate(active)}

    def add(self, state: State, probability: float) -> None:
        task, answers = self._task, self._answers
        if task.amplitude_indices:
            answers.amplitudes = self._amplitudes(state, task.amplitude_indices)
        if task.probability_qubits is not None:
            own = self._probabilities(state, task.probability_qubits)
            answers.probabilities = _weighted_sum(answers.probabilities, own, probability)
        if task.density_qubits is not None:
            matrix = self._matrix(state, task.density_qubits)
            answers.density_matrix = _weighted_sum(answers.density_matrix, matrix, probability)

    def _amplitudes(self, state: State, indices: Sequence[int]) -> Amplitudes:
        idle = ~sum(1 << qubit for qubit in self._positions)
        places = [0 if index & idle else sum(1 << self._positions[q] for q in bits_of(index)) for index in indices]
        amplitudes = state.amplitudes_at(np.array(places, np.int64))
        amplitudes[[bool(index & idle) for index in indices]] = 0
        # Ranks may differ in the sign of a zero.
        amplitudes += 0
        return amplitudes

    def _probabilities(self, state: State, qubits: Sequence[int]) -> NDArray[np.float64]:
        positions, places = self._of_active(qubits)
        own = in_order(state.marginal(sum(1 << position for position in positions)), positions)
        if len(places) == len(qubits):
            return own
        probabilities = np.zeros(1 << len(qubits))
        probabilities[subsets(places)] = own
        return probabilities

    def _matrix(self, state: State, qubits: Sequence[int]) -> Amplitudes:
        (positions, places), host = self._of_active(qubits), state.on_host()
        own = _native.reduced_matrix(host.amplitudes, positions, host.threads).reshape(1 << len(positions), -1)
        if len(places) == len(qubits):
            return own
        matrix: Amplitudes = np.zeros((1 << len(qubits),) * 2, own.dtype)
        matrix[np.ix_(subsets(places), subsets(places))] = own
        return matrix

    def _of_active(self, qubits: Sequence[int]) -> tuple[list[int], list[int]]:
        """Their positions in the state, and their places in the list."""
        places = [place for place, qubit in enumerate(qubits) if qubit in self._positions]
        return [self._positions[qubits[place]] for place in places], places


def _weighted_sum(total: NDArray[Any] | None, own: NDArray[Any], weight: float) -> NDArray[Any]:
    if weight != 1:
        # As real numbers, since NumPy's complex product differs between machines.
        parts = own.view(own.real.dtype)
        parts *= weight
    if total is not None:
        own += total
    return own
