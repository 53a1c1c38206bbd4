"""Turns the values of a circuit's parameters into those of its open angles, rounded as Qiskit would round them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError

from qlockstep.circuit.gates import MAX_ANGLE
from qlockstep.circuit.open_angles import Angles, Slots
from qlockstep.readers.parameters import plain_values, rows_in_order, values_in_order

# Below this, halving an angle may round.
_MIN_ANGLE = 1e-290
_MULTIPLIER = re.compile(r"-|\(?-?[\d.]+(e-?\d+)?\)?\*")


class Filler:
    """`compound` are the expressions that are numbered after the parameters.

    A multiple of one parameter is computed here. Qiskit evaluates the others, as the angles of a `_carrier` circuit.
    Without `phase_slots`, the angles need not give the gates and the bits of the circuit with its values assigned.
    """

    def __init__(
        self, index_of: Mapping[Any, int], compound: Sequence[Any], slots: Slots, phase_slots: list[int] | None
    ) -> None:
        self._names, self._phase_slots = [parameter.name for parameter in index_of], phase_slots
        self._carrier = QuantumCircuit(1)
        sources = [(index, 1.0) for index in range(len(index_of))]
        for expression in compound:
            if (multiplier := multiplier_of(expression)) is None:
                sources.append((len(index_of) + len(self._carrier), 1.0))
                self._carrier.rz(expression, 0)
            else:
                sources.append((index_of[next(iter(expression.parameters))], multiplier))
        self._carried = np.array([index_of[parameter] for parameter in self._carrier.parameters], np.intp)
        self._is_carried = bool(len(self._carrier))
        self._columns = np.array([sources[expression][0] for expression in slots.expressions], np.intp)
        multipliers = np.array([sources[expression][1] for expression in slots.expressions])
        factors = np.array(slots.factors)
        factors[sorted(slots.changes)] = 0
        self._scales = [scales for scales in (multipliers, factors) if (scales != 1).any()]
        # Values between these are safe at every step.
        sizes = np.abs([1, *multipliers, *multipliers * factors])
        self._least, self._most = 2 * _MIN_ANGLE / float(sizes[sizes > 0].min()), MAX_ANGLE / 2 / float(sizes.max())
        if phase_slots is None:
            self._least = 0.0

    def angles(self, parameters: Any) -> Angles | None:
        if self._is_carried or (values := plain_values(len(self._names), parameters)) is None:
            values = values_in_order(self._names, parameters)
        if self._is_carried:
            try:
                assigned = self._carrier.assign_parameters(values[self._carried].tolist())
                values = np.concatenate([values, np.array([gate.params[0] for gate in assigned.data], np.float64)])
            except (QiskitError, ArithmeticError, RuntimeError, TypeError, ValueError):
                return None
        return self._filled(values)

    def angles_of_all(self, parameter_sets: Any) -> Angles | None:
        rows = None if self._is_carried else rows_in_order(len(self._names), parameter_sets)
        return None if rows is None else self._filled(rows)

    def _filled(self, values: Angles) -> Angles | None:
        if values.size:
            # For a few numbers, finding a place is several times faster than a reduction. It also finds a NaN.
            sizes = abs(values)
            if not sizes.item(sizes.argmax()) <= self._most:
                return None
            if self._scales and sizes.item(sizes.argmin()) < self._least and sizes[sizes < self._least].any():
                return None
        angles = values.take(self._columns, -1)
        for scales in self._scales:
            angles *= scales
        if self._phase_slots:
            # Qiskit keeps a circuit's phase within one turn, and a phase of 0 is read as no gate.
            angles[..., self._phase_slots] = phases = angles[..., self._phase_slots] % math.tau
            if not ((phases > 0) & (phases < math.tau)).all():
                return None
        return angles


def multiplier_of(expression: Any) -> float | None:
    """The number, if the expression is one product of a real number and a parameter. Its text shows its tree."""
    parameter, *others = expression.parameters
    text = str(expression)
    if others or not text.endswith(parameter.name) or not _MULTIPLIER.fullmatch(text.removesuffix(parameter.name)):
        return None
    number = float(expression.bind({parameter: 1.0}))
    return number if 1e-100 < abs(number) < 1e100 else None
