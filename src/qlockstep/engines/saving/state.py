"""What the walk needs of a state."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, Self

import numpy as np

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import PrepareMixed
from qlockstep.circuit.saves import Save
from qlockstep.engines.branching.steps import PrepareQubits, RunGates
from qlockstep.engines.interface import Product, Progress


class SavingState(Protocol):
    """Gates name the circuit's qubits, and all else positions. A pure state gets no channel and no mixed state."""

    def copy(self) -> Self: ...
    def run(self, step: RunGates | PrepareQubits | PrepareMixed, progress: Progress) -> None:
        """The step lasts as long as the job, so what is compiled for it may be kept."""

    def outcome_weights(self, position: int) -> tuple[float, float]: ...
    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None: ...
    def sample(self, positions: Sequence[int], shots: int, dice: np.random.Generator) -> Iterable[tuple[int, int]]:
        """Distinct outcomes with their tallies. The positions ascend, and bit p of an outcome is position p."""

    def means(self, products: Sequence[Product]) -> Sequence[float]: ...
    def read(self, save: Save, positions: Sequence[int], is_last_use: bool) -> Any:
        """Any quantity but the means. After its last use, the state does not change."""


class PureState(SavingState, Protocol):
    def apply(self, gates: list[Gate]) -> None:
        """For gates that come once, and need not be unitary."""

    def weight(self) -> float: ...
    def normalise(self) -> None: ...


class MixedState(SavingState, Protocol):
    def reset(self, position: int) -> None: ...
