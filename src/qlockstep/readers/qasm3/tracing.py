"""Real numbers that carry their slopes along the inputs, for a program that is read for its gradients."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Self, cast

import numpy as np

from qlockstep.circuit.chain import Chain, Link
from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import Angles, OpenAngle, Slots
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import checked_angle


class Traced(float):
    """`slopes` is keyed by the number of an input. Python's own arithmetic drops them."""

    slopes: dict[int, float]

    def __new__(cls, value: float, slopes: dict[int, float]) -> Self:
        traced = super().__new__(cls, value)
        traced.slopes = slopes
        return traced

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Traced) and (float(self), self.slopes) == (float(other), other.slopes)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__

    def __repr__(self) -> str:
        """Definitions are expanded once for each text of their angles."""
        return f"{float(self)!r} {self.slopes!r}"

    def __str__(self) -> str:
        return str(float(self))

    def __bool__(self) -> bool:
        if float(self) == 0:
            raise at_a_jump()
        return True


def at_a_jump() -> CircuitError:
    return CircuitError(
        "there is no gradient for these values of the inputs, since the program jumps or is infinitely steep here. "
        "Move them a little."
    )


def not_smooth() -> CircuitError:
    return CircuitError(
        "there is no gradient, since an input is rounded here, is an exponent or a probability, or meets a measured "
        "value. Use it only in real arithmetic and as an angle, or declare it const."
    )


def chained(result: float, operands: Sequence[float], slope_along: Callable[[int], float]) -> float:
    """`slope_along` takes the place of an operand. It is only asked for those that depend on an input."""
    slopes: dict[int, float] = {}
    for place, operand in enumerate(operands):
        if isinstance(operand, Traced):
            try:
                outer = slope_along(place)
            except (ArithmeticError, CircuitError):
                raise at_a_jump() from None
            for number, inner in operand.slopes.items():
                slopes[number] = slopes.get(number, 0.0) + outer * inner
    if not all(map(math.isfinite, slopes.values())):
        raise at_a_jump()
    return Traced(result, slopes) if slopes else result


class Tracer:
    """Opens the angles that depend on the inputs."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names, self._expressions = tuple(names), list[Traced]()
        self._slots = Slots(lambda expression: float(self._expressions[expression]))

    def angle(self, value: float) -> float:
        number = checked_angle(value)
        if not isinstance(value, Traced):
            return number
        self._expressions.append(value)
        return cast(float, OpenAngle(self._slots, len(self._expressions) - 1, 1.0, number))

    def finish(self, circuit: Circuit) -> tuple[Circuit, Angles]:
        values, factors = [self._expressions[it] for it in self._slots.expressions], self._slots.factors
        links = (
            Link(slot, number, factor * slope)
            for slot, (value, factor) in enumerate(zip(values, factors, strict=True))
            for number, slope in value.slopes.items()
        )
        return replace(circuit, chain=Chain(self._names, links)), np.array(values, np.float64) * factors
