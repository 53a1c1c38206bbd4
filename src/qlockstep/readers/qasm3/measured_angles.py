"""Writes a gate whose angles depend on measurements as a switch, with a case for each value that they can take."""

from collections.abc import Callable
from functools import partial

from qlockstep.circuit.classical import Operation
from qlockstep.circuit.model import Switch
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.outcomes import MAX_OUTCOMES
from qlockstep.readers.qasm3.tracing import Traced
from qlockstep.readers.qasm3.values import NotKnownError, Value, evaluated, real


def for_each_outcome(machine: Machine, values: list[Value], write: Callable[[list[Value]], None]) -> None:
    """`write` adds the gate for known values."""
    machine.require_measured_reals()
    for value in values:
        if value.lost_fraction:
            real(value._replace(data=1), "an angle")
    # An angle that is differentiated is the same in each case, and has no bits.
    places = [place for place, value in enumerate(values) if not isinstance(value.data, Traced)]
    expressions = tuple(values[place].expression for place in places)
    outcomes = machine.possible_values(expressions)
    if outcomes is None:
        raise NotKnownError(
            f"this gate depends on more than {MAX_OUTCOMES:,} combinations of measured values, the limit. Write one "
            "rotation for each bit, under an if. If a while loop changes the angle, make it a for loop with a break."
        )
    cases = {}
    for label, outcome in enumerate(outcomes):
        with machine.writing_apart() as case:
            machine.spend(1)
            known = {at: evaluated(values[at].type, number) for at, number in zip(places, outcome, strict=True)}
            write([known.get(place, value) for place, value in enumerate(values)])
        cases[label] = case.finish()
    labels = {outcome: label for label, outcome in enumerate(outcomes)}
    machine.out.add(Switch(Operation(partial(_label_of, labels), expressions), cases))


def _label_of(labels: dict[tuple[int, ...], int], *outcome: int) -> int:
    # Engines that tabulate an expression also try clbits that no shot can have.
    return labels.get(outcome, len(labels))
