"""Integer operations for classical expressions, shared by the readers."""

from functools import partial

from qlockstep.circuit.classical import Expression, Operation
from qlockstep.errors import CircuitError


def low_bits(width: int, value: int) -> int:
    return value & ((1 << width) - 1)


def signed(width: int, value: int) -> int:
    """The low bits, read as two's complement."""
    half = 1 << (width - 1)
    return low_bits(width, value + half) - half


def truncated(expression: Expression, width: int) -> Expression:
    return Operation(partial(low_bits, width), (expression,))


def divide(dividend: int, divisor: int) -> int:
    """Rounds towards zero, as C does."""
    if divisor == 0:
        raise CircuitError("a classical expression divides by zero.")
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


def remainder(dividend: int, divisor: int) -> int:
    return dividend - divide(dividend, divisor) * divisor


def shift_left(width: int, value: int, distance: int) -> int:
    return low_bits(width, value << min(checked_distance(distance), width))


def shift_right(value: int, distance: int) -> int:
    return value >> checked_distance(distance)


def position(width: int, index: int) -> int:
    """The place of an index, which counts from the end if it is negative."""
    if not -width <= index < width:
        raise CircuitError(f"index {index} is out of range for a size of {width}.")
    return index % width


def bit_at(width: int, value: int, index: int) -> int:
    return value >> position(width, index) & 1


def with_bit(width: int, value: int, index: int, bit: int) -> int:
    place = position(width, index)
    return value & ~(1 << place) | (bit & 1) << place


def checked_distance(distance: int) -> int:
    if distance < 0:
        raise CircuitError(f"a classical expression shifts by {distance} bits, which is negative.")
    return distance
