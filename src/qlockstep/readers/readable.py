"""A circuit that is read as far as it can be without its parameters."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import Angles, Template
from qlockstep.readers.parameters import values_in_order


class Reading(NamedTuple):
    """The options of a call that change how its circuit is read. `noise` is as the user gave it."""

    noise: Any = None
    evolution: str = "exact"
    starts_at_zero: bool = True


class Readable(NamedTuple):
    """`read` takes parameters. The template, where there is one and it takes the values, gives the same gates."""

    read: Callable[[Any], Circuit]
    template: Template | None = None


def _no_values(parameters: Any) -> Angles:
    return values_in_order((), parameters)


def without_parameters(circuit: Circuit, check: Callable[[Any], Angles] = _no_values) -> Readable:
    """`check` refuses any parameters."""
    return Readable(partial(_checked, circuit, check), Template(circuit, check))


def _checked(circuit: Circuit, check: Callable[[Any], Angles], parameters: Any) -> Circuit:
    check(parameters)
    return circuit
