"""Reads Qiskit's circuits."""

from functools import partial
from typing import Any

import cloudpickle

from qlockstep.errors import CircuitError
from qlockstep.readers.qiskit.copies import private_copy
from qlockstep.readers.qiskit.reader import read_qiskit as read
from qlockstep.readers.qiskit.template import read_template
from qlockstep.readers.qiskit.tracing import read_traced, traced_template
from qlockstep.readers.readable import Kept, Readable, without_parameters
from qlockstep.readers.reading import Reading


def keep(circuit: Any) -> Kept:
    try:
        return _KeptCircuit(private_copy(circuit, None if circuit.num_parameters else {}))
    except TypeError as error:
        raise CircuitError(f"cannot copy the circuit: {error}.") from None


class _KeptCircuit:
    def __init__(self, circuit: Any) -> None:
        self._circuit = circuit

    def __call__(self, how: Reading) -> Readable:
        circuit = self._circuit
        if not (circuit.num_parameters or circuit.num_input_vars):
            return without_parameters(read(circuit, None, how))
        if how.differentiates:
            plain = partial(read, circuit, how=how._replace(differentiates=False))
            return Readable(plain, traced_template(circuit, how), partial(read_traced, circuit, how))
        return Readable(partial(read, circuit, how=how), read_template(circuit, how))

    def __reduce__(self) -> tuple[Any, ...]:
        """Its gates may be of a class that only this process knows."""
        return _unpickled, (cloudpickle.dumps(self._circuit),)


def _unpickled(data: bytes) -> _KeptCircuit:
    return _KeptCircuit(cloudpickle.loads(data))
