"""A circuit that is read as far as it can be without its parameters."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import Angles, Template
from qlockstep.readers.parameters import values_in_order
from qlockstep.readers.reading import Reading


class Readable(NamedTuple):
    """`read` takes parameters. The template, where there is one and it takes the values, gives the same gates.

    In a reading that differentiates, `traced` stands for `read`. Its circuit holds for the angles that come with it.
    """

    read: Callable[[Any], Circuit]
    template: Template | None = None
    traced: Callable[[Any], tuple[Circuit, Angles]] | None = None

    def changed(self, change: Callable[[Circuit], Circuit]) -> "Readable":
        read, template, traced = self

        def traced_with_change(parameters: Any) -> tuple[Circuit, Angles]:
            assert traced is not None
            circuit, angles = traced(parameters)
            return change(circuit), angles

        template = template and template._replace(circuit=change(template.circuit))
        return Readable(lambda parameters: change(read(parameters)), template, traced and traced_with_change)


# A source that no edit can reach any more. It is read anew for each kind of reading.
Kept: TypeAlias = Callable[[Reading], Readable]


def _no_values(parameters: Any) -> Angles:
    return values_in_order((), parameters)


def without_parameters(circuit: Circuit, check: Callable[[Any], Angles] = _no_values) -> Readable:
    """`check` refuses any parameters."""
    return Readable(partial(_checked, circuit, check), Template(circuit, check))


def _checked(circuit: Circuit, check: Callable[[Any], Angles], parameters: Any) -> Circuit:
    check(parameters)
    return circuit
