"""The views of a state that a task wants at the ends of branches. A qubit that is not active is 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.interface import Answers, Site, Task
from qlockstep.engines.tiles.marginals import in_order, subsets
from qlockstep.kernels import _mps, _native

_AMPLITUDES_AT_ONCE = 1024
# The kernels' product and their result, its array, and the sum over branches.
_BYTES_PER_ENTRY = 5 * 16


def readings_bytes(task: Task, site: Site) -> int:
    total = 16 * len(task.amplitude_indices) + 3 * _AMPLITUDES_AT_ONCE * task.circuit.num_qubits * task.wants_one_state
    if task.statevector:
        total += (8 if site.single else 16) << max(site.state_qubits, len(task.used.driven))
    if task.probability_qubits is not None:
        total += _BYTES_PER_ENTRY << len(task.probability_qubits)
    if task.density_qubits is not None:
        total += _BYTES_PER_ENTRY << 2 * len(task.density_qubits)
    return total


class Readings:
    def __init__(self, task: Task, site: Site, active: Sequence[int], answers: Answers) -> None:
        self._task, self._site, self._active, self._answers = task, site, list(active), answers
        self._positions = {qubit: position for position, qubit in enumerate(active)}
        self._type = np.complex64 if site.single else np.complex128

    def add(self, state: _mps.State, probability: float) -> None:
        task, answers = self._task, self._answers
        if task.statevector:
            answers.statevector = _native.zero_state(max(self._site.state_qubits, len(self._active)), self._site.single)
            state.write_statevector(answers.statevector)
        if indices := task.amplitude_indices:
            starts = range(0, len(indices), _AMPLITUDES_AT_ONCE)
            parts = [self._amplitudes(state, indices[start : start + _AMPLITUDES_AT_ONCE]) for start in starts]
            answers.amplitudes = np.concatenate(parts).astype(self._type)
        if task.probability_qubits is not None:
            own = self._probabilities(state, task.probability_qubits)
            answers.probabilities = _with_share(answers.probabilities, own, probability)
        if task.density_qubits is not None:
            matrix = self._matrix(state, task.density_qubits)
            answers.density_matrix = _with_share(answers.density_matrix, matrix, probability)

    def _amplitudes(self, state: _mps.State, indices: Sequence[int]) -> NDArray[np.complex128]:
        size = self._task.circuit.num_qubits // 8 + 1
        packed = np.frombuffer(b"".join(index.to_bytes(size, "little") for index in indices), np.uint8)
        values = np.unpackbits(packed.reshape(-1, size), axis=1, bitorder="little")
        amplitudes = state.amplitudes(values.take(np.array(self._active, np.intp), axis=1))
        values[:, self._active] = 0
        amplitudes[values.any(axis=1)] = 0
        return amplitudes

    def _probabilities(self, state: _mps.State, qubits: Sequence[int]) -> NDArray[np.float64]:
        (positions, indices), probabilities = self._of_active(qubits), np.zeros(1 << len(qubits))
        if len(positions) == len(self._active):
            # Amplitudes take a power of the bond less than environments do.
            state.write_statevector(amplitudes := np.empty(len(indices), np.complex128))
            probabilities[indices] = in_order(np.square(amplitudes.real) + np.square(amplitudes.imag), positions)
        else:
            probabilities[indices] = np.maximum(state.reduced(positions, True).real, 0)
        return probabilities

    def _matrix(self, state: _mps.State, qubits: Sequence[int]) -> NDArray[Any]:
        (positions, indices), matrix = self._of_active(qubits), np.zeros((1 << len(qubits),) * 2, self._type)
        matrix[np.ix_(indices, indices)] = state.reduced(positions, False).reshape(len(indices), -1)
        return matrix

    def _of_active(self, qubits: Sequence[int]) -> tuple[list[int], NDArray[np.int64]]:
        """Their positions in the state, and the indices in which all the other qubits of the list are 0."""
        places = [place for place, qubit in enumerate(qubits) if qubit in self._positions]
        return [self._positions[qubits[place]] for place in places], subsets(places)


def _with_share(total: NDArray[Any] | None, own: NDArray[Any], share: float) -> NDArray[Any]:
    # As real numbers, since NumPy's complex product differs between machines.
    parts = own.view(own.real.dtype)
    parts *= share
    return own if total is None else total + own
