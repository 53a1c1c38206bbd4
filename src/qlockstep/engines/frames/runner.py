"""What a backend is asked to do."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.interface import Progress
from qlockstep.kernels._frames import BLOCK_SHOTS


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ShotRange:
    """A run of consecutive shots. Each shot's bits depend on the program, the key and its number alone.

    Attributes:
        outputs: Gets a row for each shot, with the first `columns` outputs of the program.
        finals: Gets a row for each shot, with the program's final rows.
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
        return -(-(self.first_shot % BLOCK_SHOTS + self.shots) // BLOCK_SHOTS) if self.shots else 0

    def part(self, first_block: int, blocks: int) -> Self:
        skipped = self.first_shot % BLOCK_SHOTS
        begin = max(0, first_block * BLOCK_SHOTS - skipped)
        end = (first_block + blocks) * BLOCK_SHOTS - skipped
        return replace(
            self,
            first_shot=self.first_shot + begin,
            outputs=self.outputs[begin:end],
            finals=None if self.finals is None else self.finals[begin:end],
            start=None if self.start is None else self.start[first_block : first_block + blocks],
        )


class Runner(Protocol):
    def run(self, wanted: ShotRange, progress: Progress) -> None: ...


def row_bytes(columns: int, packed: bool = True) -> int:
    return (columns + 7) // 8 if packed else columns
