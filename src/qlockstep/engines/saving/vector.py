"""Saves on a statevector for each history."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import PrepareMixed
from qlockstep.circuit.saves import Quantity, Save
from qlockstep.engines import work
from qlockstep.engines.branching.steps import PrepareQubits, RunGates
from qlockstep.engines.interface import Amplitudes, Memory, Offer, Placement, Product, Progress, Refusal, Site, Task
from qlockstep.engines.saving import values
from qlockstep.engines.saving.job import SavingJob, lacks_shots, refusal_of_saves, saving_work
from qlockstep.engines.saving.script import Script
from qlockstep.engines.tiles.budget import scratch_bytes
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.engines.tiles.marginals import in_order
from qlockstep.engines.tiles.state import CpuState, State
from qlockstep.errors import RequestError
from qlockstep.kernels import _native

_QUANTITIES = frozenset(Quantity) - {Quantity.TABLEAU}
_WHOLE_ARRAYS = (Quantity.STATEVECTOR, Quantity.UNITARY)
_KEPT_PROGRAMS = 4096


def vector_offer(task: Task) -> Offer | Refusal:
    if refusal := refusal_of_saves(task, _QUANTITIES):
        return refusal
    script = Script(task.circuit, sorted(task.used.driven), is_pure=True)
    units = saving_work(task, script, per_gate=work.STEP * work.two_to(len(script.active)))
    return lacks_shots(task, script) or Offer(units, partial(_VectorJob, task, script, units))


class _VectorJob(SavingJob):
    def __init__(self, task: Task, script: Script, units: float, site: Site) -> None:
        super().__init__(task, script, units, site)
        self._programs: dict[tuple[RunGates, int], _native.Program] = {}

    def memory(self, backend: str) -> Memory:
        qubits, site = len(self.qubits), self.site
        # A jump is tried on a copy.
        one, states = (8 if site.single else 16) << qubits, self.states + bool(self.script.noisy_steps)
        scratch = scratch_bytes(one, self.task.used.widest_evolution)
        workspace = _native.workspace_bytes(min(qubits, _native.MAX_QUBITS), site.threads)
        if backend == "cpu":
            return Memory(states * one + scratch, self.answers_bytes(), workspace)
        return Memory(
            states * one, self.answers_bytes(), workspace, states * (device_bytes(qubits, site.single) + scratch)
        )

    def value_bytes(self, save: Save) -> int:
        is_own_state = save.quantity in _WHOLE_ARRAYS and not save.is_sparse and save.qubits == self.qubits
        if is_own_state and not self.script.forks and save in self.script.last_saves:
            return 0
        return values.array_bytes(save, self.site.single)

    def new_state(self, where: Placement) -> "_Vector":
        qubits, site = len(self.qubits), self.site
        if qubits > _native.MAX_QUBITS:
            raise RequestError(f"A state holds at most {_native.MAX_QUBITS} qubits, not {qubits:,}.")
        kind = CudaState if where.backend == "cuda" else CpuState
        return _Vector(self, kind.zero(qubits, qubits, site.single, site.simd, where.threads))

    def compiled(self, gates: list[Gate], live: int) -> _native.Program:
        return _native.compile_gates(gates, self.script.positions, len(self.qubits), live, self.site.single)

    def kept_program(self, step: RunGates, live: int) -> _native.Program:
        if (program := self._programs.get((step, live))) is None:
            program = self.compiled(step.gates, live)
            if len(self._programs) < _KEPT_PROGRAMS:
                self._programs[step, live] = program
        return program


@dataclass(slots=True)
class _Vector:
    """Implements `PureState`. The qubits outside the mask `live` are 0."""

    job: _VectorJob
    state: State
    live: int = 0

    def copy(self) -> "_Vector":
        return replace(self, state=cast(State, self.state.copy()))

    def run(self, step: RunGates | PrepareQubits | PrepareMixed, progress: Progress) -> None:
        assert not isinstance(step, PrepareMixed)
        if isinstance(step, RunGates):
            self._run(self.job.kept_program(step, self.live), progress)
        else:
            self.state.prepare(step.positions, step.amplitudes)
            self.live |= step.qubits

    def apply(self, gates: list[Gate]) -> None:
        self._run(self.job.compiled(gates, self.live), None)

    def weight(self) -> float:
        return sum(self.state.outcome_weights(0))

    def normalise(self) -> None:
        factors = np.full(2, 1 / math.sqrt(self.weight()), np.complex128)
        self.apply([Gate(GateKind.DIAGONAL, self.job.qubits[:1], factors)])

    def outcome_weights(self, position: int) -> tuple[float, float]:
        zero, one = self.state.outcome_weights(position)
        noise = self.state.noise_weight
        return zero * (zero > noise), one * (one > noise)

    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None:
        self.state.collapse(position, outcome, weight, reset)
        if reset:
            self.live &= ~(1 << position)

    def sample(self, positions: Sequence[int], shots: int, dice: np.random.Generator) -> Iterable[tuple[int, int]]:
        outcomes, tallies = self.state.sample(_mask(positions), shots, dice.bit_generator.random_raw(), 0)
        return zip(outcomes.tolist(), tallies.tolist(), strict=True)

    def means(self, products: Sequence[Product]) -> Sequence[float]:
        """From the host, since a GPU's sums round differently."""
        x_masks, z_masks = zip(*products, strict=True)
        return cast(list[float], self.state.on_host().pauli_expectations(x_masks, z_masks).tolist())

    def read(self, save: Save, positions: Sequence[int], is_last_use: bool) -> Any:
        state, quantity = self.state, save.quantity
        if quantity in _WHOLE_ARRAYS:
            amplitudes = self._amplitudes(positions, is_last_use)
            if save.is_sparse:
                return values.sparse(amplitudes, _squared(amplitudes) > state.noise_weight)
            return amplitudes.reshape(1 << len(positions) // 2, -1) if quantity is Quantity.UNITARY else amplitudes
        if quantity is Quantity.DENSITY_MATRIX:
            host = state.on_host()
            return _native.reduced_matrix(host.amplitudes, positions, host.threads).reshape(1 << len(positions), -1)
        if save.indices and len(positions) == len(self.job.qubits):
            amplitudes = state.amplitudes_at(np.array(values.placed_indices(save.indices, positions), np.int64))
            return amplitudes if quantity is Quantity.AMPLITUDES else _squared(amplitudes)
        return values.from_probabilities(
            save, in_order(state.marginal(_mask(positions)), positions), state.noise_weight
        )

    def _run(self, program: _native.Program, progress: Progress) -> None:
        self.state.run(program, progress)
        self.live = program.live_after

    def _amplitudes(self, positions: Sequence[int], is_last_use: bool) -> Amplitudes:
        host = self.state.on_host()
        if is_last_use and positions == sorted(positions):
            return host.amplitudes
        amplitudes = host.copy().amplitudes
        _native.permute(amplitudes, positions, host.threads)
        return amplitudes


def _mask(positions: Iterable[int]) -> int:
    return sum(1 << position for position in positions)


def _squared(amplitudes: Amplitudes) -> Any:
    return np.square(amplitudes.real, dtype=np.float64) + np.square(amplitudes.imag, dtype=np.float64)
