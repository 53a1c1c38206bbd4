"""What the walk needs of an engine: a state, and gates that are compiled for it."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.branching.steps import RunGates, Step
from qlockstep.engines.interface import Progress


class CompiledGates(Protocol):
    @property
    def live_after(self) -> int:
        """Mask of the qubits that may be 1 after the gates."""


Compiled_co = TypeVar("Compiled_co", bound=CompiledGates, covariant=True)
Compiled_contra = TypeVar("Compiled_contra", bound=CompiledGates, contravariant=True)


class Program(Protocol[Compiled_co]):
    @property
    def steps(self) -> Sequence[Step]: ...
    @property
    def active(self) -> Sequence[int]:
        """The circuit's qubit at each position."""

    def compiled(self, step: RunGates, live: int) -> Compiled_co:
        """For a state in which the qubits outside the mask `live` are 0."""


class State(Protocol[Compiled_contra]):
    """`kernels/_native.pyi` describes the methods, for amplitudes."""

    @property
    def noise_weight(self) -> float:
        """Rounding may leave this much probability on an impossible outcome."""

    def copy(self) -> "State[Compiled_contra]": ...
    def run(self, program: Compiled_contra, progress: Progress) -> None: ...
    def prepare(self, positions: Sequence[int], amplitudes: NDArray[np.complex128]) -> None: ...
    def outcome_weights(self, position: int) -> tuple[float, float]: ...
    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None: ...
    def pauli_expectations(self, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]: ...
    def fingerprint(self) -> tuple[float, ...]:
        """Numbers that are close for two states just if those are close up to a phase."""


class Sampled(Protocol):
    """A state of at most 64 qubits, whose shots are indices."""

    def sample(
        self, qubits: int, shots: int, seed: int, place: int
    ) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]: ...
