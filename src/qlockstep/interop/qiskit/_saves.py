"""Aer's save instructions in a backend's circuits: where they are, their inputs, and the types of their values."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from qiskit import quantum_info
from qiskit.circuit import ControlFlowOp, Instruction
from qiskit.circuit.library import PermutationGate, get_standard_gate_name_mapping
from qiskit.result import ProbDistribution

SAVE_NAMES = tuple(
    f"save_{name}"
    for names in (
        ("statevector", "statevector_dict", "amplitudes", "state", "stabilizer", "clifford", "unitary"),
        ("amplitudes_sq", "probabilities", "probabilities_dict", "density_matrix", "expval", "expval_var"),
    )
    for name in names
)
_PLAIN_NAMES = frozenset({*get_standard_gate_name_mapping(), "barrier"})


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


def is_save(operation: Any) -> bool:
    return operation.name in SAVE_NAMES and hasattr(operation, "_subtype")


def inner_circuits(operation: Any) -> list[Any]:
    """Those that may hold a save, which the definition of a gate cannot."""
    if isinstance(operation, ControlFlowOp):
        return list(operation.blocks)
    return [operation.definition] if type(operation) is Instruction and operation.definition else []


def circuits_in(circuit: Any) -> list[Any]:
    """It and all that are inside it, each once."""
    found, seen = [circuit], {id(circuit)}
    for own in found:
        if own.count_ops().keys() <= _PLAIN_NAMES:
            continue
        for instruction in own.data:
            for inner in () if instruction.is_standard_gate() else inner_circuits(instruction.operation):
                if id(inner) not in seen:
                    seen.add(id(inner))
                    found.append(inner)
    return found


def saves_in(circuit: Any) -> list[Any]:
    holders = (own for own in circuits_in(circuit) if not own.count_ops().keys().isdisjoint(SAVE_NAMES))
    return [it.operation for own in holders for it in own.data if it.name in SAVE_NAMES and is_save(it.operation)]


def with_inputs_in_order(circuit: Any) -> Any:
    """The inputs of a saved unitary or Clifford follow the wires, so this takes them to where a layout has put them."""
    places = circuit.layout.initial_index_layout(filter_ancillas=True) if circuit.layout else []
    wires = sorted(places)
    if places == wires or all(save.name not in ("save_unitary", "save_clifford") for save in saves_in(circuit)):
        return circuit
    ordered = circuit.copy()
    ordered.compose(PermutationGate(np.argsort(places).tolist()), wires, front=True, inplace=True)
    return ordered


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
