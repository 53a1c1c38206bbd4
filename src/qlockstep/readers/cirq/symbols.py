"""The two ways to read an expression of symbols: with their values, or as an angle that stays open."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, cast

import cirq
import numpy as np
import sympy

from qlockstep.circuit.gates import MAX_ANGLE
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


class Filler:
    """Gives the open angles the values that `Values` would."""

    def __init__(self, names: Sequence[str], expressions: list[Any], slots: Slots) -> None:
        self._names, self._expressions = names, expressions
        self._columns, self._factors = np.array(slots.expressions, np.intp), np.array(slots.factors)

    def angles(self, parameters: Any) -> Angles | None:
        resolver = self._resolver(parameters)
        try:
            values = np.array([_value_of(expression, resolver) for expression in self._expressions], np.float64)
        except CircuitError:
            return None
        angles: Angles = values[self._columns] * self._factors
        sizes = np.abs(angles[angles != 0])
        return angles if ((sizes >= _MIN_ANGLE) & (sizes <= MAX_ANGLE)).all() else None

    def _resolver(self, parameters: Any) -> Any:
        values = values_in_order(self._names, _plain(parameters)).tolist()
        return cirq.ParamResolver(dict(zip(self._names, values, strict=True)))


def _plain(parameters: Any) -> Any:
    if isinstance(parameters, cirq.ParamResolver):
        given: Mapping[Any, Any] = parameters.param_dict
        return {name: parameters.value_of(name) for name in given}
    return parameters


def _value_of(expression: Any, resolver: Any) -> float:
    try:
        with np.errstate(all="ignore"):
            return checked_angle(resolver.value_of(expression))
    except (ArithmeticError, TypeError, ValueError) as error:
        raise CircuitError(f"cannot evaluate {expression}: {error}.") from None
