"""Copies a Qiskit circuit all the way down.

Qiskit's copies, even deep ones, share the operations inside control flow and the operator of an evolution. So assigning
parameters to such a copy overwrites those of the original's custom gates.
"""

import copy
from typing import Any

import numpy as np
from qiskit import circuit as qk
from qiskit.quantum_info import SparseObservable, SparsePauliOp


def private_copy(circuit: Any) -> Any:
    copied = circuit.copy_empty_like()
    for instruction in circuit.data:
        is_standard = instruction.is_standard_gate()
        copied._append(instruction if is_standard else instruction.replace(operation=_copied(instruction.operation)))
    return copied


def _copied(value: Any) -> Any:
    if isinstance(value, qk.QuantumCircuit):
        return private_copy(value)
    if isinstance(value, qk.ControlFlowOp):
        return value.replace_blocks(list(map(private_copy, value.blocks)))
    if isinstance(value, qk.Instruction | qk.AnnotatedOperation) and getattr(value, "mutable", True):
        operation = copy.copy(value)
        vars(operation).update({name: _copied(attribute) for name, attribute in vars(value).items()})
        return operation
    if type(value) is list:
        return list(map(_copied, value))
    is_data = isinstance(value, np.ndarray | qk.Operation | SparsePauliOp | SparseObservable)
    return copy.deepcopy(value) if is_data else value


def assigned(circuit: Any, values: Any) -> Any:
    """`assign_parameters`, with no effect on the circuit."""
    return (private_copy(circuit) if circuit.has_control_flow_op() else circuit).assign_parameters(values)
