"""The ways to read an expression of symbols: with their values, as an angle that stays open, or for gradients."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, cast

import cirq
import numpy as np
import sympy

from qlockstep.circuit.chain import Chain, Link
from qlockstep.circuit.open_angles import Angles, OpenAngle, Slots, ValueNeededError
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import checked_angle
from qlockstep.readers.parameters import values_by_name, values_in_order

# Below this, halving an angle may round.
_MIN_ANGLE = 1e-290


class Symbols(Protocol):
    def angle(self, expression: Any) -> float: ...

    def resolved(self, operation: Any) -> Any:
        """For an operation in which symbols decide more than angles."""


def names_in(circuit: Any) -> list[str]:
    return sorted(cirq.parameter_names(circuit))


def is_symbolic(value: Any) -> bool:
    return isinstance(value, sympy.Basic) and bool(value.free_symbols)


def radians(half_turns: Any, symbols: Symbols) -> float:
    if is_symbolic(half_turns):
        # `cirq.rx(t)` holds t / pi, which SymPy's own pi cancels exactly.
        return symbols.angle(half_turns * sympy.pi)
    return checked_angle(checked_angle(half_turns) * math.pi)


class Values:
    def __init__(self, names: Sequence[str], parameters: Any) -> None:
        self._values = values_by_name(names, _plain(parameters))
        self._resolver = cirq.ParamResolver({name: float(value) for name, value in self._values.items()})

    def angle(self, expression: Any) -> float:
        return _value_of(expression, self._resolver)

    def resolved(self, operation: Any) -> Any:
        try:
            return cirq.resolve_parameters(operation, self._values)
        except (TypeError, ValueError) as error:
            raise CircuitError(f"cannot assign the parameters: {error}") from None


class OpenSymbols:
    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._slots = names, Slots()
        self._numbers: dict[Any, int] = {}

    def angle(self, expression: Any) -> float:
        number = self._numbers.setdefault(expression, len(self._numbers))
        return cast(float, OpenAngle(self._slots, number, 1.0, expression))

    def resolved(self, operation: Any) -> Any:
        raise ValueNeededError

    def filler(self) -> "Filler":
        return Filler(self._names, list(self._numbers), self._slots)


class TracedSymbols(OpenSymbols):
    def resolved(self, operation: Any) -> Any:
        raise CircuitError(
            "it has no gradient, since a symbol decides more in it than angles. Write it with rotation gates, or "
            "resolve that symbol in the circuit."
        )

    def chain(self) -> Chain:
        """Once all is read. A slope that varies gets a slot of its own, after those of the angles."""
        slots, places = self._slots, {name: place for place, name in enumerate(self._names)}
        slopes, links = [_slopes(expression) for expression in self._numbers], []
        for slot, (number, factor) in enumerate(list(zip(slots.expressions, slots.factors, strict=True))):
            for name, slope in slopes[number]:
                if varies := is_symbolic(slope):
                    self.angle(slope)
                links.append(Link(slot, places[name], factor if varies else factor * checked_angle(slope), varies))
        return Chain(self._names, links)


def _slopes(expression: Any) -> list[tuple[str, Any]]:
    """SymPy's symbols are complex unless they say otherwise, and those of one name are one parameter in Cirq."""
    real = expression.xreplace({it: sympy.Symbol(it.name, real=True) for it in expression.free_symbols})
    slopes = [(it.name, real.diff(it)) for it in sorted(real.free_symbols, key=str)]
    if any(slope.has(sympy.Derivative, sympy.DiracDelta) for _, slope in slopes):
        raise CircuitError(f"the angle {expression!s:.60} has no derivative. Give the gate a symbol of its own.")
    return [(name, slope.xreplace({it: sympy.Symbol(it.name) for it in slope.free_symbols})) for name, slope in slopes]


class Filler:
    """Gives the open angles the values that `Values` would."""

    def __init__(self, names: Sequence[str], expressions: list[Any], slots: Slots) -> None:
        self._names, self._expressions = names, expressions
        self._columns, self._factors = np.array(slots.expressions, np.intp), np.array(slots.factors)

    def angles(self, parameters: Any) -> Angles | None:
        try:
            angles = self.checked_angles(parameters)
        except CircuitError:
            return None
        return None if angles[abs(angles) < _MIN_ANGLE].any() else angles

    def checked_angles(self, parameters: Any) -> Angles:
        values = values_in_order(self._names, _plain(parameters)).tolist()
        resolver = cirq.ParamResolver(dict(zip(self._names, values, strict=True)))
        found = np.array([_value_of(expression, resolver) for expression in self._expressions], np.float64)
        angles: Angles = found[self._columns] * self._factors
        checked_angle(abs(angles).max(initial=0))
        return angles


def _plain(parameters: Any) -> Any:
    if isinstance(parameters, cirq.ParamResolver):
        given: Mapping[Any, Any] = parameters.param_dict
        return {name: parameters.value_of(name) for name in given}
    return parameters


def _value_of(expression: Any, resolver: Any) -> float:
    try:
        with np.errstate(all="ignore"):
            return checked_angle(resolver.value_of(expression))
    except (ArithmeticError, CircuitError, TypeError, ValueError) as error:
        raise CircuitError(f"cannot evaluate {expression!s:.60}: {error}") from None
