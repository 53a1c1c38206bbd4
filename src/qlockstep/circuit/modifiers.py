"""Moves, controls, inverts and conjugates lists of gates. A function never changes its argument, but may return it."""

from collections.abc import Mapping, Sequence

import numpy as np

from qlockstep.circuit.gate_table import INVERSE_KINDS, target_matrix
from qlockstep.circuit.gates import Gate, GateKind, hamiltonian_in, with_hamiltonian

_new_tuple = tuple.__new__


class _MovedQubits(dict[tuple[int, ...], tuple[int, ...]]):
    """Maps each distinct tuple of qubits once."""

    def __init__(self, places: Sequence[int] | Mapping[int, int]) -> None:
        self._places = places

    def __missing__(self, qubits: tuple[int, ...]) -> tuple[int, ...]:
        moved = self[qubits] = tuple(map(self._places.__getitem__, qubits))
        return moved


def moved(gates: list[Gate], places: Sequence[int] | Mapping[int, int]) -> list[Gate]:
    """The gates with each qubit q replaced by places[q]."""
    if isinstance(places, tuple) and places == tuple(range(len(places))):
        return gates
    to = _MovedQubits(places)
    return [
        _new_tuple(Gate, (kind, to[targets], values, controls and to[controls], opens and to[opens]))
        for kind, targets, values, controls, opens in gates
    ]


def controlled(gates: list[Gate], controls: tuple[int, ...], open_controls: tuple[int, ...]) -> list[Gate]:
    if not controls and not open_controls:
        return gates
    return [
        _new_tuple(Gate, (kind, targets, values, controls + own_controls, open_controls + own_opens))
        for kind, targets, values, own_controls, own_opens in gates
    ]


def inverse(gates: list[Gate]) -> list[Gate]:
    return [_inverse(gate) for gate in reversed(gates)]


def conjugate(gates: list[Gate]) -> list[Gate]:
    """The gates whose matrices are the complex conjugates."""
    return list(map(_conjugate, gates))


def _conjugate(gate: Gate) -> Gate:
    kind, values = gate.kind, gate.values
    if isinstance(values, np.ndarray):
        return gate._replace(values=values.conj())
    if kind == GateKind.U:
        return gate._replace(values=(values[0], -values[1], -values[2]))
    if kind == GateKind.EVOLUTION:
        return with_hamiltonian(gate, hamiltonian_in(gate).transposed().times(-1))
    if kind == GateKind.Y:
        return gate._replace(kind=GateKind.MATRIX, values=target_matrix(gate).conj())
    # All others but one are symmetric, and that one is real.
    return gate if kind == GateKind.RY else _inverse(gate)


def _inverse(gate: Gate) -> Gate:
    kind, targets, values, controls, open_controls = gate
    if kind == GateKind.EVOLUTION:
        return with_hamiltonian(gate, hamiltonian_in(gate).times(-1))
    if isinstance(values, np.ndarray):
        values = np.ascontiguousarray(values.conj().T)
    elif kind == GateKind.U:
        values = (-values[0], -values[2], -values[1])
    elif values:
        values = (-values[0],)
    return Gate(INVERSE_KINDS.get(kind, kind), targets, values, controls, open_controls)
