"""Predicts the traffic of a split state by taking a state without amplitudes through the program."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.crew import Traffic
from qlockstep.engines.dense.program import Program
from qlockstep.engines.dense.simulation import Simulation
from qlockstep.engines.interface import Amplitudes
from qlockstep.engines.tiles.split.layout import Flip, Layout, Swap
from qlockstep.errors import CircuitError
from qlockstep.kernels import _native

# Made-up outcomes may keep a loop turning.
_MAX_CALLS_IN_LOOPS = 1000


class _EnoughTurnsError(Exception):
    pass


def forecast(simulation: Simulation, program: Program, rank_bits: int, gathers: bool) -> Traffic:
    """Exact unless the program may branch. It then follows one branch, of arbitrary outcomes."""
    most_calls = 2 * len(program.steps) + len(program.active) + _MAX_CALLS_IN_LOOPS
    state = EmptyState(Layout(len(program.active), rank_bits), gathers, most_calls, Traffic())
    with suppress(_EnoughTurnsError, CircuitError):
        simulation.run(program, new_state=lambda *_: state, seed=0, threads=1, spare_states=0, progress=None)
    state.traffic.is_one_branch = program.may_branch
    return state.traffic


class EmptyState:
    """Implements `State` by asking the layout for what `SplitState` asks."""

    noise_weight = 0.0

    def __init__(self, layout: Layout, gathers: bool, most_calls: float, traffic: Traffic) -> None:
        self.traffic = traffic
        self._layout, self._gathers, self._calls_left = layout, gathers, most_calls
        self._outcomes = np.random.default_rng(0)

    def copy(self) -> "EmptyState":
        raise AssertionError("no outcome is random, so no branch waits")

    def run(self, program: _native.Program, progress: Callable[[float], None] | None) -> None:
        self._count(self._layout.for_program(program))

    def prepare(self, positions: Sequence[int], amplitudes: NDArray[np.complex128]) -> None:
        self._count(self._layout.for_preparation(sum(1 << qubit for qubit in positions)))

    def outcome_weights(self, position: int) -> tuple[float, float]:
        self._restore()
        one = float(self._outcomes.integers(2))
        return 1 - one, one

    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None:
        self._count(self._layout.for_collapse(position, outcome, reset))

    def sample(self, qubits: int, shots: int, seed: int, place: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        self._restore()
        return np.empty(0, np.uint64), np.empty(0, np.uint64)

    def pauli_expectations(self, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        self._count(self._layout.for_products(x_masks))
        return np.zeros(len(x_masks))

    def add_products(
        self, x_masks: Sequence[int], z_masks: Sequence[int], weights: Sequence[float], receiving: int
    ) -> None:
        self._count(self._layout.for_sum(x_masks))

    def expectations_within(self, live: int, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        return self.pauli_expectations(x_masks, z_masks)

    def amplitudes_at(self, indices: NDArray[np.int64]) -> Amplitudes:
        return np.zeros(len(indices), np.complex128)

    def marginal(self, qubits: int) -> NDArray[np.float64]:
        self._restore()
        return np.zeros(1 << qubits.bit_count())

    def on_host(self) -> NoReturn:
        raise AssertionError("a job that needs the whole state on one host is not split")

    def fingerprint(self) -> tuple[float, ...]:
        self._restore()
        return ()

    def into_statevector(self, active_qubits: int) -> Amplitudes:
        self._restore()
        if self._gathers:
            self.traffic.exchanges += 1
            self.traffic.amplitudes += 1 << self._layout.slice_bits
        return np.empty(0, np.complex128)

    def _restore(self) -> None:
        self._count(self._layout.restore_ranks())
        self._layout.restore_slice()

    def _count(self, moves: Iterable[object]) -> None:
        if not self._calls_left:
            raise _EnoughTurnsError
        self._calls_left -= 1
        for move in moves:
            if isinstance(move, Swap | Flip):
                self.traffic.exchanges += 1
                self.traffic.amplitudes += move.amplitudes
