"""Operations on more bits than a real map may have, as complex gates on the amplitudes.

All the gates of one operation make a real matrix together, so they treat both parts of an amplitude alike.
"""

import math
from collections.abc import Mapping

import numpy as np

from qlockstep.circuit.channels import FROM_PAULIS, TO_PAULIS, PauliMixture
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.model import Prepare, PrepareMixed
from qlockstep.circuit.modifiers import conjugate, controlled, moved
from qlockstep.circuit.rewrites import preparing_gates
from qlockstep.engines.density.operations import Operation

# They are unitary at this scale, which lets the compiler merge them. The bits of X and Z become the column and the row.
_TO_ENTRIES = FROM_PAULIS * math.sqrt(2)
_FROM_ENTRIES = TO_PAULIS / math.sqrt(2)


def complex_gates(operation: Operation, places: Mapping[int, tuple[int, ...]]) -> list[Gate]:
    """`places` has the amplitudes' qubits for each wire."""
    action, changed, guard, _ = operation
    ones, zeros = (tuple(places[wire][0] for wire, value in guard if value == wanted) for wanted in (1, 0))
    targets = tuple(place for wire in changed for place in places[wire])
    if isinstance(action, Gate) and action.kind == GateKind.CHANNEL:
        channel = channel_in(action)
        if isinstance(channel, PauliMixture):
            return [Gate(GateKind.DIAGONAL, targets, channel.factors.astype(np.complex128), ones, zeros)]
        action = channel.matrix
    if isinstance(action, np.ndarray):
        return [Gate(GateKind.MATRIX, targets, action.astype(np.complex128), ones, zeros)]
    columns, rows = ({wire: places[wire][side] for wire in changed} for side in (0, 1))
    if isinstance(action, PrepareMixed):
        on_entries = preparing_gates(Prepare((*columns.values(), *rows.values()), action.matrix.ravel()))
    else:
        assert isinstance(action, Gate | Prepare)
        gates = [action] if isinstance(action, Gate) else preparing_gates(action)
        on_entries = [*moved(gates, rows), *moved(conjugate(gates), columns)]
    return [
        *(Gate(GateKind.MATRIX, places[wire], _TO_ENTRIES) for wire in changed),
        *controlled(on_entries, ones, zeros),
        *(Gate(GateKind.MATRIX, places[wire], _FROM_ENTRIES) for wire in changed),
    ]
