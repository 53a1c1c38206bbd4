"""Reads Cirq's circuits. Qubit 0 is the first in Cirq's sorted order, and parameters are sorted by name."""

from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import Angles, Template, ValueNeededError
from qlockstep.errors import RequestError
from qlockstep.readers.cirq.reader import read_cirq
from qlockstep.readers.cirq.symbols import Filler, OpenSymbols, TracedSymbols, Values, names_in
from qlockstep.readers.readable import Kept, Readable
from qlockstep.readers.reading import Reading


def read(circuit: Any, parameters: Any, how: Reading) -> Circuit:
    _refuse_noise(how)
    return _with_values(circuit, names_in(circuit), parameters)


def keep(circuit: Any) -> Kept:
    return _KeptCircuit(circuit.freeze())


def _with_values(circuit: Any, names: list[str], parameters: Any) -> Circuit:
    return read_cirq(circuit, Values(names, parameters))


def _with_angles(read: Circuit, filler: Filler, parameters: Any) -> tuple[Circuit, Angles]:
    return read, filler.checked_angles(parameters)


def _refuse_noise(how: Reading) -> None:
    if how.noise is not None:
        raise RequestError(
            "One of Qiskit's noise models cannot be added to a Cirq circuit. Pass circuit.with_noise(model) instead, "
            "with one of Cirq's."
        )


class _KeptCircuit:
    def __init__(self, circuit: Any) -> None:
        self._circuit, self._names = circuit, names_in(circuit)

    def __call__(self, how: Reading) -> Readable:
        _refuse_noise(how)
        circuit, names = self._circuit, self._names
        read_plain = partial(_with_values, circuit, names)
        if how.differentiates:
            traced = TracedSymbols(names)
            read = replace(read_cirq(circuit, traced), chain=traced.chain())
            filler = traced.filler()
            return Readable(read_plain, Template(read, filler.angles), partial(_with_angles, read, filler))
        symbols = OpenSymbols(names)
        try:
            return Readable(read_plain, Template(read_cirq(circuit, symbols), symbols.filler().angles))
        except ValueNeededError:
            return Readable(read_plain)

    def __reduce__(self) -> tuple[Any, ...]:
        """Its gates may be of a class that only this process knows."""
        return _unpickled, (cloudpickle.dumps(self._circuit),)


def _unpickled(data: bytes) -> _KeptCircuit:
    return _KeptCircuit(cloudpickle.loads(data))
