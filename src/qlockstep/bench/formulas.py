"""Writes each `PauliEvolutionGate` as its product formula.

To some simulators the gate is the exact exponential and to others its formula. The formula is the job that all can run.
"""

from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlFlowOp
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate


def with_formulas(circuit: QuantumCircuit) -> QuantumCircuit:
    """The very same circuit, if there is no evolution at any depth."""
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
    return body.copy() if isinstance(operation, PauliEvolutionGate) or body is not operation.definition else None
