"""The conditions and assignments of Quantinuum's extended OpenQASM 2, which pytket writes.

The arithmetic is that of Quantinuum's PHIR specification: signed integers of 64 bits, cut to size when stored.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from qlockstep.circuit import operators
from qlockstep.circuit.classical import Bits, Constant, Expression, Operation
from qlockstep.circuit.limits import MAX_NESTING
from qlockstep.circuit.model import Store
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm2.checks import MAX_OPERATORS, TOO_MANY_OPERATORS

WIDTH = 64
COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

# int() refuses more than 4,300 digits.
_MAX_DIGITS = 4000
_NAMED_BITS = r"([A-Za-z_]\w*+)\s*+(?:\[\s*+([0-9]++)\s*+\])?+"
_TARGET = re.compile(rf"\s*+{_NAMED_BITS}\s*+")
_CONDITION = re.compile(rf"{_TARGET.pattern}([=!<>]=|[<>])\s*+([0-9]++)\s*+")
_OPERAND = re.compile(rf"{_NAMED_BITS}|([0-9]++)")
_FROM_OUTSIDE = re.compile(r"\b[A-Za-z_]\w*+(?=\s*+\()|\bJOB_shotnum\b")
_NOT_AN_EXPRESSION = (
    "the right side is no classical expression. It may hold registers, bits, whole numbers, brackets, comparisons "
    "and + - * / % ** & | ^ ~ << >>."
)


class Condition(NamedTuple):
    clbits: range
    comparison: str
    value: int


class _Value(NamedTuple):
    """`is_bit` marks logic on single bits, of whose result only the lowest bit counts."""

    expression: Expression
    is_bit: bool


def outside_call(name: str) -> CircuitError:
    return CircuitError(
        f"'{name}' needs Quantinuum's runtime: WebAssembly functions, its random numbers and the shot's number are "
        "not simulated. Compute the value with assignments, or measure a qubit for a random bit."
    )


class Registers:
    """The classical registers that are declared so far."""

    def __init__(self) -> None:
        self._clbits: dict[str, range] = {}
        self._count = 0

    def declare(self, name: str, size: int) -> None:
        self._clbits[name] = range(self._count, self._count + size)
        self._count += size

    def has(self, operand: str) -> bool:
        named = _TARGET.fullmatch(operand)
        return named is not None and named[1] in self._clbits and self._bits(named[1], named[2]) is not None

    def condition(self, text: str) -> Condition:
        parts = _CONDITION.fullmatch(text)
        if parts is None:
            raise CircuitError("a condition compares one register or bit with a whole number, as in if (c[0] == 1).")
        return Condition(self._bits(parts[1], parts[2]), parts[3], _integer(parts[4]))

    def assignment(self, target: str, text: str, placed: Callable[[str], CircuitError]) -> Store:
        """`placed` makes an error at this statement, for the faults that show only when it runs."""
        if outside := _FROM_OUTSIDE.search(text):
            raise outside_call(outside[0])
        named = _TARGET.fullmatch(target)
        if named is None:
            raise CircuitError("an assignment has one register or bit on its left side.")
        if sum(map(text.count, "(+-*/%&|^~<>=")) > MAX_OPERATORS:
            raise CircuitError(TOO_MANY_OPERATORS)
        clbits = self._word(named[1], named[2])
        # The search for parities, which finds Clifford feedback, gives up on a negative value.
        return Store(clbits, operators.truncated(_Parser(self._operand, placed).parse(text), len(clbits)))

    def _operand(self, operand: re.Match[str]) -> _Value:
        if operand[3] is None:
            clbits = self._word(operand[1], operand[2])
            bits = Bits(clbits)
            return _Value(Operation(_wrapped, (bits,)) if len(clbits) == WIDTH else bits, len(clbits) == 1)
        value = _integer(operand[3])
        if value >> WIDTH:
            raise CircuitError(f"a number in an assignment must fit {WIDTH} bits.")
        return _Value(Constant(_wrapped(value)), value < 2)

    def _word(self, name: str, index: str | None) -> tuple[int, ...]:
        clbits = self._bits(name, index)
        if len(clbits) > WIDTH:
            raise CircuitError(
                f"'{name}' has {len(clbits)} bits, and an assignment computes with {WIDTH}. Use its bits one by one."
            )
        return tuple(clbits)

    def _bits(self, name: str, index: str | None) -> range:
        if name not in self._clbits:
            raise CircuitError(f"'{name}' is not defined as a classical register. Declare it first with `creg`.")
        clbits = self._clbits[name]
        if index is None:
            return clbits
        if (place := _integer(index)) >= len(clbits):
            raise CircuitError(f"index {index:.20} is out-of-range for register '{name}' of size {len(clbits)}")
        return clbits[place : place + 1]


class _Parser:
    """Python's operators bind as those of pytket's grammar do, so its parser serves once the operands are numbered."""

    def __init__(self, operand: Callable[[re.Match[str]], _Value], placed: Callable[[str], CircuitError]) -> None:
        self._read_operand = operand
        self._placed = placed
        self._operands: list[_Value] = []
        self._code = ""

    def parse(self, text: str) -> Expression:
        self._code = " ".join(_OPERAND.sub(self._numbered, text).split())
        if re.search(r"[^ 0-9()+\-*/%&|^~<>=!]", self._code) or re.search(r"[0-9)] ?\(", self._code):
            raise CircuitError(_NOT_AN_EXPRESSION)
        try:
            tree = ast.parse(self._code, mode="eval")
        except (SyntaxError, RecursionError, MemoryError):
            raise CircuitError(_NOT_AN_EXPRESSION) from None
        return self._value(tree.body, 0).expression

    def _numbered(self, operand: re.Match[str]) -> str:
        self._operands.append(self._read_operand(operand))
        return f" {len(self._operands) - 1} "

    def _value(self, node: ast.expr, depth: int) -> _Value:
        if depth > MAX_NESTING:
            raise CircuitError(f"an expression may be at most {MAX_NESTING} operators deep. Split the assignment.")
        match node:
            case ast.Constant(int(number)):
                return self._operands[number]
            case ast.UnaryOp(op, operand):
                sides = [operand]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                sides = [left, right]
                self._check_grouping(op, left, right)
            case _:
                raise CircuitError(_NOT_AN_EXPRESSION)
        if (function := _FUNCTIONS.get(type(op))) is None:
            raise CircuitError(_NOT_AN_EXPRESSION)
        values = [self._value(side, depth + 1) for side in sides]
        operands, are_bits = tuple(value.expression for value in values), all(value.is_bit for value in values)
        if isinstance(op, ast.cmpop):
            # To pytket ~bit is a bit, where 64-bit arithmetic makes it negative.
            compared = tuple(operators.truncated(operand, 1) for operand in operands) if are_bits else operands
            return _Value(Operation(function, compared), True)
        if isinstance(op, ast.BitAnd | ast.BitOr | ast.BitXor | ast.Invert):
            return _Value(Operation(function, operands), are_bits)
        return _Value(Operation(partial(_computed, function, self._placed), operands), False)

    def _check_grouping(self, op: ast.AST, left: ast.expr, right: ast.expr) -> None:
        """Refuses the two cases that Python, C and pytket group differently."""
        between = self._code[left.end_col_offset : right.col_offset]
        bare = [side for side, bracket in ((left, ")"), (right, "(")) if bracket not in between]
        inner = [side.op for side in bare if isinstance(side, ast.BinOp)]
        disputed = ast.Pow if isinstance(op, ast.Pow) else ast.BitAnd | ast.BitOr | ast.BitXor
        if isinstance(op, ast.Pow | ast.cmpop) and any(isinstance(it, disputed) for it in inner):
            raise CircuitError("tools differ on how a ** b ** c and a & b == c are grouped. Add brackets.")


def _integer(digits: str) -> int:
    if len(digits) > _MAX_DIGITS:
        raise CircuitError("the integer is too large.")
    return int(digits)


def _wrapped(value: int) -> int:
    return operators.signed(WIDTH, value)


def _computed(function: Callable[..., int], placed: Callable[[str], CircuitError], *operands: int) -> int:
    try:
        return _wrapped(function(*operands))
    except CircuitError as error:
        raise placed(error.reason) from None


def _divided(function: Callable[[int, int], int], dividend: int, divisor: int) -> int:
    if min(dividend, divisor) < 0 and operators.remainder(dividend, divisor):
        raise CircuitError(
            f"the division of {dividend} by {divisor} is not exact, and tools round a negative one differently. "
            "Store the negative value in a register first, which makes it unsigned."
        )
    return function(dividend, divisor)


def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise CircuitError(f"a classical expression has the exponent {exponent}, which is negative.")
    return pow(base, exponent, 1 << WIDTH)


_FUNCTIONS: dict[type, Callable[..., int]] = {
    ast.Invert: operator.invert,
    ast.USub: operator.neg,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: partial(_divided, operators.divide),
    ast.Mod: partial(_divided, operators.remainder),
    ast.Pow: _power,
    ast.LShift: partial(operators.shift_left, WIDTH),
    ast.RShift: operators.shift_right,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
