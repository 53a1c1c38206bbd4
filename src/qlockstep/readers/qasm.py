"""Reads OpenQASM, by the reader for its version."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

from qlockstep._forks import imported
from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import Angles
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.model import Noise
from qlockstep.readers.readable import Kept, Readable, without_parameters
from qlockstep.readers.reading import Reading
from qlockstep.readers.source import Source, read_source

_Read = TypeVar("_Read")
# Takes the noise and the parameters.
_ReadWith: TypeAlias = Callable[[Noise | None, Any], _Read]

_VERSION = re.compile(r"\s*OPENQASM\s+([0-9]+)")
_HEADER_OF_2 = re.compile(r'\binclude\s*"(?:qelib1|hqslib1|hqslib1_dev)\.inc"')


def read(source: str | os.PathLike[str], parameters: Any, how: Reading) -> Circuit:
    return _parsed(read_source(source))[0](how.noise, parameters)


def keep(source: str | os.PathLike[str]) -> Kept:
    return partial(_readable, *_parsed(read_source(source)))


def _readable(read_with: _ReadWith[Circuit], trace: _ReadWith[tuple[Circuit, Angles]] | None, how: Reading) -> Readable:
    if trace is None:
        return without_parameters(read_with(how.noise, None))
    return Readable(partial(read_with, how.noise), traced=partial(trace, how.noise) if how.differentiates else None)


def _parsed(source: Source) -> tuple[_ReadWith[Circuit], _ReadWith[tuple[Circuit, Angles]] | None]:
    """The second function reads it for its gradients. It is there if the program has parameters."""
    if _major_version(source) == "2":
        return imported("qlockstep.readers.qasm2").with_includes(source), None
    program = imported("qlockstep.readers.qasm3.program").Parsed(source)
    return program.read, program.traced if program.has_parameters else None


def _major_version(source: Source) -> str:
    code = source.without_comments()
    if not code.strip():
        raise CircuitError("there is no program: the text is empty, or all comments.", source.name)
    version = _VERSION.match(code)
    if version is None:
        # Only version 3 lets a file leave the line out, but many files of version 2 do.
        return "2" if _HEADER_OF_2.search(code) else "3"
    if version[1] not in ("2", "3"):
        line = version[0].count("\n") + 1
        raise CircuitError(f"OpenQASM {version[1]:.20} is not supported. Use version 2 or 3.", source.name, line)
    return version[1]
