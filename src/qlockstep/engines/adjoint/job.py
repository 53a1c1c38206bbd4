"""What the jobs that differentiate have in common."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import allocation_failure
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.interface import Answers, Job, Placement, Progress, Slopes, Sums, part_of

_NO_SUMS = Sums.of([])
# For each sum and gate: up to three slopes, and their shares and places in the chain rule.
_BYTES_PER_SLOPE = 3 * 32


class AdjointJob(Job):
    @abstractmethod
    def add_slopes(
        self, angles: Angles, sums: Sums, where: Placement, progress: Progress, by_slot: NDArray[np.float64]
    ) -> Sequence[float]:
        """Returns the means."""

    @property
    def slopes_bytes(self) -> int:
        return _BYTES_PER_SLOPE * self.task.gradient_rows * self.task.used.gates

    def slopes(self, angle_sets: Angles, sums: Sums, where: Placement, progress: Progress) -> Slopes:
        sets, width = angle_sets.shape
        found = Slopes(np.empty((sets, len(self.task.products))), np.zeros((sets, sums.size, width)))
        try:
            for index, angles in enumerate(angle_sets):
                report = part_of(progress, index / sets, (index + 1) / sets)
                found.means[index] = self.add_slopes(angles, sums, where, report, found.by_slot[index])
        except MemoryError:
            if where.backend == "cuda":
                raise allocation_failure(self.device_bytes(), "GPU") from None
            raise allocation_failure(self.host_bytes("cpu")) from None
        return found

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        return [Answers(means=self.slopes(angle_sets[0][None], _NO_SUMS, where, progress).means[0].tolist())]
