"""Evaluates expressions, types, indices and qubit operands."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from openqasm3 import ast

from qlockstep.circuit import operators
from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.classical import Bits, Choice, Constant
from qlockstep.circuit.limits import check_declared
from qlockstep.circuit.model import If
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import check_distinct
from qlockstep.readers.qasm3 import arithmetic
from qlockstep.readers.qasm3.arrays import load_elements, part_of
from qlockstep.readers.qasm3.knowledge import join, knowledge
from qlockstep.readers.qasm3.long_forms import OperatorChain
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.operator_chains import joined
from qlockstep.readers.qasm3.outcomes import BitsAmong
from qlockstep.readers.qasm3.scope import Array, Qubits, Variable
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
    "ArrayLiteral": "values in braces, other than for an array,",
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
            return machine.computed(
                partial(arithmetic.binary, node.op.name), evaluate(machine, node.lhs), evaluate(machine, node.rhs)
            )
        case OperatorChain():
            return joined(machine, node.symbols, [evaluate(machine, operand) for operand in node.operands])
        case ast.UnaryExpression():
            return machine.computed(partial(arithmetic.unary, node.op.name), evaluate(machine, node.expression))
        case ast.IndexExpression():
            if isinstance(part := array_or_value(machine, node), Array):
                raise _not_a_number(part.name, part)
            return part
        case ast.SizeOf():
            return _size_of_dimension(machine, node)
        case ast.BooleanLiteral():
            return Value(BOOL, int(node.value))
        case ast.BitstringLiteral():
            return Value(Type("bit", node.width), node.value)
        case ast.Cast():
            return machine.converted(evaluate(machine, node.argument), type_of(machine, node.type), is_cast=True)
        case ast.FunctionCall() if node.name.name in machine.subroutines:
            if (result := machine.call(node)) is None:
                raise CircuitError(f"{node.name.name} returns no value.")
            return result
        case ast.FunctionCall():
            arguments = [evaluate(machine, argument) for argument in node.arguments]
            if node.name.name == "mod" and machine.uses_braket_gates:
                return machine.computed(arithmetic.undisputed_mod, *arguments)
            return machine.computed(partial(arithmetic.built_in, node.name.name), *arguments)
        case ast.QuantumMeasurement():
            qubits = qubits_of(machine, node.qubit).indices
            outcome = Variable("", Type("bit", len(qubits)), clbits=machine.new_clbits(len(qubits)))
            machine.measure(qubits, outcome, range(len(qubits)))
            return machine.load(outcome)
    raise unsupported(node)


def condition(machine: Machine, node: Any) -> Value:
    return converted(evaluate(machine, node), BOOL)


@contextmanager
def sometimes(machine: Machine, node: Any) -> Iterator[BlockBuilder]:
    """For evaluating an expression that only some shots come to. Its calls are written apart."""
    changed = machine.passed_in(node)
    machine.move_to_clbits(changed)
    before = knowledge(changed)
    with machine.writing_apart() as apart:
        yield apart
    join(changed, [before, knowledge(changed)])


def _logical(machine: Machine, node: Any) -> Value:
    # The right side matters only where the left has this value.
    undecided = int(node.op.name == "&&")
    left = condition(machine, node.lhs)
    if isinstance(left.data, int):
        return condition(machine, node.rhs) if left.data == undecided else left
    with sometimes(machine, node.rhs) as apart:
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
        raise _not_a_number(name, symbol)
    return symbol


def _not_a_number(name: str, symbol: Any) -> CircuitError:
    if isinstance(symbol, Array):
        return CircuitError(f"{name} is an array, not a number. Give an index for each of its dimensions.")
    return CircuitError(f"{name} is a {'qubit' if isinstance(symbol, Qubits) else 'duration'}, not a number.")


def array_or_value(machine: Machine, node: Any) -> Array | Value:
    if isinstance(node, ast.Identifier) and isinstance(symbol := machine.scope.find(node.name), Array):
        return symbol
    if not isinstance(node, ast.IndexExpression):
        return evaluate(machine, node)
    whole = array_or_value(machine, node.collection)
    if isinstance(whole, Value):
        return indexed(machine, whole, node.index)
    part = indexed_array(machine, whole, node.index)
    return part if part.shape else load_elements(machine, part)[0]


def array_of(machine: Machine, node: Any) -> Array:
    if isinstance(found := array_or_value(machine, node), Value):
        raise CircuitError(f"an array is needed here, not {found.type}.")
    return found


def indexed_array(machine: Machine, array: Array, index: Any) -> Array:
    indices = [index] if isinstance(index, ast.DiscreteSet) else [[each] for each in index]
    if len(indices) > len(array.shape):
        raise CircuitError(f"{array.name} has {len(array.shape)} dimensions here, but {len(indices)} indices.")
    return part_of(array, [selection(machine, *pair) for pair in zip(indices, array.shape, strict=False)])


def _size_of_dimension(machine: Machine, node: Any) -> Value:
    shape = array_of(machine, node.target).shape
    dimension = 0 if node.index is None else evaluate(machine, node.index).known_integer("a dimension")
    if not 0 <= dimension < len(shape):
        raise CircuitError(f"the array has no dimension {dimension}. Its {len(shape)} are numbered from 0.")
    return Value(INT, shape[dimension])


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
        if (single := evaluate(machine, index[0])).type.is_real:
            raise CircuitError(f"an index must be an integer, not {single.type}.")
        return single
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
    if not isinstance(value.data, Bits):
        return Value(to, apply(partial(_bits_at, places), value.data))
    clbits = tuple(value.data.clbits[place] for place in places)
    if isinstance(value.data, BitsAmong):
        return Value(to, BitsAmong(clbits, frozenset(_bits_at(places, bits) for bits in value.data.possible)))
    return Value(to, Bits(clbits))


def _bits_at(places: Sequence[int], bits: int) -> int:
    return sum((bits >> place & 1) << index for index, place in enumerate(places))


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
        case ast.ArrayLiteral():
            listed = tuple(qubit for element in node.values for qubit in qubits_of(machine, element).indices)
            check_distinct(listed)
            return Qubits(listed, True)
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
