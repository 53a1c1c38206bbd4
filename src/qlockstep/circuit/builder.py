"""Collects instructions into a block, with consecutive gates in one `Gates`."""

from collections.abc import Iterable

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import Block, Break, Continue, For, Gates, If, Instruction, Switch


class BlockBuilder:
    def __init__(self) -> None:
        # The open run. It stays the same list, so that a hot loop may hold its `append`.
        self.gates: list[Gate] = []
        self._closed: list[Instruction] = []

    def add(self, instruction: Instruction) -> None:
        if isinstance(instruction, Gates):
            self.gates.extend(instruction.gates)
        else:
            self._close_run()
            self._closed.append(instruction)

    def add_all(self, instructions: Iterable[Instruction]) -> None:
        for instruction in instructions:
            self.add(instruction)

    def add_iterations(self, iterations: list[Block]) -> None:
        """Adds a counted loop, unrolled unless something may cut it short."""
        if any(map(_has_jump, iterations)):
            self.add(For(tuple(iterations)))
        else:
            for iteration in iterations:
                self.add_all(iteration)

    def finish(self) -> Block:
        self._close_run()
        return tuple(self._closed)

    def _close_run(self) -> None:
        if self.gates:
            self._closed.append(Gates(self.gates.copy()))
            self.gates.clear()


def _has_jump(block: Block) -> bool:
    """One that would leave the block. Those in an inner loop do not."""
    return any(
        isinstance(instruction, Break | Continue)
        or (isinstance(instruction, If | Switch) and any(map(_has_jump, instruction.blocks)))
        for instruction in block
    )
