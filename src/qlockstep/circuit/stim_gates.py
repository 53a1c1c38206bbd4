"""What each of Stim's instructions means to a Pauli frame."""

from functools import cache
from typing import NamedTuple

import stim

from qlockstep.circuit.stabilizer import PAULI_BITS, Action
from qlockstep.errors import CircuitError

ANNOTATIONS = frozenset({"TICK", "QUBIT_COORDS", "SHIFT_COORDS"})
# For each gate that a record or a sweep bit may control, the places in a pair where it may stand.
CLASSICAL_PLACES = {"CX": (0,), "CY": (0,), "CZ": (0, 1), "XCZ": (1,), "YCZ": (1,)}


class Meaning(NamedTuple):
    """If there are `shares`, they divide the instruction's one probability among the outcomes."""

    action: Action
    width: int = 0
    detail: int = 0
    shares: tuple[float, ...] | None = None


_MEANINGS = {
    "MPP": Meaning(Action.MEASURE),
    "MPAD": Meaning(Action.PAD, 1),
    "SPP": Meaning(Action.PRODUCT_PHASE),
    "SPP_DAG": Meaning(Action.PRODUCT_PHASE),
    "X_ERROR": Meaning(Action.PAULI_NOISE, 1, shares=(1, 0, 0)),
    "Y_ERROR": Meaning(Action.PAULI_NOISE, 1, shares=(0, 1, 0)),
    "Z_ERROR": Meaning(Action.PAULI_NOISE, 1, shares=(0, 0, 1)),
    "I_ERROR": Meaning(Action.PAULI_NOISE, 1, shares=()),
    "II_ERROR": Meaning(Action.PAULI_NOISE, 2, shares=()),
    "DEPOLARIZE1": Meaning(Action.PAULI_NOISE, 1, shares=(1 / 3,) * 3),
    "DEPOLARIZE2": Meaning(Action.PAULI_NOISE, 2, shares=(1 / 15,) * 15),
    "PAULI_CHANNEL_1": Meaning(Action.PAULI_NOISE, 1),
    "PAULI_CHANNEL_2": Meaning(Action.PAULI_NOISE, 2),
    "HERALDED_ERASE": Meaning(Action.HERALDED_NOISE, 1, shares=(1 / 4,) * 4),
    "HERALDED_PAULI_CHANNEL_1": Meaning(Action.HERALDED_NOISE, 1),
    "E": Meaning(Action.CORRELATED_ERROR),
    "ELSE_CORRELATED_ERROR": Meaning(Action.ELSE_ERROR),
    "DETECTOR": Meaning(Action.DETECTOR),
    "OBSERVABLE_INCLUDE": Meaning(Action.OBSERVABLE),
}
for _basis, _bits in PAULI_BITS.items():
    _suffix = "" if _basis == "Z" else _basis
    _MEANINGS[f"M{_suffix}"] = Meaning(Action.MEASURE, 1, _bits)
    _MEANINGS[f"MR{_suffix}"] = Meaning(Action.MEASURE_AND_RESET, 1, _bits)
    _MEANINGS[f"R{_suffix}"] = Meaning(Action.RESET, 1, _bits)
    _MEANINGS[f"M{_basis}{_basis}"] = Meaning(Action.MEASURE, 2, _bits)


@cache
def meaning_of(name: str) -> Meaning:
    """`name` is the one that Stim prints."""
    if name in _MEANINGS:
        return _MEANINGS[name]
    gate = stim.gate_data(name)
    if not (gate.is_unitary and (gate.is_single_qubit_gate or gate.is_two_qubit_gate)) or gate.tableau is None:
        raise CircuitError(f"{name} is an instruction of Stim {stim.__version__} that this release cannot run.")
    return Meaning(Action.CLIFFORD, len(gate.tableau), _frame_matrix(gate.tableau))


def _frame_matrix(tableau: stim.Tableau) -> int:
    padded = tableau + stim.Tableau(2 - len(tableau))
    matrix = 0
    for old, image in enumerate(output(qubit) for qubit in (0, 1) for output in (padded.x_output, padded.z_output)):
        xs, zs = image.to_numpy()
        for new, is_term in enumerate((xs[0], zs[0], xs[1], zs[1])):
            matrix |= int(is_term) << 4 * new + old
    return matrix
