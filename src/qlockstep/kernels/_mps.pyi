"""The C++ kernels of the matrix product state engine. No result depends on `threads` or `simd`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

class OutgrownError(Exception):
    """Has the gate's number or -1, the positions on both sides of the bond, the bond, and bytes.

    With 0 bytes, the bond would pass its limit. Otherwise the state would need so many, which is more than its room.
    """

class Circuit:
    """If it `relabels`, a swap only exchanges the sites that two qubits are looked for at."""

    def __init__(self, qubits: int, relabels: bool, /) -> None: ...
    def add_gates(self, gates: list[Any], positions: dict[int, int], channel_number: Callable[[Any], int], /) -> int:
        """Returns how many gates it then has."""

    def add_paulis(self, ends: Sequence[float], paulis: Sequence[tuple[int, int]], /) -> int:
        """`ends` are the running sums of the probabilities. Returns the channel's number."""

    def add_operators(self, rate: float, operators: Sequence[NDArray[np.complex128]], /) -> int:
        """As circuit/unravelling.py gives them. Returns the channel's number."""

    def leaders(self, seed: int, first_shot: int, shots: int, may_part: bool, /) -> NDArray[np.int64]:
        """For each shot, the first of these shots that has the same events. kernels/mps/noise.h says more."""

class State:
    """All qubits 0. `positions` has that of the qubit at each site. kernels/mps/algebra/split.h describes the cuts.

    A `max_bond` or a `limit` of 0 stands for none.
    """

    def __init__(
        self,
        positions: Sequence[int],
        rounding: float,
        cutoff: float,
        max_bond: int,
        limit: int,
        room_bytes: float,
        simd: str,
        threads: int,
        /,
    ) -> None: ...
    @property
    def bytes(self) -> float: ...
    @property
    def discarded_weight(self) -> float: ...
    def copy(self) -> State: ...
    def run(
        self,
        circuit: Circuit,
        first: int,
        end: int,
        angles: NDArray[np.float64],
        seed: int,
        turn: int,
        shots: NDArray[np.int64],
        partings: NDArray[np.int64],
        progress: Callable[[float], None] | None,
        /,
    ) -> None:
        """`turn` counts earlier runs of these gates. The first shot decides. Others that part are marked."""

    def prepare(self, positions: Sequence[int], amplitudes: NDArray[np.complex128], /) -> None: ...
    def outcome_weights(self, position: int, /) -> list[float]: ...
    def collapse(self, position: int, outcome: bool, weight: float, reset: bool, /) -> None: ...
    def expectations(self, products: Sequence[Sequence[tuple[int, int]]], /) -> NDArray[np.float64]:
        """A product lists positions and letters: 1 for X, 2 for Z and 3 for Y."""

    def reduced(self, positions: Sequence[int], is_diagonal: bool, /) -> NDArray[np.complex128]:
        """The density matrix of some qubits, row by row, or only its diagonal. The first is the lowest bit."""

    def amplitudes(self, values: NDArray[np.uint8], /) -> NDArray[np.complex128]:
        """Takes a row for each, with the value at each position."""

    def write_statevector(self, amplitudes: NDArray[np.complexfloating[Any, Any]], /) -> None: ...
    def sample(
        self, positions: Sequence[int], seed: int, place: int, first_shot: int, shots: int, /
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Rows of the values at the positions, one after another, and a tally for each row. Rows may repeat."""

def singular(
    matrix: NDArray[np.complex128], simd: str, threads: int, /
) -> tuple[NDArray[np.complex128], NDArray[np.float64], NDArray[np.complex128]]:
    """U, the singular values, and U^H times the matrix, row by row. For tests and benchmarks of the decomposition."""

def uniforms(seed: int, stream: int, first_shot: int, shots: int, /) -> NDArray[np.float64]:
    """A number in [0, 1) for each shot."""
