"""Shares the shots of a range among ranks. A shot's bits depend on its number alone, so any rank can take it."""

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.frames.runner import CountedRange, Runner, ShotRange
from qlockstep.engines.interface import Progress
from qlockstep.hardware.ranks import Ranks
from qlockstep.kernels._frames import BLOCK_SHOTS


def own_shots(shots: int, rank: int, size: int) -> range:
    """Consecutive whole blocks for each rank, in order. Rank 0 has as many as any."""
    blocks = -(-shots // BLOCK_SHOTS)
    first, end = (min(-(-blocks * place // size) * BLOCK_SHOTS, shots) for place in (rank, rank + 1))
    return range(first, end)


class SharedRunner:
    """Implements `Runner`. Every rank ends up with all the shots."""

    def __init__(self, runner: Runner, ranks: Ranks) -> None:
        self._runner, self._ranks = runner, ranks

    def run(self, wanted: ShotRange, progress: Progress) -> None:
        ranks = self._ranks
        tables = [table.shape for table in wanted.tables]
        ranks.require_same({"calls of the sampler": (wanted.first_shot, wanted.columns, wanted.packed, tables)})
        ends = [wanted.blocks * rank // ranks.size for rank in range(ranks.size + 1)]
        parts = {
            rank: wanted.part(ends[rank], blocks)
            for rank in range(ranks.size)
            if (blocks := ends[rank + 1] - ends[rank])
        }
        if ranks.rank in parts:
            self._runner.run(parts[ranks.rank], progress)
        for rank, part in parts.items():
            for table in part.tables:
                ranks.broadcast(rank, table)

    def count(self, wanted: CountedRange, progress: Progress) -> NDArray[np.uint64]:
        ranks = self._ranks
        ranks.require_same({"calls of the sampler": (wanted.first_shot, wanted.shots)})
        first, end = (wanted.blocks * rank // ranks.size for rank in (ranks.rank, ranks.rank + 1))
        total: NDArray[np.uint64] = np.sum(
            ranks.share(self._runner.count(wanted.part(first, end - first), progress)), 0
        )
        return total
