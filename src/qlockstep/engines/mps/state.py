"""The kernels' state, as the shared walk wants it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.open_angles import Angles
from qlockstep.circuit.wires import bits_of
from qlockstep.engines.interface import Progress
from qlockstep.engines.mps.program import GateRange, Program
from qlockstep.kernels import _mps

# Weighing an outcome moves the centre, and a replay only does the same if the walk then collapses. It always does
# unless a weight is 0.
_LEAST_WEIGHT = 1e-300


class History(NamedTuple):
    """Shots that start with the same errors. One that makes another jump than the first gets a parting other than 0."""

    shots: NDArray[np.int64]
    partings: NDArray[np.int64]

    @classmethod
    def of(cls, shots: NDArray[np.int64]) -> "History":
        return cls(shots, np.zeros(len(shots), np.int64))

    def kept(self) -> NDArray[np.int64]:
        return self.shots.compress(self.partings == 0)


@dataclass(eq=False)
class State:
    """`seed` and the first of the `history`'s shots key its errors. It and its copies may hold `spare_bytes`."""

    tensors: _mps.State
    program: Program
    angles: Angles
    seed: int
    history: History
    spare_bytes: int
    _turns: Counter[int] = field(default_factory=Counter)
    _copies: WeakSet["State"] = field(default_factory=WeakSet)

    @property
    def noise_weight(self) -> float:
        """What ten thousand splits may drop."""
        return 1e-22

    def copy(self) -> "State":
        if self.tensors.bytes + sum(own.tensors.bytes for own in self._copies) > self.spare_bytes:
            raise MemoryError
        self._copies.add(copy := replace(self, tensors=self.tensors.copy(), _turns=self._turns.copy()))
        return copy

    def run(self, program: GateRange, progress: Progress) -> None:
        history = self.seed, self._turns[program.first], *self.history
        self._turns[program.first] += 1
        self.tensors.run(self.program.circuit, program.first, program.end, self.angles, *history, progress)

    def prepare(self, positions: Sequence[int], amplitudes: NDArray[np.complex128]) -> None:
        self.tensors.prepare(positions, amplitudes)

    def outcome_weights(self, position: int) -> tuple[float, float]:
        zero, one = self.tensors.outcome_weights(position)
        return max(zero, _LEAST_WEIGHT), max(one, _LEAST_WEIGHT)

    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None:
        self.tensors.collapse(position, bool(outcome), weight, reset)

    def pauli_expectations(self, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        products = [
            [(position, (x >> position & 1) | (z >> position & 1) << 1) for position in bits_of(x | z)]
            for x, z in zip(x_masks, z_masks, strict=True)
        ]
        return self.tensors.expectations(products)

    def fingerprint(self) -> tuple[float, ...]:
        """It has none: a few numbers cannot tell wide states apart. So a loop in a cycle runs to the limit on turns."""
        return ()
