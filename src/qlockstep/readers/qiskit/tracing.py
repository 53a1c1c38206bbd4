"""Reads a Qiskit circuit for its gradients: with its angles open, and with their slopes along its parameters."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from qlockstep.circuit.chain import Chain, Link
from qlockstep.circuit.gates import MAX_ANGLE
from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import Angles, OpenAngle, Template
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import checked_angle
from qlockstep.readers.parameters import values_in_order
from qlockstep.readers.qiskit.errors import InstructionError
from qlockstep.readers.qiskit.filler import Filler, multiplier_of
from qlockstep.readers.qiskit.reader import read_qiskit, read_unbound
from qlockstep.readers.qiskit.template import OpenAngles, hides_parameters
from qlockstep.readers.reading import Reading

_FIX_IT = "or assign that parameter in the circuit"
# In the text of an expression: an imaginary number, or a power that may not be whole.
_MAY_BE_IMAGINARY = re.compile(r"\b[\d.]+(e-?\d+)?i\b|\*\*(?!\(?-?\d+(?![\d.e]))")
_NOT_AN_ANGLE = (
    f"it has no gradient, since a parameter decides more in it than angles. Write it with rotation gates, {_FIX_IT}."
)


def traced_template(circuit: Any, how: Reading) -> Template | None:
    """None if the gates depend on the values, or if `read_traced` will refuse the circuit."""
    try:
        return _template(circuit, how, OpenAngles(circuit))
    except CircuitError:
        return None


def read_traced(circuit: Any, how: Reading, parameters: Any) -> tuple[Circuit, Angles]:
    if circuit.num_input_vars:
        name = next(iter(circuit.iter_input_vars())).name
        raise CircuitError(f"the input {name} is an integer, so it has no gradient. Make it a variable with add_var.")
    angles, values = OpenAngles(circuit), values_in_order([it.name for it in circuit.parameters], parameters).tolist()
    value_of = dict(zip(angles.index_of, values, strict=True))

    def evaluated(expression: Any) -> float:
        try:
            return checked_angle(expression.bind({it: value_of[it] for it in expression.parameters}))
        except (ArithmeticError, RuntimeError, TypeError, ValueError, CircuitError):
            raise CircuitError(
                f"the gradient needs {expression!s:.60}, which is no real number up to {MAX_ANGLE:g} for these values. "
                "Move them a little, or choose a smooth expression."
            ) from None

    angles.slots.value_of = lambda at: values[at] if at < len(values) else evaluated(angles.compound[at - len(values)])
    try:
        template = _template(circuit, how, angles)
        if (filled := template.angles(values)) is None:
            for expression in angles.compound:
                evaluated(expression)
            raise CircuitError("an angle is too large to differentiate. Take whole turns off it.")
    except CircuitError as error:
        # A fault that the circuit has without gradients comes first.
        read_qiskit(circuit, values, how._replace(differentiates=False))
        if isinstance(error, InstructionError):
            raise InstructionError(error.index, error.name, _NOT_AN_ANGLE) from None
        raise
    return template.circuit, filled


def _template(circuit: Any, how: Reading, angles: OpenAngles) -> Template:
    if circuit.num_input_vars:
        raise CircuitError("the circuit has inputs.")
    read = read_unbound(circuit, how, angles.angle, angles.angle)
    if hides_parameters(circuit):
        raise CircuitError(
            "the definition of a gate has a parameter that the gate does not list. Add it to its params."
        )
    chain = Chain([parameter.name for parameter in angles.index_of], list(_links(angles)))
    filler = Filler(angles.index_of, angles.compound, angles.slots, None)
    return Template(replace(read, chain=chain), filler.angles, filler.angles_of_all)


def _links(angles: OpenAngles) -> Iterator[Link]:
    """A slope that varies gets a slot of its own, after those of the angles."""
    slots, width = angles.slots, len(angles.index_of)
    slopes = [[(index, 1.0)] for index in range(width)] + [_slopes(it, angles.index_of) for it in angles.compound]
    for slot, (expression, factor) in enumerate(list(zip(slots.expressions, slots.factors, strict=True))):
        for parameter, slope in slopes[expression]:
            if isinstance(slope, float):
                yield Link(slot, parameter, factor * slope)
            else:
                angles.compound.append(slope)
                OpenAngle(slots, width + len(angles.compound) - 1, 1.0, slope)
                yield Link(slot, parameter, factor, varies=True)


def _arguments_of_abs(text: str) -> Iterator[str]:
    for call in re.finditer(r"\babs(?=\()", text):
        depths = accumulate((letter == "(") - (letter == ")") for letter in text[call.end() :])
        yield text[call.end() :][: next((place for place, depth in enumerate(depths) if not depth), None)]


def _slopes(expression: Any, index_of: dict[Any, int]) -> list[tuple[int, Any]]:
    parameters = sorted(expression.parameters, key=index_of.__getitem__)
    if (multiplier := multiplier_of(expression)) is not None:
        return [(index_of[parameters[0]], multiplier)]
    if any(map(_MAY_BE_IMAGINARY.search, _arguments_of_abs(str(expression)))):
        # Qiskit differentiates abs as if its argument were real. For an imaginary one, that gives the wrong sign.
        raise CircuitError(
            f"the angle {expression!s:.60} has no gradient, since it takes abs of what may be imaginary. Take abs "
            f"before the root or the power, give the gate a parameter of its own, {_FIX_IT}."
        )
    try:
        slopes = [expression.gradient(parameter) for parameter in parameters]
        slopes = [slope if getattr(slope, "parameters", None) else checked_angle(slope) for slope in slopes]
    except (RuntimeError, CircuitError):
        raise CircuitError(
            f"the angle {expression!s:.60} has no real derivative. Give the gate a parameter of its own, {_FIX_IT}."
        ) from None
    return [(index_of[parameter], slope) for parameter, slope in zip(parameters, slopes, strict=True)]
