"""Writes classical expressions as the opcodes of kernels/lanes/portable/classical.h.

Common operators have an opcode. Any other becomes a table of its values, if it reads few clbits.
"""

import operator
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from qlockstep.circuit import operators
from qlockstep.circuit.classical import Bits, Choice, Constant, Expression, Operation
from qlockstep.errors import CircuitError
from qlockstep.kernels import _native

_Opcode = IntEnum(
    "_Opcode",
    "CONSTANT CLBITS LOOK_UP CHOICE AND OR XOR EQUAL UNEQUAL LESS AT_MOST GREATER AT_LEAST SUM DIFFERENCE PRODUCT",
)
_UNDEFINED = -(1 << 63)
_MAX_BITS = 62
_MAX_TABLE_CLBITS = 8

_COMPARISONS: dict[object, int] = {
    operator.eq: _Opcode.EQUAL,
    operator.ne: _Opcode.UNEQUAL,
    operator.lt: _Opcode.LESS,
    operator.le: _Opcode.AT_MOST,
    operator.gt: _Opcode.GREATER,
    operator.ge: _Opcode.AT_LEAST,
}
# With the bits of the result, from those of the operands.
_ARITHMETIC: dict[object, tuple[int, Callable[[int, int], int]]] = {
    operator.and_: (_Opcode.AND, max),
    operator.or_: (_Opcode.OR, max),
    operator.xor: (_Opcode.XOR, max),
    operator.add: (_Opcode.SUM, lambda left, right: max(left, right) + 1),
    operator.sub: (_Opcode.DIFFERENCE, lambda left, right: max(left, right) + 1),
    operator.mul: (_Opcode.PRODUCT, lambda left, right: left + right + 1),
}


class TooWideError(Exception):
    """The kernels cannot hold some value or gate."""


class _Code(NamedTuple):
    """Its value lies from -2**bits up to 2**bits. It holds `depth` operands at once."""

    words: list[int]
    bits: int
    depth: int = 1


def opcodes(expression: Expression) -> list[int]:
    return _code(expression).words


def fits(value: int) -> bool:
    return value.bit_length() <= _MAX_BITS


def _code(expression: Expression) -> _Code:
    try:
        return _checked(_by_opcode(expression))
    except TooWideError:
        return _checked(_by_table(expression))


def _checked(code: _Code) -> _Code:
    if code.bits > _MAX_BITS or code.depth > _native.LANE_OPERANDS:
        raise TooWideError
    return code


def _by_opcode(expression: Expression) -> _Code:
    match expression:
        case Constant(value):
            return _Code([_Opcode.CONSTANT, int(value)], value.bit_length())
        case Bits(clbits):
            return _Code([_Opcode.CLBITS, len(clbits), *clbits], len(clbits))
        case Choice(condition, then, otherwise):
            parts = [_code(condition), _code(then), _code(otherwise)]
            return _joined(parts, _Opcode.CHOICE, max(parts[1].bits, parts[2].bits))
        case Operation(function, operands) if function in _COMPARISONS:
            return _joined(list(map(_code, operands)), _COMPARISONS[function], 1)
        case Operation(function, operands) if function in _ARITHMETIC:
            (opcode, bits), (left, right) = _ARITHMETIC[function], map(_code, operands)
            return _joined([left, right], opcode, bits(left.bits, right.bits))
    return _rewritten(expression)


def _rewritten(operation: Operation) -> _Code:
    function, (operand, *others) = operation.function, operation.operands
    if function is bool or function is operator.not_:
        return _by_opcode(Operation(operator.ne if function is bool else operator.eq, (operand, Constant(0))))
    if isinstance(function, partial) and function.func is operators.low_bits:
        (width,) = function.args
        return _by_opcode(Operation(operator.and_, (operand, Constant((1 << width) - 1))))._replace(bits=width)
    if isinstance(function, partial) and function.func is operators.signed:
        half = Constant(1 << function.args[0] - 1)
        raised = operators.truncated(Operation(operator.add, (operand, half)), function.args[0])
        return _by_opcode(Operation(operator.sub, (raised, half)))
    if isinstance(function, partial) and function.func is operators.bit_at:
        match operand, others:
            case Bits(clbits), [Constant(index)] if 0 <= index < min(len(clbits), function.args[0]):
                return _by_opcode(Bits((clbits[index],)))
    raise TooWideError


def _joined(operands: Sequence[_Code], opcode: int, bits: int) -> _Code:
    words = [word for operand in operands for word in operand.words]
    return _Code([*words, opcode], bits, max(place + operand.depth for place, operand in enumerate(operands)))


def _by_table(expression: Expression) -> _Code:
    clbits = sorted(set(expression.clbits))
    if len(clbits) > _MAX_TABLE_CLBITS:
        raise TooWideError
    memories = [0]
    for clbit in clbits:
        memories += [memory | 1 << clbit for memory in memories]
    values = [_value(expression, memory) for memory in memories]
    entries = [_UNDEFINED if value is None else value for value in values]
    bits = max(int(value or 0).bit_length() for value in values)
    return _Code([_Opcode.CLBITS, len(clbits), *clbits, _Opcode.LOOK_UP, len(entries), *entries], bits)


def _value(expression: Expression, memory: int) -> int | None:
    try:
        return int(expression.evaluate(memory))
    except CircuitError:  # No shot may ever have these clbits.
        return None
