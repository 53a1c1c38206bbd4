"""What a backend is asked to do."""

from dataclasses import dataclass, replace
from typing import Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.interface import Progress
from qlockstep.kernels._frames import BLOCK_SHOTS, FaultProgram, Program

AnyProgram: TypeAlias = Program | FaultProgram


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ShotRange:
    """A run of consecutive shots. Each shot's bits depend on the program, the key and its number alone.

    Attributes:
        outputs: Gets a row for each shot, with the first `columns` outputs of the program.
        finals: Gets a row for each shot, with the program's final rows.
        errors: Gets a row for each shot, with the faults that occurred, if the program is one of faults.
        packed: Whether those rows hold eight bits to a byte, or one.
        reference: Packed bits that each shot's outputs are XORed with.
        start: The starting frames, by block, frame row and word.
        randomized: Whether collapses randomize the frames. Only results that are certain without noise allow False.
    """

    key: int
    first_shot: int
    outputs: NDArray[np.uint8]
    columns: int
    finals: NDArray[np.uint8] | None = None
    errors: NDArray[np.uint8] | None = None
    packed: bool = True
    reference: NDArray[np.uint8] | None = None
    start: NDArray[np.uint32] | None = None
    noisy: bool = True
    randomized: bool = True

    @property
    def shots(self) -> int:
        return len(self.outputs)

    @property
    def blocks(self) -> int:
        return _blocks(self.first_shot, self.shots)

    @property
    def tables(self) -> list[NDArray[np.uint8]]:
        return [table for table in (self.outputs, self.finals, self.errors) if table is not None]

    def part(self, first_block: int, blocks: int) -> Self:
        begin, end = _part(self.first_shot, self.shots, first_block, blocks)
        return replace(
            self,
            first_shot=self.first_shot + begin,
            outputs=self.outputs[begin:end],
            finals=None if self.finals is None else self.finals[begin:end],
            errors=None if self.errors is None else self.errors[begin:end],
            start=None if self.start is None else self.start[first_block : first_block + blocks],
        )


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class CountedRange:
    """The same shots, for a tally: those that are kept, those of them with any final flipped, and those with each.

    Attributes:
        postselected: A bit for each output. A shot in which one of these is 1 is not kept.
    """

    key: int
    first_shot: int
    shots: int
    postselected: NDArray[np.uint64] | None
    randomized: bool

    @property
    def blocks(self) -> int:
        return _blocks(self.first_shot, self.shots)

    def part(self, first_block: int, blocks: int) -> Self:
        begin, end = _part(self.first_shot, self.shots, first_block, blocks)
        return replace(self, first_shot=self.first_shot + begin, shots=max(0, end - begin))


class Runner(Protocol):
    def run(self, wanted: ShotRange, progress: Progress) -> None: ...
    def count(self, wanted: CountedRange, progress: Progress) -> NDArray[np.uint64]: ...


def _blocks(first_shot: int, shots: int) -> int:
    return -(-(first_shot % BLOCK_SHOTS + shots) // BLOCK_SHOTS) if shots else 0


def _part(first_shot: int, shots: int, first_block: int, blocks: int) -> tuple[int, int]:
    skipped = first_shot % BLOCK_SHOTS
    return max(0, first_block * BLOCK_SHOTS - skipped), min(shots, (first_block + blocks) * BLOCK_SHOTS - skipped)


def row_bytes(columns: int, packed: bool = True) -> int:
    return (columns + 7) // 8 if packed else columns
