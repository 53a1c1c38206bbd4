"""Aer's save instructions in a backend's circuits: what the `method` makes of them, and the types of their values."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from qiskit import quantum_info
from qiskit.circuit import ControlFlowOp, Instruction
from qiskit.result import ProbDistribution

SAVE_NAMES = tuple(
    f"save_{name}"
    for names in (
        ("statevector", "statevector_dict", "amplitudes", "state", "stabilizer", "clifford", "unitary"),
        ("amplitudes_sq", "probabilities", "probabilities_dict", "density_matrix", "expval", "expval_var"),
    )
    for name in names
)
_OF_MIXED_STATES = frozenset(SAVE_NAMES[SAVE_NAMES.index("save_amplitudes_sq") :])
# With these alone, Aer's automatic method is the stabilizer.
_CLIFFORD_NAMES = frozenset(
    {"id", "x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "cx", "cy", "cz", "swap", "pauli", "ecr", "measure", "reset"}
    | {"barrier", "delay", "set_stabilizer", "save_state", "save_stabilizer", "save_clifford"}
    | (_OF_MIXED_STATES - {"save_density_matrix"})
)
_STATES = {"extended_stabilizer": "statevector", "tensor_network": "statevector"}


class _LikeArray:
    """Aer's results were arrays once, and scripts still ask them for `real`, `shape` or `round`."""

    data: Any

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.data, name)

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        yield from self.data


class _LikeMatrix(_LikeArray):
    def __getitem__(self, key: Any) -> Any:
        return self.data[key]


class Statevector(_LikeArray, quantum_info.Statevector):  # type: ignore[misc]
    def __eq__(self, other: object) -> bool:
        return isinstance(other, quantum_info.Statevector) and quantum_info.Statevector(
            self
        ) == quantum_info.Statevector(other)


class DensityMatrix(_LikeMatrix, quantum_info.DensityMatrix):  # type: ignore[misc]
    def __eq__(self, other: object) -> bool:
        return isinstance(other, quantum_info.DensityMatrix) and quantum_info.DensityMatrix(
            self
        ) == quantum_info.DensityMatrix(other)


class Operator(_LikeMatrix, quantum_info.Operator):  # type: ignore[misc]
    def __eq__(self, other: object) -> bool:
        return isinstance(other, quantum_info.Operator) and quantum_info.Operator(self) == quantum_info.Operator(other)


def saves_in(circuit: Any) -> Iterator[Any]:
    for instruction in circuit.data:
        if not instruction.is_standard_gate():
            operation = instruction.operation
            if operation.name in SAVE_NAMES and hasattr(operation, "_subtype"):
                yield operation
            for inner in operation.blocks if isinstance(operation, ControlFlowOp) else _wrapped(operation):
                yield from saves_in(inner)


def _wrapped(operation: Any) -> list[Any]:
    return [operation.definition] if type(operation) is Instruction and operation.definition else []


def suits_density_matrix(circuit: Any) -> bool:
    names = {save.name for save in saves_in(circuit)}
    return bool(names) and names <= _OF_MIXED_STATES


def with_named_states(circuit: Any, method: str, shots: int, is_noisy: bool) -> Any:
    """Turns each `save_state` into the instruction for the state that Aer's method holds."""
    names = circuit.count_ops().keys()
    if not ("save_state" in names or circuit.has_control_flow_op()):
        return circuit
    if all(save.name != "save_state" for save in saves_in(circuit)):
        return circuit
    if method == "automatic":
        is_noisy = is_noisy or not names.isdisjoint(("kraus", "superop", "quantum_channel"))
        if "set_density_matrix" in names or (is_noisy and shots >> circuit.num_qubits):
            method = "density_matrix"
        elif not names.isdisjoint(("set_unitary", "save_unitary")):
            method = "unitary"
        else:
            method = "stabilizer" if names <= _CLIFFORD_NAMES and not is_noisy else "statevector"
    return _renamed(circuit, _STATES.get(method, method))


def _renamed(circuit: Any, state: str) -> Any:
    renamed = circuit.copy_empty_like()
    for instruction in circuit.data:
        operation = instruction.operation
        if isinstance(operation, ControlFlowOp):
            operation = operation.replace_blocks([_renamed(block, state) for block in operation.blocks])
        elif operation.name == "save_state" and hasattr(operation, "_subtype"):
            operation = copy.copy(operation)
            operation.name, operation.label = (
                f"save_{state}",
                state if operation.label == "_method_" else operation.label,
            )
            if state == "density_matrix":
                operation._subtype = operation._subtype.replace("single", "average")
        renamed._append(instruction.replace(operation=operation))
    return renamed


def typed(saved: dict[str, Any], circuit: Any, zero_threshold: float) -> dict[str, Any]:
    """Takes `Result.saved` without its memory."""
    types: dict[str, Callable[[Any], Any]] = {
        "save_statevector": Statevector,
        "save_state": Statevector,
        "save_density_matrix": DensityMatrix,
        "save_unitary": Operator,
        "save_clifford": partial(quantum_info.Clifford, validate=False),
        "save_stabilizer": lambda rows: quantum_info.StabilizerState(quantum_info.Clifford(rows, validate=False)),
        "save_statevector_dict": lambda own: {hex(key): it for key, it in own.items() if abs(it) > zero_threshold},
        "save_probabilities_dict": lambda own: ProbDistribution(
            {key: it for key, it in own.items() if it > zero_threshold}
        ),
    }
    data = dict(saved)
    for save in saves_in(circuit):
        label = "statevector" if save.label == "_method_" else save.label
        if label not in saved:
            continue
        convert = types.get(save.name, lambda value: value)
        if save._subtype.endswith("list"):
            convert = np.array if save.name == "save_expval" else partial(_each, convert)
        if save._subtype.startswith("c_"):
            data[label] = {key if circuit.num_clbits else "": convert(own) for key, own in saved[label].items()}
        else:
            data[label] = convert(saved[label])
    return data


def _each(convert: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    """Shots with one history share their value."""
    converted = {key: convert(value) for key, value in {id(value): value for value in values}.items()}
    return [converted[id(value)] for value in values]
