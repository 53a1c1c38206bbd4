"""Moves, controls and inverts lists of gates. No function changes its argument, but one may return it."""

from collections.abc import Mapping, Sequence

import numpy as np

from qlockstep.circuit.gate_table import INVERSE_KINDS
from qlockstep.circuit.gates import Gate, GateKind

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


def _inverse(gate: Gate) -> Gate:
    kind, targets, values, controls, open_controls = gate
    if isinstance(values, np.ndarray):
        values = np.ascontiguousarray(values.conj().T)
    elif kind == GateKind.U:
        values = (-values[0], -values[2], -values[1])
    elif values:
        values = (-values[0],)
    return Gate(INVERSE_KINDS.get(kind, kind), targets, values, controls, open_controls)
