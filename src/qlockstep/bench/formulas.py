"""Writes out the gates that simulators would read in different ways.

A `PauliEvolutionGate` is the exact exponential to some and its product formula to others, and all can run the formula.
A user's own gate with the name of a library gate is its definition to some, and that library gate to Aer.
"""

import re
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlFlowOp
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate, get_standard_gate_name_mapping

_NAMES_OF_AER = r"mc[a-z0-9_]{1,7}|cu2|csx|unitary|diagonal|multiplexer|pauli|initialize"
_LIBRARY_NAME = re.compile("|".join([*get_standard_gate_name_mapping(), _NAMES_OF_AER]))


def with_formulas(circuit: QuantumCircuit) -> QuantumCircuit:
    """The very same circuit, if there is no such gate at any depth."""
    changes = {
        index: changed
        for index, step in enumerate(circuit.data)
        if not step.is_standard_gate() and (changed := _changed(step.operation)) is not None
    }
    if not changes:
        return circuit
    rewritten = circuit.copy_empty_like()
    for index, step in enumerate(circuit.data):
        if isinstance(changed := changes.get(index), QuantumCircuit):
            rewritten.compose(changed, step.qubits, step.clbits, inplace=True)
        else:
            rewritten.append(step if changed is None else step.replace(operation=changed), copy=False)
    return rewritten


def _changed(operation: Any) -> Any:
    """A circuit or an operation to stand in its place, or None."""
    if isinstance(operation, ControlFlowOp):
        blocks = list(map(with_formulas, operation.blocks))
        is_same = all(new is old for new, old in zip(blocks, operation.blocks, strict=True))
        return None if is_same else operation.replace_blocks(blocks)
    if isinstance(operation, AnnotatedOperation):
        base = _changed(operation.base_op)
        if isinstance(base, QuantumCircuit):
            base.name = "formula"
            base = base.to_gate()
        return None if base is None else AnnotatedOperation(base, operation.modifiers)
    if isinstance(operation, UnitaryGate) or getattr(operation, "definition", None) is None:
        return None
    body = with_formulas(operation.definition)
    is_ambiguous = isinstance(operation, PauliEvolutionGate) or _borrows_a_name(operation)
    return body.copy() if is_ambiguous or body is not operation.definition else None


def _borrows_a_name(operation: Any) -> bool:
    is_from_library = operation.base_class.__module__.startswith("qiskit.circuit.library")
    return not is_from_library and bool(_LIBRARY_NAME.fullmatch(operation.name))
