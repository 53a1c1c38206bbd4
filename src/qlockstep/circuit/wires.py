"""The wires that an instruction touches. Qubit q is wire q, and clbit c is wire ~c."""

from collections.abc import Iterator

from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.gate_table import DIAGONAL_KINDS
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import Instruction, Measure


def wires_of(instruction: Instruction) -> list[int]:
    """On any path through it. The record is no wire."""
    if isinstance(instruction, Measure):
        return [instruction.qubit, ~instruction.clbit]
    used = footprint((instruction,))
    qubits = used.driven | used.reset | {measure.qubit for measure in used.measurements}
    return [*sorted(qubits), *(~clbit for clbit in sorted(used.read | used.written))]


def roles_of(gate: Gate) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The qubits that a gate may flip, and those that it only reads: on these it commutes with Z."""
    kind, targets, _, controls, open_controls = gate
    if kind in DIAGONAL_KINDS:
        return (), controls + open_controls + targets
    return targets, controls + open_controls


def bits_of(mask: int) -> Iterator[int]:
    """From the highest down."""
    while mask:
        yield (bit := mask.bit_length() - 1)
        mask ^= 1 << bit
