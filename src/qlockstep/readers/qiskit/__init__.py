"""Reads Qiskit's circuits."""

from functools import partial
from typing import Any

from qlockstep.errors import CircuitError
from qlockstep.readers.qiskit.copies import private_copy
from qlockstep.readers.qiskit.reader import read_qiskit as read
from qlockstep.readers.qiskit.template import read_template
from qlockstep.readers.readable import Readable, without_parameters


def read_once(circuit: Any) -> Readable:
    if not (circuit.num_parameters or circuit.num_input_vars):
        return without_parameters(read(circuit, None))
    try:
        circuit = private_copy(circuit)
    except TypeError as error:
        raise CircuitError(f"cannot copy the circuit or its metadata: {error}.") from None
    return Readable(partial(read, circuit), read_template(circuit))
