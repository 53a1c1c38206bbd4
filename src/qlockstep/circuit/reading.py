"""Picks the reader for a circuit. Each is imported on first use, since their libraries load slowly."""

import gc
import os
import re
import sys
from typing import Any

from qlockstep.circuit.model import Circuit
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
    # Gates form no cycles, and collecting while they pile up takes longer than reading them.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        if isinstance(source, str | os.PathLike):
            return _read_text(read_source(source), parameters)
        qiskit = sys.modules.get("qiskit")
        if qiskit is None or not isinstance(source, qiskit.QuantumCircuit):
            raise CircuitError(
                f"expected a QuantumCircuit, a stim.Circuit, a path or OpenQASM text, not {type(source).__name__}."
            )

        from qlockstep.circuit.from_qiskit.reader import read_qiskit

        return read_qiskit(source, parameters)
    except RecursionError:
        raise CircuitError("definitions, blocks or expressions are nested too deeply.") from None
    finally:
        if was_collecting:
            gc.enable()


def _read_text(source: Source, parameters: Any) -> Circuit:
    if _major_version(source) == "2":
        from qlockstep.circuit.qasm2 import read_qasm2

        return read_qasm2(source, parameters)

    from qlockstep.circuit.qasm3.program import read_qasm3

    return read_qasm3(source, parameters)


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
