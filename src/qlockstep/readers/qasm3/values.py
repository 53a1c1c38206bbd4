"""Classical types and values, and conversions between them."""

import math
import struct
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from qlockstep.circuit import operators
from qlockstep.circuit.classical import Constant, Expression, Operation
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.tracing import Traced, chained, not_smooth

DEFAULT_WIDTH = 64

Number = int | float


class NotKnownError(CircuitError):
    """A value is needed while reading, but depends on a measurement."""


class Type(NamedTuple):
    name: str
    width: int | None = None

    @property
    def is_real(self) -> bool:
        """An angle with a width is not: it is held as a whole number of 2^-width turns."""
        return self.name == "float" or (self.name == "angle" and self.width is None)

    @property
    def num_bits(self) -> int:
        if self.width is not None:
            return self.width
        return 1 if self.name in ("bit", "bool") else DEFAULT_WIDTH

    @property
    def num_clbits(self) -> int:
        """A real number is held as the bits of a double."""
        return 64 if self.is_real else self.num_bits

    def __str__(self) -> str:
        return self.name if self.width is None else f"{self.name}[{self.width}]"


BOOL = Type("bool")
BIT = Type("bit")
INT = Type("int")
FLOAT = Type("float")


class Value(NamedTuple):
    """`data` is a number if it is known while reading. `lost_fraction` marks an inexact integer division.

    An expression for a real number gives the bits of a double.
    """

    type: Type
    data: Number | Expression
    lost_fraction: bool = False

    @property
    def expression(self) -> Expression:
        if not isinstance(self.data, Number):
            return self.data
        return Constant(bits_of(self.type, self.data) if self.type.is_real else int(self.data))

    def known(self, role: str) -> Number:
        if not isinstance(self.data, Number):
            raise NotKnownError(f"{role} cannot depend on a measurement. Use if or switch to choose among fixed ones.")
        return self.data

    def known_integer(self, role: str) -> int:
        if self.type.name in ("float", "angle"):
            raise CircuitError(f"{role} must be an integer, not {self.type}.")
        return int(self.known(role))


def bits_of(type_: Type, number: Number) -> int:
    """What the clbits of a variable spell when it holds the number."""
    if isinstance(number, Traced):
        raise not_smooth()
    if type_.is_real:
        # Adding 0 gives the two zeros, which are equal, the same bits.
        return int.from_bytes(struct.pack(">d", number + 0.0))
    return operators.low_bits(type_.num_bits, int(number))


def evaluated(type_: Type, result: int) -> Value:
    """The known value that an expression of this type stands for when it gives this result."""
    return Value(type_, struct.unpack(">d", result.to_bytes(8))[0] if type_.is_real else result)


def apply(function: Callable[..., int], *operands: Number | Expression) -> int | Expression:
    """The function's result if all operands are known, or else the expression that gives it."""
    if all(isinstance(operand, Number) for operand in operands):
        return int(function(*operands))
    return Operation(function, tuple(Value(INT, operand).expression for operand in operands))


def wrapped(data: Number | Expression, to: Type) -> Value:
    """Integer data brought into the range of a type."""
    return Value(to, apply(partial(operators.signed if to.name == "int" else operators.low_bits, to.num_bits), data))


def real(value: Value, role: str = "a real number") -> float:
    if type(value.data) is float and not value.lost_fraction:
        return value.data
    number = value.known(role)
    if isinstance(number, Traced):
        raise not_smooth()
    if value.lost_fraction:
        raise CircuitError(
            f"{role} comes from a division of integers, which drops the remainder: 1/2 is 0 in OpenQASM 3. "
            "Write 1.0/2 to keep it, or int(1/2) to drop it."
        )
    if value.type.name == "angle" and value.type.width:
        return number / (1 << value.type.width) * math.tau
    try:
        return float(number)
    except OverflowError:
        raise CircuitError(f"{role} is too large for a float.") from None


def smooth(value: Value, role: str = "a real number") -> float:
    """As `real`, for a use that takes the slopes along."""
    return value.data if type(value.data) is Traced else real(value, role)


def converted(value: Value, to: Type, is_cast: bool = False) -> Value:
    if is_cast and not to.is_real:
        value = Value(value.type, value.data)
    if to.is_real:
        return Value(to, chained(_rounded(number := smooth(value), to), [number], lambda _: 1.0))
    if to.name == "bool":
        return value if value.type == BOOL else Value(BOOL, apply(bool, value.data))
    if to.name == "angle" and value.type.name != "bit":
        return _as_angle(value, to)
    if value.type.is_real:
        if to.name == "bit":
            raise CircuitError(f"{value.type} cannot be converted to {to}.")
        return wrapped(math.trunc(_finite(real(value))), to)
    if to.name == "bit" and not is_cast:
        is_other_size = value.type.name == "bit" and value.type.num_bits != to.num_bits
        if is_other_size or (isinstance(value.data, int) and value.data >> to.num_bits not in (0, -1)):
            raise CircuitError(f"this value of type {value.type} does not fit {to}.")
    # Bits and bools are always in range.
    if to.name == "bit" and value.type.name in ("bit", "bool") and value.type.num_bits == to.num_bits:
        return Value(to, value.data)
    return wrapped(value.data, to)


def _as_angle(value: Value, to: Type) -> Value:
    if value.type.name == "angle" and value.type.width:
        if value.type.width <= to.num_bits:
            return Value(
                to, apply(partial(operators.shift_left, to.num_bits), value.data, to.num_bits - value.type.width)
            )
        turns = Fraction(int(value.known("an angle")), 1 << value.type.width)
    else:
        turns = Fraction(_finite(real(value))) / Fraction(math.tau)
    return wrapped(round(turns * (1 << to.num_bits)), to)


def _rounded(number: float, to: Type) -> float:
    code = {16: "<e", 32: "<f"}.get(to.num_bits)
    try:
        return number if code is None else float(struct.unpack(code, struct.pack(code, number))[0])
    except OverflowError:
        raise CircuitError(f"{number} is too large for {to}.") from None


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise CircuitError(f"{number} is not a finite number.")
    return number
