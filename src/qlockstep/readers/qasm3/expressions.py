"""Evaluates expressions, types, indices and qubit operands."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from openqasm3 import ast

from qlockstep.circuit import operators
from qlockstep.circuit.classical import Bits, Choice, Constant
from qlockstep.circuit.limits import check_declared
from qlockstep.circuit.model import If
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import check_distinct
from qlockstep.readers.qasm3 import arithmetic
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Qubits, Variable
from qlockstep.readers.qasm3.values import BIT, BOOL, FLOAT, INT, Type, Value, apply, converted

_TYPE_NAMES: dict[type, str] = {
    ast.BitType: "bit",
    ast.BoolType: "bool",
    ast.IntType: "int",
    ast.UintType: "uint",
    ast.FloatType: "float",
    ast.AngleType: "angle",
}
_FEATURES = {
    "ArrayLiteral": "arrays",
    "ArrayReferenceType": "arrays",
    "ArrayType": "arrays",
    "CalibrationDefinition": "calibrations (defcal)",
    "CalibrationGrammarDeclaration": "calibrations (defcalgrammar)",
    "CalibrationStatement": "calibrations (cal)",
    "ComplexType": "complex numbers",
    "Concatenation": "concatenations outside let",
    "DurationLiteral": "durations outside delay and box",
    "DurationOf": "durations outside delay and box",
    "DurationType": "durations outside delay and box",
    "ExternDeclaration": "extern functions",
    "ImaginaryLiteral": "complex numbers",
    "QuantumCallExpression": "calibrated measurements",
    "SizeOf": "arrays and sizeof",
}


def unsupported(node: Any) -> CircuitError:
    name = type(node).__name__
    return CircuitError(f"{_FEATURES.get(name, f'nodes of the kind {name}')} are not supported.")


def evaluate(machine: Machine, node: Any) -> Value:
    match node:
        case ast.Identifier():
            return machine.load(variable_named(machine, node.name))
        case ast.IntegerLiteral():
            return Value(INT, node.value)
        case ast.FloatLiteral():
            return Value(FLOAT, node.value)
        case ast.BinaryExpression() if node.op.name in ("&&", "||"):
            return _logical(machine, node)
        case ast.BinaryExpression():
            return arithmetic.binary(node.op.name, evaluate(machine, node.lhs), evaluate(machine, node.rhs))
        case ast.UnaryExpression():
            return arithmetic.unary(node.op.name, evaluate(machine, node.expression))
        case ast.IndexExpression():
            return indexed(machine, evaluate(machine, node.collection), node.index)
        case ast.BooleanLiteral():
            return Value(BOOL, int(node.value))
        case ast.BitstringLiteral():
            return Value(Type("bit", node.width), node.value)
        case ast.Cast():
            return converted(evaluate(machine, node.argument), type_of(machine, node.type), is_cast=True)
        case ast.FunctionCall() if node.name.name in machine.subroutines:
            if (result := machine.call(node)) is None:
                raise CircuitError(f"{node.name.name} returns no value.")
            return result
        case ast.FunctionCall():
            return arithmetic.built_in(node.name.name, [evaluate(machine, argument) for argument in node.arguments])
        case ast.QuantumMeasurement():
            qubits = qubits_of(machine, node.qubit).indices
            outcome = Variable("", Type("bit", len(qubits)), clbits=machine.new_clbits(len(qubits)))
            machine.measure(qubits, outcome, range(len(qubits)))
            return machine.load(outcome)
    raise unsupported(node)


def condition(machine: Machine, node: Any) -> Value:
    return converted(evaluate(machine, node), BOOL)


def _logical(machine: Machine, node: Any) -> Value:
    # The right side matters only where the left has this value.
    undecided = int(node.op.name == "&&")
    left = condition(machine, node.lhs)
    if isinstance(left.data, int):
        return condition(machine, node.rhs) if left.data == undecided else left
    with machine.writing_apart() as apart:
        right = condition(machine, node.rhs)
    if effects := apart.finish():
        machine.out.add(If(left.expression, effects) if undecided else If(left.expression, (), effects))
    if right.data == 1 - undecided:
        return right
    sides = (right.expression, Constant(0)) if undecided else (Constant(1), right.expression)
    return Value(BOOL, Choice(left.expression, *sides))


def variable_named(machine: Machine, name: str) -> Variable:
    symbol = machine.scope.get(name)
    if not isinstance(symbol, Variable):
        raise CircuitError(f"{name} is a {'qubit' if isinstance(symbol, Qubits) else 'duration'}, not a number.")
    return symbol


def size_of(machine: Machine, node: Any, least: int = 0) -> int | None:
    if node is None:
        return None
    size = evaluate(machine, node).known_integer("a size")
    if size < least:
        raise CircuitError(f"a size must be at least {least}.")
    return size


def type_of(machine: Machine, node: Any) -> Type:
    if type(node) not in _TYPE_NAMES:
        raise unsupported(node)
    width = size_of(machine, getattr(node, "size", None), least=0 if isinstance(node, ast.BitType) else 1)
    check_declared(0, width or 0)
    return Type(_TYPE_NAMES[type(node)], width)


def inclusive_range(machine: Machine, node: Any, size: int | None = None) -> range:
    """A loop's range, or with `size`, a slice of that many elements."""
    start, step, end = (
        None if part is None else evaluate(machine, part).known_integer("a range")
        for part in (node.start, node.step, node.end)
    )
    if step == 0:
        raise CircuitError("the step of a range cannot be 0.")
    step = step or 1
    if size is not None:
        first, last = (0, size - 1) if step > 0 else (size - 1, 0)
        start = first if start is None else operators.position(size, start)
        end = last if end is None else operators.position(size, end)
    if start is None or end is None:
        raise CircuitError("the range of a loop needs a start and an end.")
    return range(start, end + (1 if step > 0 else -1), step)


