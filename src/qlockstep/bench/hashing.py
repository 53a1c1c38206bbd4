"""The hash by which records are resumed and compared. Circuits that differ in what they do never share one.

Plain gates, measurements and definitions must keep the hashes that stored records have. Every other operation adds
parts that the first format lacked, so that a record from then matches nothing and is run again.
"""

import hashlib
from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import (
    CASE_DEFAULT,
    AnnotatedOperation,
    Barrier,
    ClassicalRegister,
    Clbit,
    ControlFlowOp,
    Delay,
    Instruction,
    Measure,
    ParameterExpression,
    Reset,
    SwitchCaseOp,
)
from qiskit.circuit.classical import expr
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Clifford

from qlockstep.bench.errors import BenchError

Places = Mapping[Any, int]
_TOLD_BY_PARAMETERS = (Measure, Reset, Barrier, Delay, UnitaryGate)
_COMMON_ATTRIBUTES = vars(Instruction("any", 0, 0, [])).keys()
_PARTS_OF_EXPRESSIONS = {
    expr.Unary: ("op", "operand"),
    expr.Binary: ("op", "left", "right"),
    expr.Cast: ("operand",),
    expr.Index: ("target", "index"),
    expr.Value: ("value",),
    expr.Stretch: ("name",),
}


def text_hash(*parts: object) -> str:
    return hashlib.sha256("".join(map(str, parts)).encode()).hexdigest()


def circuit_hash(circuit: QuantumCircuit, *, with_phase: bool = False) -> str:
    """The names of the circuit and its registers do not count. The phase counts once a control may act on it."""
    digest = hashlib.sha256(repr((circuit.num_qubits, [len(register) for register in circuit.cregs])).encode())
    places = {bit: index for bits in (circuit.qubits, circuit.clbits) for index, bit in enumerate(bits)}
    if [bit for register in circuit.cregs for bit in register] != circuit.clbits:
        digest.update(repr((circuit.num_clbits, _described(circuit.cregs, places))).encode())
    if with_phase:
        digest.update(str(circuit.global_phase).encode())
    for step in circuit.data:
        parts: list[object] = [step.name, [places[bit] for bit in (*step.qubits, *step.clbits)]]
        if step.is_standard_gate():
            parts += map(str, step.params)
        else:
            parts += _operation(step.operation, places, with_phase)
        digest.update(repr(parts).encode())
    return digest.hexdigest()


def _operation(operation: Any, places: Places, with_phase: bool) -> list[object]:
    if isinstance(operation, Clifford):
        return [np.packbits(operation.tableau).tobytes()]
    if isinstance(operation, AnnotatedOperation):
        base = operation.base_op
        return [base.name, _operation(base, places, True), [repr(modifier) for modifier in operation.modifiers]]
    if not isinstance(operation, Instruction):
        raise _undescribed(operation.name, operation)
    try:
        if isinstance(operation, _TOLD_BY_PARAMETERS):
            return list(map(_plain_parameter, operation.params))
        if operation.definition is not None:
            # The definition says what it does, so a parameter of any type may pass.
            return [*map(_plain_parameter, operation.params), circuit_hash(operation.definition, with_phase=with_phase)]
        return [type(operation).__name__, _described([operation.params, _beyond_parameters(operation)], places)]
    except _UnknownValueError as error:
        raise _undescribed(operation.name, error.args[0]) from None


def _beyond_parameters(operation: Instruction) -> object:
    if isinstance(operation, SwitchCaseOp):
        return operation.target, [values for values, _ in operation.cases_specifier()]
    if isinstance(operation, ControlFlowOp):
        return getattr(operation, "condition", None)
    if hasattr(operation, "__array__"):
        return operation.to_matrix()
    return sorted((name, value) for name, value in vars(operation).items() if name not in _COMMON_ATTRIBUTES)


def _plain_parameter(parameter: Any) -> str:
    if isinstance(parameter, QuantumCircuit):
        return circuit_hash(parameter)
    return hashlib.sha256(parameter.tobytes()).hexdigest() if isinstance(parameter, np.ndarray) else str(parameter)


class _UnknownValueError(Exception):
    pass


def _described(value: Any, places: Places) -> object:
    """Bits stand as their places, since a name says nothing of where a register lies."""
    if value is None or value is CASE_DEFAULT or isinstance(value, str | Number | np.bool_ | range):
        return repr(value)
    if isinstance(value, ParameterExpression | expr.Unary.Op | expr.Binary.Op):
        return str(value)
    if isinstance(value, Clbit):
        return places[value]
    if isinstance(value, list | tuple | ClassicalRegister):
        return [_described(part, places) for part in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.shape, value.dtype.str, _plain_parameter(value)
    if isinstance(value, QuantumCircuit):
        return circuit_hash(value)
    if isinstance(value, expr.Var):
        return str(value.type), value.name if value.standalone else _described(value.var, places)
    if names := _PARTS_OF_EXPRESSIONS.get(type(value)):
        return type(value).__name__, str(value.type), [_described(getattr(value, name), places) for name in names]
    raise _UnknownValueError(value)


def _undescribed(name: str, value: object) -> BenchError:
    return BenchError(
        f"The operation {name!r} has no definition, and the bench cannot tell one {type(value).__name__} from another, "
        "so it might mix up records. Give it a definition, or transpile the circuit to standard gates."
    )
