"""Aer's own instructions and gates. They are known by name, as in Aer, but only where they have no definition."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from qiskit.quantum_info import Clifford

from qlockstep.circuit.gate_table import signature, standard_gates
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Block, Gates, Prepare, PrepareMixed, Restart
from qlockstep.circuit.modifiers import controlled, moved
from qlockstep.circuit.saves import Gathering, Quantity, Save, SavedTerm
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import NOT_UNITARY, checked_density_matrix, checked_state, first_non_unitary
from qlockstep.readers.observables import pauli_terms
from qlockstep.readers.qiskit.library import permutation_gates, square_matrix

_QUANTITIES = {
    "save_statevector": Quantity.STATEVECTOR,
    "save_state": Quantity.STATEVECTOR,
    "save_amplitudes": Quantity.AMPLITUDES,
    "save_amplitudes_sq": Quantity.SQUARED_AMPLITUDES,
    "save_probabilities": Quantity.PROBABILITIES,
    "save_density_matrix": Quantity.DENSITY_MATRIX,
    "save_expval": Quantity.MEAN,
    "save_expval_var": Quantity.MEAN_AND_VARIANCE,
    "save_stabilizer": Quantity.TABLEAU,
    "save_clifford": Quantity.TABLEAU,
    "save_unitary": Quantity.UNITARY,
}
_SPARSE = {"save_statevector_dict": "save_statevector", "save_probabilities_dict": "save_probabilities"}
_SETTERS = ("set_statevector", "set_density_matrix", "set_unitary", "set_stabilizer")
_WAYS_OUT = {
    "save_superop": "Use save_unitary, or save_density_matrix for each input state.",
    "set_superop": "Append the channel as a Kraus instruction.",
    "save_matrix_product_state": "Use save_statevector.",
    "set_matrix_product_state": "Use set_statevector.",
}
# Those of Qiskit's `Statevector.is_valid`, which Aer applies.
_STATE_TOLERANCE = 1e-5

_CONTROLLED = re.compile(r"(?:mc(x|y|z|sx|swap|p|phase|r|rx|ry|rz|u|u1|u2|u3)|mc(x)_gray|c(u2))(?:_o([0-9]{1,20}))?")
_MID_CIRCUIT_MEASURE = re.compile(r"measure_\w+")


def is_save(operation: Any) -> bool:
    return (operation.name in _QUANTITIES or operation.name in _SPARSE) and hasattr(operation, "_subtype")


def is_setter(operation: Any) -> bool:
    return operation.name in _SETTERS and len(operation.params) == 1 and operation.definition is None


def is_plain_measurement(operation: Any) -> bool:
    """IBM's devices have further measurements, for use in mid-circuit."""
    is_shaped = (operation.num_qubits, operation.num_clbits) == (1, 1) and not operation.params
    return is_shaped and bool(_MID_CIRCUIT_MEASURE.fullmatch(operation.name)) and operation.definition is None


def way_out(operation: Any) -> str:
    """For an instruction that has no definition."""
    return _WAYS_OUT.get(operation.name, "Define it, or remove it.")


def read_save(operation: Any, qubits: tuple[int, ...], num_clbits: int) -> Save:
    quantity, subtype = _QUANTITIES[_SPARSE.get(operation.name, operation.name)], operation._subtype
    label = "statevector" if (operation.name, operation.label) == ("save_state", "_method_") else operation.label
    indices: tuple[int, ...] = ()
    terms: tuple[SavedTerm, ...] = ()
    if quantity in (Quantity.AMPLITUDES, Quantity.SQUARED_AMPLITUDES):
        indices = tuple(map(int, operation.params))
        if not indices or min(indices) < 0 or max(indices) >> len(qubits):
            raise CircuitError(f"it needs one or more indices from 0 to 2^{len(qubits)} - 1.")
    elif quantity in (Quantity.MEAN, Quantity.MEAN_AND_VARIANCE):
        qubits, terms = _observed(operation.params, qubits)
    gathering, is_conditional = Gathering(subtype.removeprefix("c_")), subtype.startswith("c_")
    is_sparse = operation.name in _SPARSE
    return Save(label, quantity, gathering, qubits, range(num_clbits), is_conditional, is_sparse, indices, terms)


def _observed(listed: Any, qubits: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[SavedTerm, ...]]:
    """Leaves out the qubits on which all terms are the identity, since those may be idle."""
    places = [place for place in range(len(qubits)) if any(label[~place] != "I" for label, _ in listed)]
    terms = []
    for label, (weight, square_weight) in listed:
        ((x, z, _),) = pauli_terms("".join(label[~place] for place in reversed(places)), len(places))
        terms.append(SavedTerm(x, z, float(weight), float(square_weight)))
    if not terms or not np.isfinite([term[2:] for term in terms]).all():
        raise CircuitError("its operator needs one or more terms, with finite coefficients.")
    return tuple(qubits[place] for place in places), tuple(terms)


def read_setter(operation: Any, qubits: tuple[int, ...], gates_of: Callable[[Any], list[Gate]]) -> Block:
    """`gates_of` reads a Clifford onto these qubits."""
    (data,), width = operation.params, len(qubits)
    match operation.name:
        case "set_statevector":
            return Restart(qubits), Prepare(qubits, checked_state(data, width, _STATE_TOLERANCE))
        case "set_density_matrix":
            return Restart(qubits), PrepareMixed(qubits, checked_density_matrix(data, width, _STATE_TOLERANCE))
        case "set_stabilizer":
            return Restart(qubits), Gates(_inputs_in_order(qubits) + gates_of(Clifford.from_dict(data)))
        case _:
            if first_non_unitary([matrix := square_matrix(data, width)]) is not None:
                raise CircuitError(NOT_UNITARY)
            return Restart(qubits), Gates([*_inputs_in_order(qubits), Gate(GateKind.MATRIX, qubits, matrix)])


def _inputs_in_order(qubits: tuple[int, ...]) -> list[Gate]:
    """The inputs of what is saved follow the wires. These swaps take the lowest wire to the first qubit, and so on."""
    return moved(permutation_gates(np.argsort(qubits).tolist()), sorted(qubits))


def controlled_gates(gate: Any, read_angle: Callable[[Any], float]) -> list[Gate] | None:
    """For a gate such as mcry, whose last qubits are its targets. None if it has no such name."""
    if not (parts := _CONTROLLED.fullmatch(gate.name)):
        return None
    name, angles = (parts[1] or parts[2] or parts[3]).replace("phase", "p"), tuple(map(read_angle, gate.params))
    phase = []
    if name == "u" and len(angles) == 4:
        phase, angles = [Gate(GateKind.GLOBAL_PHASE, (), angles[3:])], angles[:3]
    num_angles, num_targets = signature(name)
    count = gate.num_qubits - num_targets
    if len(angles) != num_angles or count < 0:
        raise CircuitError(f"this gate takes {num_angles} angles, and {num_targets} qubits after its controls.")
    state = -1 if parts[4] is None else int(parts[4])
    closed, opened = (tuple(qubit for qubit in range(count) if state >> qubit & 1 == value) for value in (1, 0))
    return controlled(phase + standard_gates(name, angles, tuple(range(count, gate.num_qubits))), closed, opened)
