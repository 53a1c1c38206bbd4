"""Angles whose values come later, so that a circuit with parameters is read and planned once for all of them."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import Block, Circuit, For, Gates, If, Switch, While

# The value of each slot of a circuit's open angles.
Angles: TypeAlias = NDArray[np.float64]
NO_ANGLES: Angles = np.empty(0)


class ValueNeededError(Exception):
    """What comes next depends on the value of an open angle."""


class Slots:
    """Each slot is one of the source's expressions times a number. `changes` are 0, and only move as that does.

    `value_of` gives the value of an expression, if the circuit is read for one set of parameters alone.
    """

    def __init__(self, value_of: Callable[[int], float] | None = None) -> None:
        self.expressions: list[int] = []
        self.factors: list[float] = []
        self.changes: set[int] = set()
        self.value_of = value_of


class OpenAngle:
    """Stands in a `Gate` for a float. It has just the arithmetic that readers apply to angles."""

    __slots__ = ("_slots", "_source", "slot")

    def __init__(self, slots: Slots, expression: int, factor: float, source: Any) -> None:
        self._slots, self._source = slots, source
        self.slot = len(slots.factors)
        slots.expressions.append(expression)
        slots.factors.append(factor)

    def __mul__(self, factor: float) -> "OpenAngle":
        """All factors of an angle but one must be powers of two, or their product would round differently."""
        slots = self._slots
        product = OpenAngle(slots, slots.expressions[self.slot], slots.factors[self.slot] * factor, self._source)
        if self.slot in slots.changes:
            slots.changes.add(product.slot)
        return product

    __rmul__ = __mul__

    def __truediv__(self, divisor: int) -> "OpenAngle":
        return self * (1 / divisor)

    def __neg__(self) -> "OpenAngle":
        return self * -1

    def __abs__(self) -> float:
        return abs(self.value)

    @property
    def value(self) -> float:
        slots = self._slots
        if slots.value_of is None:
            raise ValueNeededError
        return (
            slots.value_of(slots.expressions[self.slot]) * slots.factors[self.slot] * (self.slot not in slots.changes)
        )

    def change(self) -> "OpenAngle":
        change = self * 1
        self._slots.changes.add(change.slot)
        return change

    def __repr__(self) -> str:
        factor = self._slots.factors[self.slot]
        return str(self._source) if factor == 1 else f"{factor:g}*({self._source})"


def is_open(gate: Gate) -> bool:
    return type(gate.values) is tuple and OpenAngle in map(type, gate.values)


def has_open_angle(block: Block) -> bool:
    for instruction in block:
        match instruction:
            case Gates() if any(map(is_open, instruction.gates)):
                return True
            case If() | Switch() if any(map(has_open_angle, instruction.blocks)):
                return True
            case For() if any(map(has_open_angle, {id(body): body for body in instruction.iterations}.values())):
                return True
            case While() if has_open_angle(instruction.body):
                return True
    return False


class Template(NamedTuple):
    """A circuit with open angles.

    `angles` takes what a caller gives as parameters. It returns None for values that the source reads as another
    list of gates, or refuses. `angles_of_all` gives a row for each of many sets, or None if any needs a closer look.
    """

    circuit: Circuit
    angles: Callable[[Any], Angles | None]
    angles_of_all: Callable[[Any], Angles | None] | None = None
