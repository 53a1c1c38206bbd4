"""Picks the reader for a circuit. Each is imported on first use, since their libraries load slowly."""

import gc
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import Template
from qlockstep.circuit.parameters import values_in_order
from qlockstep.circuit.source import Source, read_source
from qlockstep.errors import CircuitError

_VERSION = re.compile(r"\s*OPENQASM\s+([0-9]+)")
_QELIB1 = re.compile(r'\binclude\s*"qelib1\.inc"')


def is_stim(source: Any) -> bool:
    """Whether it is a stim.Circuit, or names a file that ends in .stim."""
    if isinstance(source, str | os.PathLike):
        return "\n" not in (name := os.fsdecode(source)) and name.lower().endswith(".stim")
    stim = sys.modules.get("stim")
    return stim is not None and isinstance(source, stim.Circuit)


def read_circuit(source: Any, parameters: Any = None) -> Circuit:
    """Reads a QuantumCircuit, a path, or OpenQASM 2 or 3 text.

    `parameters` is a mapping from parameters, vectors or their names to values, or a sequence in the order of
    `circuit.parameters`. For OpenQASM 3 it gives the `input` variables.
    """
    return source.read(parameters) if isinstance(source, Reusable) else _read(_opened(source)[0], parameters)


class Reusable(NamedTuple):
    """`read` takes parameters. The template, where there is one and it takes the values, gives the same gates."""

    read: Callable[[Any], Circuit]
    template: Template | None


def read_once(source: Any) -> Reusable:
    """Reads as much as is known without the parameters. Later changes to the source have no effect."""
    read, has_parameters = _opened(source)
    if not has_parameters:
        circuit = _read(read, None)
        return Reusable(partial(_no_parameters_needed, circuit), Template(circuit, partial(values_in_order, ())))
    if isinstance(source, str | os.PathLike):
        return Reusable(partial(_read, read), None)

    from qlockstep.circuit.from_qiskit.copies import private_copy
    from qlockstep.circuit.from_qiskit.template import read_template

    with _reading():
        try:
            source = private_copy(source)
        except TypeError as error:
            raise CircuitError(f"cannot copy the circuit or its metadata: {error}.") from None
        return Reusable(partial(read_circuit, source), read_template(source))


def _no_parameters_needed(circuit: Circuit, parameters: Any) -> Circuit:
    values_in_order((), parameters)
    return circuit


@contextmanager
def _reading() -> Iterator[None]:
    # Gates form no cycles, and collecting while they pile up takes longer than reading them.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except RecursionError:
        raise CircuitError("definitions, blocks or expressions are nested too deeply.") from None
    finally:
        if was_collecting:
            gc.enable()


def _read(read: Callable[[Any], Circuit], parameters: Any) -> Circuit:
    with _reading():
        return read(parameters)


def _opened(source: Any) -> tuple[Callable[[Any], Circuit], bool]:
    """A function from parameters to the circuit, and whether there are any."""
    if isinstance(source, str | os.PathLike):
        with _reading():
            return _opened_text(read_source(source))
    qiskit = sys.modules.get("qiskit")
    if qiskit is None or not isinstance(source, qiskit.QuantumCircuit):
        raise CircuitError(
            f"expected a QuantumCircuit, a stim.Circuit, a path or OpenQASM text, not {type(source).__name__}."
        )

    from qlockstep.circuit.from_qiskit.reader import read_qiskit

    return partial(read_qiskit, source), bool(source.num_parameters or source.num_input_vars)


def _opened_text(source: Source) -> tuple[Callable[[Any], Circuit], bool]:
    if _major_version(source) == "2":
        from qlockstep.circuit.qasm2 import read_qasm2

        return partial(read_qasm2, source), False

    from qlockstep.circuit.qasm3.program import parse_qasm3

    return parse_qasm3(source)


def _major_version(source: Source) -> str:
    code = source.without_comments()
    if not code.strip():
        raise CircuitError("there is no program: the text is empty, or all comments.", source.name)
    version = _VERSION.match(code)
    if version is None:
        # Only version 3 lets a file leave the line out, but many files of version 2 do.
        return "2" if _QELIB1.search(code) else "3"
    if version[1] not in ("2", "3"):
        line = version[0].count("\n") + 1
        raise CircuitError(f"OpenQASM {version[1]:.20} is not supported. Use version 2 or 3.", source.name, line)
    return version[1]
