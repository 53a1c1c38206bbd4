"""Saves on a density matrix for each history of outcomes. Noise and resets part no shots here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.channels import FROM_PAULIS, RESET, pauli_number
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Gates, Prepare, PrepareMixed
from qlockstep.circuit.saves import Gathering, Quantity, Save
from qlockstep.engines import work
from qlockstep.engines.branching.steps import PrepareQubits, RunGates
from qlockstep.engines.density.flattening import Flattener, TooWideError
from qlockstep.engines.density.operations import Operation, RealMatrix
from qlockstep.engines.density.placing import PROJECTORS, Layout
from qlockstep.engines.density.program import KEPT_BYTES, Program, entries_at
from qlockstep.engines.interface import Memory, Offer, Placement, Product, Progress, Refusal, Site, Task
from qlockstep.engines.saving import values
from qlockstep.engines.saving.job import SavingJob, lacks_shots, refusal_of_saves, saving_work
from qlockstep.engines.saving.script import Script
from qlockstep.engines.tiles.budget import scratch_bytes
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.engines.tiles.marginals import subsets
from qlockstep.engines.tiles.state import CpuState, State
from qlockstep.kernels import _native

_Step = RunGates | PrepareQubits | PrepareMixed

_QUANTITIES = frozenset(
    {Quantity.SQUARED_AMPLITUDES, Quantity.PROBABILITIES, Quantity.DENSITY_MATRIX}
    | {Quantity.MEAN, Quantity.MEAN_AND_VARIANCE}
)
_MOST_QUBITS_BY_CHOICE = 13
_MAX_QUBITS = _native.MAX_QUBITS // 2
# Entries are sums of numbers up to 1, so rounding leaves this much on an impossible outcome.
_NOISE = {False: 1e-14, True: 1e-6}
# Its index, its entry, and their copies while they are gathered and transformed.
_BYTES_PER_OUTCOME = 64


def matrix_offer(task: Task, work_to_beat: float) -> Offer | Refusal:
    used, qubits = task.used, len(task.used.driven)
    if refusal := refusal_of_saves(task, _QUANTITIES, PrepareMixed):
        return refusal
    if work_to_beat < math.inf:
        if not (used.is_noisy or used.resets):
            return Refusal("the state stays pure")
        # The mean of the histories' variances is not the variance of their mixture.
        if any(it.gathering is not Gathering.MEAN or it.quantity is Quantity.MEAN_AND_VARIANCE for it in used.saves):
            return Refusal("a save tells single histories of the noise apart")
    if qubits > (_MOST_QUBITS_BY_CHOICE if work_to_beat < math.inf else _MAX_QUBITS):
        return Refusal(f"it would hold 2^{2 * qubits} numbers")
    script = Script(task.circuit, sorted(used.driven), is_pure=False)
    units = saving_work(task, script, per_gate=work.STEP * work.two_to(2 * qubits))
    try:
        return lacks_shots(task, script) or Offer(units, partial(_MatrixJob, task, script, _layouts(script), units))
    except TooWideError as error:
        return Refusal(str(error))


def _layouts(script: Script) -> dict[int, Layout]:
    """By the id of the step."""
    layouts = {}
    for step in script.steps:
        if isinstance(step, _Step):
            flat = Flattener(max(script.active, default=0) + 1)
            if isinstance(step, PrepareQubits):
                flat.block((Prepare(tuple(map(script.active.__getitem__, step.positions)), step.amplitudes),))
            else:
                flat.block((Gates(step.gates) if isinstance(step, RunGates) else step,))
            layouts[id(step)] = Layout(flat.operations, script.active, resumes=True)
    return layouts


class _MatrixJob(SavingJob):
    def __init__(self, task: Task, script: Script, layouts: dict[int, Layout], units: float, site: Site) -> None:
        super().__init__(task, script, units, site)
        # A gate on all qubits borrows a further bit.
        self._bits = max([2 * len(self.qubits), 2, *(layout.bits for layout in layouts.values())])
        self.programs = {key: self._program(layout) for key, layout in layouts.items()}

    def memory(self, backend: str) -> Memory:
        qubits, site = self._bits - 1, self.site
        one = (8 if site.single else 16) << qubits
        scratch = scratch_bytes(one, self.task.used.widest_evolution)
        workspace = _native.workspace_bytes(qubits, site.threads) + min(4096 * self.task.used.gates, 3 * KEPT_BYTES)
        workspace += _BYTES_PER_OUTCOME << len(self.qubits)
        if backend == "cpu":
            return Memory(self.states * one + scratch, self.answers_bytes(), workspace)
        on_device = self.states * (device_bytes(qubits, site.single) + scratch)
        return Memory(self.states * one, self.answers_bytes(), workspace, on_device)

    def value_bytes(self, save: Save) -> int:
        return values.array_bytes(save, self.site.single)

    def new_state(self, where: Placement) -> "_Matrix":
        qubits, site = self._bits - 1, self.site
        kind = CudaState if where.backend == "cuda" else CpuState
        state = kind.zero(qubits, qubits, site.single, site.simd, where.threads)
        self._program(Layout([], self.qubits)).run(state, None)
        return _Matrix(self, state)

    def on_qubit(self, position: int, matrix: RealMatrix) -> Program:
        wires = (self.qubits[position],)
        return self._program(Layout([Operation(matrix, wires, (), wires)], self.qubits, resumes=True))

    def _program(self, layout: Layout) -> Program:
        layout.bits = self._bits
        return Program(layout, self.site.single)


@dataclass(slots=True)
class _Matrix:
    """Implements `MixedState`. Position p has bit 2p of an entry's index for X, and the next for Z."""

    job: _MatrixJob
    state: State

    def copy(self) -> "_Matrix":
        return replace(self, state=cast(State, self.state.copy()))

    def run(self, step: _Step, progress: Progress) -> None:
        self.job.programs[id(step)].run(self.state, progress)

    def reset(self, position: int) -> None:
        self.job.on_qubit(position, RESET).run(self.state, None)

    def outcome_weights(self, position: int) -> tuple[float, float]:
        zero, one = self._probabilities([position]).tolist()
        noise = _NOISE[self.job.site.single]
        return zero * (zero > noise), one * (one > noise)

    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None:
        self.job.on_qubit(position, PROJECTORS[outcome] / weight).run(self.state, None)

    def sample(self, positions: Sequence[int], shots: int, dice: np.random.Generator) -> Iterable[tuple[int, int]]:
        roots = np.sqrt(self._probabilities(positions)).astype(np.complex128)
        outcomes, tallies = _native.sample(roots, len(roots) - 1, shots, dice.bit_generator.random_raw(), 0, 1)
        return zip(subsets(positions)[outcomes].tolist(), tallies.tolist(), strict=True)

    def means(self, products: Sequence[Product]) -> Sequence[float]:
        return cast(list[float], entries_at(self.state, np.array([pauli_number(*it) for it in products])).tolist())

    def read(self, save: Save, positions: Sequence[int], is_last_use: bool) -> Any:
        if save.quantity is not Quantity.DENSITY_MATRIX:
            return values.from_probabilities(save, self._probabilities(positions), _NOISE[self.job.site.single])
        host, qubits, width = self.state.on_host(), len(self.job.qubits), len(positions)
        by_qubit = host.amplitudes.view(host.amplitudes.real.dtype)[: 4**qubits].reshape((4,) * qubits).T
        others = [position for position in range(qubits) if position not in positions]
        traces = by_qubit.transpose([*others, *positions[::-1]])[(0,) * len(others)]
        matrix = CpuState.zero(2 * width, 2 * width, self.job.site.single, host.simd, host.threads)
        matrix.amplitudes.reshape(traces.shape).real = traces
        # The bits of X and Z become those of the column and the row.
        gates = [Gate(GateKind.MATRIX, (bit, bit + 1), FROM_PAULIS) for bit in range(0, 2 * width, 2)]
        matrix.run(_native.compile_gates(gates, range(2 * width), 2 * width, 4**width - 1, self.job.site.single), None)
        _native.permute(matrix.amplitudes, [*range(0, 2 * width, 2), *range(1, 2 * width, 2)], host.threads)
        return matrix.amplitudes.reshape(1 << width, -1)

    def _probabilities(self, positions: Sequence[int]) -> NDArray[np.float64]:
        """The Walsh-Hadamard transform of the traces with the products of Z."""
        sums = entries_at(self.state, subsets([2 * position + 1 for position in positions]))
        for _ in positions:
            without, with_z = sums.reshape(2, -1)
            sums = np.stack([without + with_z, without - with_z], axis=1).ravel() / 2
        return np.asarray(sums.clip(0) + 0)
