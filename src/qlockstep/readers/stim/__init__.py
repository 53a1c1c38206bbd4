"""Reads Stim's circuits."""

from functools import partial
from typing import Any

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import NO_ANGLES, Angles
from qlockstep.errors import RequestError
from qlockstep.readers.readable import Kept, Readable, without_parameters
from qlockstep.readers.reading import Reading
from qlockstep.readers.stim.reader import read_stim


def read(source: Any, parameters: Any, how: Reading) -> Circuit:
    return _readable(read_stim(source, rotations=True), how).read(parameters)


def keep(source: Any) -> Kept:
    return partial(_readable, read_stim(source, rotations=True))


def _readable(circuit: Circuit, how: Reading) -> Readable:
    if how.noise is not None:
        raise RequestError(
            "A noise model cannot be added to a Stim circuit. Write the noise into it, in Stim's language."
        )
    return without_parameters(circuit, _no_angles)


def _no_angles(parameters: object) -> Angles:
    if parameters is not None:
        raise RequestError("A Stim circuit has no parameters. Leave them out.")
    return NO_ANGLES
