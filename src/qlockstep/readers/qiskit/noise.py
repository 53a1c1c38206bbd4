"""The channels that stand in a Qiskit circuit, and a noise model's errors for its instructions."""

from collections.abc import Callable
from typing import Any

from qiskit import circuit as qk
from qiskit.circuit import library

from qlockstep.circuit.gate_table import NAMED, standard_gates
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Block, Gates
from qlockstep.circuit.modifiers import moved
from qlockstep.readers.noise.aer import error_gates
from qlockstep.readers.noise.model import Attacher, misreading
from qlockstep.readers.noise.operations import checked_chances, gates_of, operation

_NO_ERRORS = qk.Barrier | qk.Measure | qk.Store | qk.ControlFlowOp | qk.BreakLoopOp | qk.ContinueLoopOp
# Aer knows these by their label alone, if they have one. It does the same for all standard gates.
_KNOWN_BY_LABEL = library.UnitaryGate | library.DiagonalGate | library.PauliGate | qk.Delay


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


def errors_after(attacher: Attacher, instruction: Any, qubits: tuple[int, ...]) -> list[Gate]:
    """For an instruction that is no standard gate."""
    own, name = instruction.operation, instruction.name
    if isinstance(own, _NO_ERRORS) or is_channel(own) or not qubits:
        return []
    label = None if isinstance(own, qk.Reset) else getattr(own, "label", None)
    is_label = label and (isinstance(own, _KNOWN_BY_LABEL) or label in attacher.noise.errors)
    errors = attacher.after(str(label) if is_label else name, qubits)
    if name == "delay" and len(qubits) == len(own.params) == 1:
        # OpenQASM 2 has no units, and Qiskit reads its delays in dt.
        return errors + attacher.during_delay(own.params[0], getattr(own, "unit", "dt"), qubits[0])
    return errors


def with_open_controls(
    attacher: Attacher, own: Any, angles: Callable[[Any], tuple[float, ...]], qubits: tuple[int, ...]
) -> list[Gate]:
    """Aer runs a standard gate with open controls as the closed one between X gates, all with their errors."""
    is_open = isinstance(own, qk.ControlledGate) and own._open_ctrl and own._standard_gate is not None
    if not is_open or own._name not in NAMED or own.label or own.name in attacher.noise.errors:
        return []
    flipped = [(qubit,) for place, qubit in enumerate(qubits[: own.num_ctrl_qubits]) if not own.ctrl_state >> place & 1]
    flips = [gate for qubit in flipped for gate in (Gate(GateKind.X, qubit), *attacher.after("x", qubit))]
    return [*flips, *standard_gates(own._name, angles(own), qubits), *attacher.after(own._name, qubits), *flips]
