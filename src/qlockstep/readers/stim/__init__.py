"""Reads Stim's circuits."""

from typing import Any

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import NO_ANGLES, Angles
from qlockstep.errors import RequestError
from qlockstep.readers.readable import Readable, without_parameters
from qlockstep.readers.stim.reader import read_stim


def read(source: Any, parameters: Any) -> Circuit:
    return read_once(source).read(parameters)


def read_once(source: Any) -> Readable:
    return without_parameters(read_stim(source), _no_angles)


def _no_angles(parameters: object) -> Angles:
    if parameters is not None:
        raise RequestError("A Stim circuit has no parameters. Leave them out.")
    return NO_ANGLES
