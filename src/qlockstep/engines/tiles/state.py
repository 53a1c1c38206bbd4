"""What a backend does to a state, and the state in the host's memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.branching import state as branching
from qlockstep.engines.interface import Amplitudes
from qlockstep.engines.tiles.marginals import marginal
from qlockstep.kernels import _native

_FINGERPRINT_LENGTH = 4


def noise_weight(single: bool) -> float:
    """Rounding leaves up to this much probability on an impossible outcome, over some ten thousand gates."""
    return 1e-10 if single else 1e-24


class State(branching.State[_native.Program], branching.Sampled, Protocol):
    def into_statevector(self, active_qubits: int) -> Amplitudes: ...
    def amplitudes_at(self, indices: NDArray[np.int64]) -> Amplitudes: ...
    def marginal(self, qubits: int) -> NDArray[np.float64]:
        """The probabilities of the qubits in a mask."""

    def add_products(
        self, x_masks: Sequence[int], z_masks: Sequence[int], weights: Sequence[float], receiving: int
    ) -> None:
        """Adds their weighted sum's image of the state to the half in which a qubit is 1. Each flips that qubit."""

    def expectations_within(self, live: int, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        """As `pauli_expectations`, if nothing is added where a qubit outside the mask is 1. That may be skipped."""

    def on_host(self) -> "CpuState":
        """The whole state, which must not be changed there."""


# Takes the arguments of `CpuState.zero`.
NewState: TypeAlias = Callable[[int, int, bool, str, int], State]


@dataclass(frozen=True, slots=True)
class CpuState:
    """`amplitudes` is the start of `allocation`, which has room for the idle qubits if the statevector is wanted."""

    allocation: Amplitudes
    amplitudes: Amplitudes
    simd: str
    threads: int

    @classmethod
    def zero(cls, qubits: int, allocated_qubits: int, single: bool, simd: str, threads: int) -> "CpuState":
        allocation = _native.zero_state(allocated_qubits, single)
        return cls(allocation, allocation[: 1 << qubits], simd, threads)

    @property
    def noise_weight(self) -> float:
        return noise_weight(self.amplitudes.dtype == np.complex64)

    def copy(self) -> "CpuState":
        amplitudes = _native.copy_state(self.amplitudes, self.threads)
        return CpuState(amplitudes, amplitudes, self.simd, self.threads)

    def run(self, program: _native.Program, progress: Callable[[float], None] | None) -> None:
        _native.run_program(program, self.amplitudes, self.simd, self.threads, progress)

    def prepare(self, positions: Sequence[int], amplitudes: NDArray[np.complex128]) -> None:
        _native.prepare(self.amplitudes, positions, amplitudes, self.threads)

    def outcome_weights(self, position: int) -> tuple[float, float]:
        return _native.outcome_weights(self.amplitudes, position, self.threads)

    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None:
        _native.collapse(self.amplitudes, position, outcome, weight, reset, self.threads)

    def sample(self, qubits: int, shots: int, seed: int, place: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        return _native.sample(self.amplitudes, qubits, shots, seed, place, self.threads)

    def pauli_expectations(self, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        return _native.pauli_expectations(self.amplitudes, x_masks, z_masks, self.threads, self.simd)

    def add_products(
        self, x_masks: Sequence[int], z_masks: Sequence[int], weights: Sequence[float], receiving: int, value: int = 1
    ) -> None:
        _native.add_products(self.amplitudes, x_masks, z_masks, weights, receiving, value, self.threads, self.simd)

    def expectations_within(self, live: int, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        return _native.pauli_expectations(self.amplitudes, x_masks, z_masks, self.threads, self.simd, live)

    def amplitudes_at(self, indices: NDArray[np.int64]) -> Amplitudes:
        return self.amplitudes[indices]

    def marginal(self, qubits: int) -> NDArray[np.float64]:
        return marginal(self.amplitudes, qubits)

    def on_host(self) -> "CpuState":
        return self

    def fingerprint(self) -> tuple[float, ...]:
        """Sizes of overlaps with fixed random vectors.

        It only decides how early an endless loop is reported, so NumPy's own rounding reaches no result.
        """
        return tuple(np.abs(self.random_overlaps()).tolist())

    def random_overlaps(self) -> NDArray[np.complex128]:
        columns = 1 << self.amplitudes.size.bit_length() // 2
        matrix = self.amplitudes.reshape(-1, columns)
        # The entries must differ in size as well as phase, or all basis states would look alike.
        parts = np.random.default_rng(0).uniform(-1, 1, (sum(matrix.shape), 2 * _FINGERPRINT_LENGTH))
        factors = parts.view(np.complex128).astype(matrix.dtype)
        return np.asarray((matrix @ factors[:columns] * factors[columns:]).sum(axis=0, dtype=np.complex128))

    def into_statevector(self, active_qubits: int) -> Amplitudes:
        """Gives up the state's own memory, with its qubits moved to the places in the mask."""
        if self.allocation.size > self.amplitudes.size:
            _native.spread(self.allocation, active_qubits, self.threads)
        return self.allocation
