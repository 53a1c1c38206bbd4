"""Gives values to the parameters and input variables of a Qiskit circuit."""

from typing import Any

from qiskit.exceptions import QiskitError

from qlockstep.errors import CircuitError
from qlockstep.readers.parameters import values_by_name
from qlockstep.readers.qiskit.copies import assigned


def bound(circuit: Any, parameters: Any) -> tuple[Any, dict[Any, int]]:
    """The circuit with numbers for its parameters, and the value of each input variable."""
    if parameters is None and not circuit.num_parameters and not circuit.num_input_vars:
        return circuit, {}
    names = [parameter.name for parameter in circuit.parameters]
    variables = list(circuit.iter_input_vars())
    values = values_by_name(names + [variable.name for variable in variables], parameters)
    inputs = {variable: _input_value(variable, values[variable.name]) for variable in variables}
    if not names:
        return circuit, inputs
    try:
        return assigned(circuit, [float(values[name]) for name in names]), inputs
    except (QiskitError, ArithmeticError, RuntimeError, TypeError, ValueError) as error:
        raise CircuitError(f"cannot assign the parameters: {getattr(error, 'message', error)}") from None


def _input_value(variable: Any, value: float) -> int:
    width = getattr(variable.type, "width", 1)
    if value != int(value) or not 0 <= value < 1 << width:
        raise CircuitError(f"the input {variable.name} must be an integer of {width} bits, not {value}.")
    return int(value)
