"""The outcomes of a cluster's measurements. Each is a fair coin whatever the state, so they are drawn beforehand."""

from collections.abc import Iterator, Sequence

import numpy as np

from qlockstep._options import seed_or_drawn
from qlockstep.mbqc._arrays import Bits
from qlockstep.mbqc._checks import checked_integer


class Coins:
    def __init__(self, seed: object) -> None:
        self.seed = seed_or_drawn(None) if seed is None else checked_integer("seed", seed, 0)
        self.generator = np.random.Generator(np.random.Philox(self.seed))

    def outcomes(self, shape: tuple[int, ...]) -> Bits:
        # NumPy promises the same raw stream in every release, but not the same `integers`.
        return (self.generator.bit_generator.random_raw(shape) & np.uint64(1)).astype(np.uint8)

    def next_seed(self) -> int:
        return int(self.generator.bit_generator.random_raw()) >> 1

    def shared_out(self, shots: int, outcomes: Bits, changes: Sequence[Bits]) -> Iterator[tuple[Bits, int]]:
        """Each shot takes each change on a coin. Gives the branches that shots reach, and how many reach each."""
        if not changes:
            yield outcomes, shots
            return
        changed = int(self.generator.binomial(shots, 0.5))
        if changed < shots:
            yield from self.shared_out(shots - changed, outcomes, changes[1:])
        if changed:
            yield from self.shared_out(changed, outcomes ^ changes[0], changes[1:])
