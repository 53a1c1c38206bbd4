"""The gradients of a task on one state that nothing collapses: in lanes, in tiles, or split over all ranks."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import format_bytes
from qlockstep.circuit import model
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines import work
from qlockstep.engines.adjoint.job import AdjointJob
from qlockstep.engines.branching.expectations import on_state
from qlockstep.engines.branching.offers import collapses
from qlockstep.engines.crew import Traffic
from qlockstep.engines.dense.adjoint import LEAST_QUBITS, Adjoint
from qlockstep.engines.dense.forecast import EmptyState
from qlockstep.engines.interface import Cost, Memory, Offer, Placement, Progress, Refusal, Site, Slopes, Sums, Task
from qlockstep.engines.lanes.layout import reversible_program
from qlockstep.engines.lanes.limits import is_one_small_state
from qlockstep.engines.rates import Calibration
from qlockstep.engines.tiles.budget import scratch_bytes
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.engines.tiles.effort import Effort
from qlockstep.engines.tiles.split.courier import Courier
from qlockstep.engines.tiles.split.layout import Layout, can_split
from qlockstep.engines.tiles.split.slices import CpuSlice, CudaSlice
from qlockstep.engines.tiles.split.state import SplitState, buffer_bytes
from qlockstep.engines.tiles.state import CpuState, State
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.kernels import _native

_REVERSIBLE = frozenset({model.Gates, model.Measure, model.Prepare, model.Store})
# Runs forwards that one sum's gradient is worth.
_RUNS = 5
# In work units: a call in lanes, and a step there beside its arithmetic.
_CALL = 4e6
_STEP = 2e3


def gradient_offer(task: Task) -> Offer | Refusal:
    """For a task without noise."""
    if not task.used.kinds <= _REVERSIBLE or collapses(task):
        return Refusal("it differentiates no mid-circuit measurement, reset, control flow or mixed state")
    sweeps = len({x for x, _ in task.products})
    forward = work.state_work(len(task.used.driven), task.used.gates, sweeps, len(task.products))
    units = work.REGION + (forward - work.REGION) * _RUNS * task.gradient_rows
    return Offer(units, partial(SmallGradientJob if is_one_small_state(task) else GradientJob, task))


class GradientJob(AdjointJob):
    def __init__(self, task: Task, site: Site) -> None:
        super().__init__(task, site)
        self._single, self._width = site.single, max(len(self.qubits), LEAST_QUBITS) + 1
        is_split = site.crew and can_split(self._width, site.crew.rank_bits, task.used.widest_evolution)
        self._crew = site.crew if is_split else None
        self.ranks = self._crew.size if self._crew else 1
        self._own_qubits = self._width - (self._crew.rank_bits if self._crew else 0)

    def memory(self, backend: str) -> Memory:
        state = (8 if self._single else 16) << self._own_qubits
        # On the CPU of one process, the series of an evolution takes one half at a time.
        is_halved = backend == "cpu" and not self._crew
        scratch = scratch_bytes(state >> is_halved, self.task.used.widest_evolution)
        workspace = _native.workspace_bytes(min(self._own_qubits, _native.MAX_QUBITS), self.site.threads)
        workspace += buffer_bytes(self._own_qubits) if self._crew else 0
        if backend == "cpu":
            return Memory(state + scratch, self.slopes_bytes, workspace)
        return Memory(0, self.slopes_bytes, workspace, device_bytes(self._own_qubits, self._single) + scratch)

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed, state = self.host_bytes(backend), self.memory(backend).state
        ways_out = ["use single precision"] * (not self._single and needed - state // 2 <= available)
        ways_out += ["ask for fewer observables at once"] * (needed - self.slopes_bytes < available)
        ways_out += ["use fewer qubits", "use more memory" if self.site.memory_limit is None else "raise memory_limit"]
        message = (
            f"The gradients need {format_bytes(needed)}{' on a rank' if self._crew else ''}, for two states of "
            f"{len(self.qubits):,} qubits, but may use {format_bytes(available)}. To run it, {', or '.join(ways_out)}."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        return Cost(int(self._effort.passes), self._effort.multiply_adds)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        effort = self._effort.on_slice(self.ranks)
        return effort.seconds(calibration, backend, self._single, self._own_qubits, self.site.threads)

    def forecast(self) -> Traffic:
        """For observables that each have all the products, and for angles at which no gate vanishes."""
        if not self._crew:
            return Traffic()
        traffic, rows, rank_bits = Traffic(), self.task.gradient_rows, self._crew.rank_bits
        angles = np.linspace(1, 2, self._adjoint.slots)
        sums = Sums.of([dict.fromkeys(range(len(self.task.products)), 1.0)] * rows)

        def new_state() -> State:
            return EmptyState(Layout(self._width, rank_bits), False, math.inf, traffic)

        self._adjoint.run(new_state, angles, sums, None, np.zeros((rows, angles.size)))
        return traffic

    def add_slopes(
        self, angles: Angles, sums: Sums, where: Placement, progress: Progress, by_slot: NDArray[np.float64]
    ) -> Sequence[float]:
        return self._adjoint.run(self._new_state(where), angles, sums, progress, by_slot)

    @cached_property
    def _adjoint(self) -> Adjoint:
        if self._width > _native.MAX_QUBITS:
            raise RequestError(f"Gradients are for at most {_native.MAX_QUBITS - 1} qubits at once.")
        return Adjoint(self.task, self.qubits, self._single, is_split=self._crew is not None)

    @cached_property
    def _effort(self) -> Effort:
        """Without compiling, so that it holds for all angles."""
        task, cuts = self.task, self._adjoint.cuts
        size, rows, gates = work.two_to(self._width), task.gradient_rows, task.used.gates
        shares = [work.two_to(cut.live.bit_count()) / size for cut in cuts]
        passes = (1 + sum(shares)) * (1 + self._width // 13)
        read = sum(share * len(set(cut.x_masks)) for share, cut in zip(shares, cuts, strict=True))
        read += len({x for x, _ in task.products})
        undone = sum(share * cut.gates for share, cut in zip(shares, cuts, strict=True))
        return Effort(
            states=rows,
            calls=2 * len(cuts) * rows,
            passes=2 * len(cuts) * (1 + self._width // 13) * rows,
            allocated=size * rows,
            moved=passes * size * rows,
            multiply_adds=work.STEP * (gates / 2 + undone) * size * rows,
            swept=passes * size * rows,
            paired=read * size * rows,
            gates=2 * gates,
        )

    def _new_state(self, where: Placement) -> Callable[[], State]:
        arguments = self._width, self._width, self._single, self.site.simd, where.threads
        if self._crew is None:
            return partial(CudaState.zero if where.backend == "cuda" else CpuState.zero, *arguments)
        courier = Courier(self._crew.running, self._single, self._crew.traffic)
        return partial(SplitState.zero, CudaSlice if where.backend == "cuda" else CpuSlice, courier, False, *arguments)


class SmallGradientJob(GradientJob):
    """It computes in double precision. On the CPU it takes a flat program, with a set in each lane."""

    def __init__(self, task: Task, site: Site) -> None:
        super().__init__(task, site)
        self._single, self._program = False, reversible_program(task.circuit.body, self.qubits)
        x_masks, z_masks = zip(*on_state(task.products, self.qubits), strict=True)
        self._slopes = _native.LaneSlopes(self._program, _native.LaneMeans(x_masks, z_masks, len(self.qubits)))

    def cost(self) -> Cost:
        return Cost(1 + self.task.gradient_rows, self._program.multiply_adds * (1 + 3 * self.task.gradient_rows))

    def seconds(self, backend: str, calibration: Calibration) -> float:
        if backend == "cuda":
            return super().seconds(backend, calibration)
        steps = self._program.steps * (1 + 3 * self.task.gradient_rows)
        return calibration.work_seconds(_CALL + _STEP * steps) + self.cost().work * calibration.host["multiply_adds"]

    @property
    def takes_batches(self) -> bool:
        return True

    def slopes(self, angle_sets: Angles, sums: Sums, where: Placement, progress: Progress) -> Slopes:
        if where.backend == "cuda":
            return super().slopes(angle_sets, sums, where, progress)
        sets, width = angle_sets.shape
        found = Slopes(np.empty((sets, len(self.task.products))), np.zeros((sets, sums.size, width)))
        self._slopes.run(angle_sets, *sums, *found, self.site.simd, where.threads, progress)
        return found
