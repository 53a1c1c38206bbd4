"""What Aer's `method` makes of a circuit's saves."""

import copy
import math
from collections.abc import Iterator
from typing import Any

from qiskit.circuit import ControlFlowOp
from qiskit.providers import BackendV2

from qlockstep.interop.qiskit._errors import InvalidValueError
from qlockstep.interop.qiskit._saves import SAVE_NAMES, circuits_in, inner_circuits, is_save, saves_in

_OF_MIXED_STATES = frozenset(SAVE_NAMES[SAVE_NAMES.index("save_amplitudes_sq") :])
_NOT_ON_A_DENSITY_MATRIX = frozenset({*SAVE_NAMES, "initialize", "set_unitary", "set_stabilizer"}) - {
    *_OF_MIXED_STATES,
    "save_state",
}
_CHANNELS = ("kraus", "superop", "quantum_channel")
_PAULIS = frozenset({"id", "x", "y", "z", "pauli"})
_ON_A_STABILIZER = (
    _PAULIS
    | {"h", "s", "sdg", "sx", "sxdg", "cx", "cy", "cz", "swap", "ecr", "measure", "reset", "roerror"}
    | {"barrier", "delay", "store", "break_loop", "continue_loop"}
    | {"set_stabilizer", "save_state", "save_stabilizer", "save_clifford"}
    | (_OF_MIXED_STATES - {"save_density_matrix"})
)
_STATES = {"extended_stabilizer": "statevector", "tensor_network": "statevector"}


def needs_density_matrix(circuit: Any, method: str, shots: int, noise: Any) -> bool:
    """Whether the saves would differ on other engines, where the method holds a density matrix."""
    saves = saves_in(circuit) if method in ("automatic", "density_matrix") else []
    if all(save.name not in _OF_MIXED_STATES for save in saves):
        return False
    pure = next((save for save in saves if save.name not in _OF_MIXED_STATES), None)
    if method == "automatic":
        tell_histories_apart = (save.name == "save_expval_var" or "average" not in save._subtype for save in saves)
        return not pure and any(tell_histories_apart) and _automatic(circuit, shots, noise) == "density_matrix"
    if pure:
        raise InvalidValueError(
            f'method="density_matrix" cannot run {pure.name}. Use save_density_matrix, or leave the method out.'
        )
    return True


def with_named_states(circuit: Any, method: str, shots: int, noise: Any) -> Any:
    """Turns each `save_state` into the instruction for the state that Aer's method holds."""
    if not _saves_state(circuit):
        return circuit
    method = _automatic(circuit, shots, noise) if method == "automatic" else method
    return _renamed(circuit, _STATES.get(method, method))


def _saves_state(circuit: Any) -> bool:
    return any(save.name == "save_state" for save in saves_in(circuit))


def _automatic(circuit: Any, shots: int, noise: Any) -> str:
    operations = [instruction.operation for own in circuits_in(circuit) for instruction in own.data]
    names, errors = {operation.name for operation in operations}, set(_error_names(noise))
    if "set_density_matrix" in names:
        return "density_matrix"
    if not names.isdisjoint(("set_unitary", "save_unitary")):
        return "unitary"
    is_noisy = bool(errors) or not names.isdisjoint(_CHANNELS)
    active = {qubit for instruction in circuit.data if instruction.name != "barrier" for qubit in instruction.qubits}
    repays_a_matrix = shots > 1 << len(active) and _measures_last(circuit)
    if is_noisy and repays_a_matrix and names.isdisjoint(_NOT_ON_A_DENSITY_MATRIX):
        return "density_matrix"
    return "stabilizer" if errors <= _PAULIS and all(map(_suits_stabilizer, operations)) else "statevector"


def _error_names(noise: Any) -> Iterator[str]:
    """Those of the instructions in a model's errors, other than of readout."""
    while isinstance(noise, BackendV2) and "noise_model" in noise.options:
        noise = noise.options.noise_model
    if hasattr(noise, "is_ideal"):
        for error in noise.to_dict()["errors"]:
            yield from (step["name"] for steps in error.get("instructions", ()) for step in steps)
    elif noise is not None:
        yield "kraus"


def _measures_last(circuit: Any) -> bool:
    measured: set[Any] = set()
    for instruction in circuit.data:
        if instruction.name == "measure":
            measured.update(instruction.qubits, instruction.clbits)
        elif instruction.name not in ("barrier", "roerror") and measured & {*instruction.qubits, *instruction.clbits}:
            return False
    return True


def _suits_stabilizer(operation: Any) -> bool:
    if operation.name == "rz":
        return isinstance(angle := operation.params[0], float) and not math.remainder(angle, math.pi / 2)
    if operation.name == "quantum_channel" and hasattr(operation, "_quantum_error"):
        return all(own.count_ops().keys() <= _PAULIS for own in operation._quantum_error.circuits)
    return operation.name in _ON_A_STABILIZER or bool(inner_circuits(operation))


def _renamed(circuit: Any, state: str) -> Any:
    renamed = circuit.copy_empty_like()
    for instruction in circuit.data:
        operation = instruction.operation
        if isinstance(operation, ControlFlowOp):
            operation = operation.replace_blocks([_renamed(block, state) for block in operation.blocks])
        elif any(map(_saves_state, inner_circuits(operation))):
            operation = copy.copy(operation)
            operation.definition = _renamed(operation.definition, state)
        elif operation.name == "save_state" and is_save(operation):
            operation = copy.copy(operation)
            operation.name = f"save_{state}"
            if operation.label == "_method_":
                operation.label = state
            if state == "density_matrix":
                operation._subtype = operation._subtype.replace("single", "average")
        renamed._append(instruction.replace(operation=operation))
    return renamed