def selection(machine: Machine, index: Any, size: int) -> Value | Sequence[int]:
    """What one pair of square brackets holds: a single index, or the places of a slice or set."""
    if isinstance(index, ast.DiscreteSet):
        return [place_of(evaluate(machine, element), size) for element in index.values]
    if len(index) != 1:
        raise CircuitError("only one index can go between square brackets.")
    if not isinstance(index[0], ast.RangeDefinition):
        return evaluate(machine, index[0])
    if not (places := inclusive_range(machine, index[0], size)):
        raise CircuitError("the slice is empty.")
    return places


def place_of(index: Value, size: int) -> int:
    return operators.position(size, index.known_integer("an index"))


def fixed_places(machine: Machine, index: Any, size: int) -> tuple[Sequence[int], bool]:
    """The places that an index picks, and whether they form a register."""
    picked = selection(machine, index, size)
    return ([place_of(picked, size)], False) if isinstance(picked, Value) else (picked, True)


def indexed(machine: Machine, value: Value, index: Any) -> Value:
    if value.type.is_real:
        raise CircuitError(f"{value.type} has no bits to index.")
    return picked_bits(value, selection(machine, index, value.type.num_bits))


def picked_bits(value: Value, picked: Value | Sequence[int]) -> Value:
    width = value.type.num_bits
    if isinstance(picked, Value) and not isinstance(picked.data, int | float):
        return Value(BIT, apply(partial(operators.bit_at, width), value.data, picked.data))
    places = [place_of(picked, width)] if isinstance(picked, Value) else picked
    to = BIT if isinstance(picked, Value) else Type("bit", len(places))
    if isinstance(value.data, Bits):
        return Value(to, Bits(tuple(value.data.clbits[place] for place in places)))
    return Value(to, apply(lambda bits: sum((bits >> place & 1) << i for i, place in enumerate(places)), value.data))


def qubits_of(machine: Machine, node: Any) -> Qubits:
    match node:
        case ast.Identifier():
            if node.name[0] == "$":
                return _physical_qubit(machine, node.name)
            symbol = machine.scope.get(node.name)
            if not isinstance(symbol, Qubits):
                raise CircuitError(f"{node.name} is not a qubit.")
            return symbol
        case ast.IndexedIdentifier():
            qubits = qubits_of(machine, node.name)
            for index in node.indices:
                qubits = _indexed_qubits(machine, qubits, index)
            return qubits
        case ast.IndexExpression():
            return _indexed_qubits(machine, qubits_of(machine, node.collection), node.index)
        case ast.Concatenation():
            joined = qubits_of(machine, node.lhs).indices + qubits_of(machine, node.rhs).indices
            check_distinct(joined)
            return Qubits(joined, True)
    raise CircuitError("a qubit or a register of qubits is needed here.")


def _indexed_qubits(machine: Machine, qubits: Qubits, index: Any) -> Qubits:
    if not qubits.is_register:
        raise CircuitError("a single qubit cannot be indexed.")
    if type(index) is list and len(index) == 1 and type(index[0]) is ast.IntegerLiteral:
        # Nearly every operand of a long file is of this kind.
        return Qubits((qubits.indices[operators.position(len(qubits.indices), index[0].value)],), False)
    places, is_register = fixed_places(machine, index, len(qubits.indices))
    return Qubits(tuple([qubits.indices[place] for place in places]), is_register)


def _physical_qubit(machine: Machine, name: str) -> Qubits:
    if machine.frame.is_gate:
        raise CircuitError(f"a gate can act only on its arguments, not on {name}.")
    if machine.num_qubits and not machine.has_physical_qubits:
        raise CircuitError("physical qubits such as $0 cannot be mixed with declared qubits.")
    # Twenty digits are over any limit, and int() refuses thousands.
    index = int(name[1:].lstrip("0")[:20] or "0")
    check_declared(index + 1, 0)
    machine.has_physical_qubits = True
    machine.num_qubits = max(machine.num_qubits, index + 1)
    return Qubits((index,), False)
