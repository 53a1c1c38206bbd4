"""The channels that stand in a Qiskit circuit, and a noise model's errors for its instructions."""

import re
from typing import Any

from qiskit import circuit as qk

from qlockstep.circuit.gate_table import NAMED
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import Block, Gates
from qlockstep.circuit.modifiers import moved
from qlockstep.readers.noise.aer import error_gates
from qlockstep.readers.noise.model import Attacher, misreading
from qlockstep.readers.noise.operations import checked_chances, gates_of, operation
from qlockstep.readers.qiskit.aer import is_plain_measurement, is_save, is_setter

_NO_ERRORS = qk.Barrier | qk.Measure | qk.Store | qk.ControlFlowOp | qk.BreakLoopOp | qk.ContinueLoopOp
# A gate that Aer runs itself has the errors of its label alone, if it has one.
_NOT_IN_AER = frozenset({"c3sx", "ch", "cs", "csdg", "dcx", "iswap", "rccx", "rcccx", "xx_minus_yy", "xx_plus_yy"})
_ALSO_IN_AER = frozenset({"diagonal", "mcphase", "mcx", "pauli", "unitary"})
# Qiskit's exporter numbers the delays of OpenQASM 2.
_DELAY = re.compile(r"delay(_[0-9]+)?")


def is_channel(instruction: Any) -> bool:
    if type(instruction) is qk.Instruction:
        return instruction.name in ("kraus", "superop", "roerror") and instruction.definition is None
    return hasattr(instruction, "_quantum_error")


class ChannelReader:
    """Reads each distinct channel once, since a pass may have put one after every gate."""

    def __init__(self) -> None:
        self._read: dict[Any, tuple[list[Gate], Any]] = {}

    def block(self, instruction: Any, qubits: tuple[int, ...], clbits: list[int]) -> Block:
        if instruction.name == "roerror":
            return misreading(tuple(clbits), checked_chances(instruction.params, len(clbits)))
        error = getattr(instruction, "_quantum_error", None)
        key = operation(instruction.name, len(qubits), instruction.params) if error is None else id(error)
        if key not in self._read:
            # The error is kept so that its id is not used again.
            self._read[key] = error_gates(error) if isinstance(key, int) else gates_of(key), error
        return (Gates(moved(self._read[key][0], qubits)),)


def name_for(attacher: Attacher, instruction: Any) -> str:
    """That under which the model has an instruction's errors."""
    name, label = str(instruction.name), instruction.label
    if not label or name in ("reset", "initialize"):
        return name
    is_aers = name in _ALSO_IN_AER or (name in NAMED and name not in _NOT_IN_AER)
    return str(label) if is_aers or label in attacher.noise.errors else name


def errors_before(attacher: Attacher, instruction: Any, qubits: tuple[int, ...]) -> list[Gate]:
    return attacher.before(name_for(attacher, instruction), qubits)


def errors_after(attacher: Attacher, instruction: Any, qubits: tuple[int, ...]) -> list[Gate]:
    """For an instruction that is no standard gate."""
    own = instruction.operation
    if (
        isinstance(own, _NO_ERRORS)
        or is_channel(own)
        or not qubits
        or is_save(own)
        or is_setter(own)
        or is_plain_measurement(own)
    ):
        return []
    if _DELAY.fullmatch(instruction.name) and len(qubits) == len(own.params) == 1:
        errors = attacher.after(own.label or "delay", qubits, is_idle=True)
        # OpenQASM 2 has no units, and Qiskit reads its delays in dt.
        return errors + attacher.during_delay(own.params[0], getattr(own, "unit", "dt"), qubits[0])
    return attacher.after(name_for(attacher, instruction), qubits)
