"""Rewrites the restarts of a circuit for engines that only know resets."""

from collections.abc import Set

from qlockstep.circuit.model import Block, Gates, Instruction, Prepare, PrepareMixed, Reset, Restart
from qlockstep.circuit.rewrites import replaced


def drop_overwritten(body: Block, driven: Set[int]) -> Block:
    """Removes what a restart of all driven qubits undoes before anything has seen it, and a restart at the start."""
    kept: list[Instruction] = []
    for instruction in body:
        if isinstance(instruction, Restart) and driven <= set(instruction.qubits):
            while kept and isinstance(kept[-1], Gates | Reset | Restart | Prepare | PrepareMixed):
                kept.pop()
            if not kept:
                continue
        kept.append(instruction)
    return tuple(kept)


def as_resets(body: Block, unless_on: Set[int] | None = None) -> Block:
    """The resets keep a global phase, which the restart does not. A restart of all qubits in `unless_on` stays."""

    def resets(instruction: Instruction) -> Block:
        if not isinstance(instruction, Restart) or (unless_on is not None and unless_on <= set(instruction.qubits)):
            return (instruction,)
        return tuple(map(Reset, instruction.qubits))

    return replaced(body, resets)
