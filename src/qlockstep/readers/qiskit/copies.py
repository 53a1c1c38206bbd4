"""Copies a Qiskit circuit all the way down.

Qiskit's copies, even deep ones, share the operations inside control flow and the operator of an evolution. So assigning
parameters to such a copy overwrites those of the original's custom gates.
"""

import copy
from typing import Any

import numpy as np
from qiskit import circuit as qk
from qiskit.quantum_info import SparseObservable, SparsePauliOp


def private_copy(circuit: Any, shared: dict[int, tuple[Any, Any]] | None = None) -> Any:
    """It has no metadata. With `shared`, which starts empty, an operation that comes again is copied once."""
    bare = object.__new__(type(circuit))
    vars(bare).update(vars(circuit), _metadata={})
    copied = bare.copy_empty_like()
    if all(instruction.is_standard_gate() or _is_plain(instruction) for instruction in circuit.data):
        copied._data = circuit._data.copy(copy_instructions=False)
        return copied
    for instruction in circuit.data:
        if instruction.is_standard_gate():
            copied._append(instruction)
        else:
            copied._append(instruction.replace(operation=_copied(instruction.operation, shared)))
    return copied


def _is_plain(instruction: Any) -> bool:
    return getattr(instruction.operation, "base_class", None) in (qk.Barrier, qk.Measure, qk.Reset)


def _copied(value: Any, shared: dict[int, tuple[Any, Any]] | None) -> Any:
    if isinstance(value, qk.QuantumCircuit):
        return private_copy(value, shared)
    if isinstance(value, qk.ControlFlowOp):
        return value.replace_blocks([private_copy(block, shared) for block in value.blocks])
    if isinstance(value, qk.Instruction | qk.AnnotatedOperation) and getattr(value, "mutable", True):
        if shared and id(value) in shared:
            return shared[id(value)][0]
        operation = copy.copy(value)
        vars(operation).update({name: _copied(attribute, shared) for name, attribute in vars(value).items()})
        if shared is not None:
            # The original is kept so that its id is not used again.
            shared[id(value)] = operation, value
        return operation
    if type(value) is list:
        if set(map(type, value)) <= {complex, float}:
            return value.copy()
        return [_copied(item, shared) for item in value]
    is_data = isinstance(value, np.ndarray | qk.Operation | SparsePauliOp | SparseObservable)
    return copy.deepcopy(value) if is_data else value


def assigned(circuit: Any, values: Any) -> Any:
    """`assign_parameters`, with no effect on the circuit."""
    return (private_copy(circuit) if circuit.has_control_flow_op() else circuit).assign_parameters(values)
