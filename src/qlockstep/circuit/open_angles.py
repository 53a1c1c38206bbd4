"""Angles whose values come later, so that a circuit with parameters is read and planned once for all of them."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.model import Circuit

# The value of each slot of a circuit's open angles.
Angles: TypeAlias = NDArray[np.float64]
NO_ANGLES: Angles = np.empty(0)


class ValueNeededError(Exception):
    """What comes next depends on the value of an open angle."""


class Slots:
    """Each slot is one of the source's expressions times a number."""

    def __init__(self) -> None:
        self.expressions: list[int] = []
        self.factors: list[float] = []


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
        return OpenAngle(slots, slots.expressions[self.slot], slots.factors[self.slot] * factor, self._source)

    __rmul__ = __mul__

    def __truediv__(self, divisor: int) -> "OpenAngle":
        return self * (1 / divisor)

    def __neg__(self) -> "OpenAngle":
        return self * -1

    def __abs__(self) -> NoReturn:
        raise ValueNeededError

    def __repr__(self) -> str:
        factor = self._slots.factors[self.slot]
        return str(self._source) if factor == 1 else f"{factor:g}*({self._source})"


class Template(NamedTuple):
    """A circuit with open angles.

    `angles` takes what a caller gives as parameters. It returns None for values that the source reads as another
    list of gates, or refuses. `angles_of_all` gives a row for each of many sets, or None if any needs a closer look.
    """

    circuit: Circuit
    angles: Callable[[Any], Angles | None]
    angles_of_all: Callable[[Any], Angles | None] | None = None
