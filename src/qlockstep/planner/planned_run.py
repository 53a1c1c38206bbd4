"""A job that is planned, compiled and known to fit. No state exists until it is executed."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import Observable
from qlockstep.circuit.model import Circuit, Measure
from qlockstep.circuit.open_angles import Angles
from qlockstep.dense import Answers, Task
from qlockstep.dense.footprint import footprint
from qlockstep.dense.rewrite import drop_fresh_resets
from qlockstep.dense.state import Amplitudes
from qlockstep.errors import RequestError
from qlockstep.hardware import simd_level
from qlockstep.kernels import _native
from qlockstep.planner import budget
from qlockstep.planner.backends import Placement
from qlockstep.planner.calibration import current_calibration
from qlockstep.planner.dense_region import DenseRegion
from qlockstep.planner.plan import Plan, Region
from qlockstep.planner.regions import RegionRun
from qlockstep.planner.request import Request, generator_key
from qlockstep.planner.site import ONE_PROCESS, Site
from qlockstep.planner.strategies import Part, choose_strategy, spread_state
from qlockstep.planner.strategies.strategy import Direct
from qlockstep.planner.terms import Terms

_SECONDS_BETWEEN_REPORTS = 0.05


class Outputs(NamedTuple):
    counts: dict[str, int] | None
    expectations: NDArray[np.inexact[Any]] | None
    statevector: Amplitudes | None


class PlannedRun:
    def __init__(
        self,
        circuit: Circuit,
        observables: Sequence[Observable] | None,
        request: Request,
        angles: Angles | None = None,
        site: Site = ONE_PROCESS,
    ) -> None:
        """With `angles`, which are the values of the circuit's open ones, the job can run `again`."""
        self._simd = simd_level()
        self._request, self._seed, self._site = request, request.seed, site
        self.num_qubits = circuit.num_qubits
        self._task = _whole_task(circuit, request)
        self._terms = None if observables is None else Terms(observables, self._task.used.driven)
        self._task.products = self._terms.products if self._terms else ()
        self._strategy, self._reasons = choose_strategy(self._task, request.engine)

        parts = list(self._strategy.parts())
        self._index_of = {id(part.task): index for index, part in enumerate(parts)}
        self._region_reasons = list(map(_reasons, parts))
        self._runs = site.regions(parts, request, self._simd)
        self.plan = self._placed(angles)

    def again(self, angles: Angles, seed: int) -> Self:
        """The same regions for other angles. Their cost, the free memory and so their backends may differ."""
        job = copy.copy(self)
        job._seed = seed
        job.plan = job._placed(angles)
        return job

    @property
    def runs_in_batches(self) -> bool:
        """Whether the job is expectations of one state that nothing collapses."""
        is_direct = self._terms is not None and isinstance(self._strategy, Direct)
        return is_direct and isinstance(self._runs[0], DenseRegion) and self._runs[0].runs_in_batches

    @property
    def num_products(self) -> int:
        return len(self._task.products)

    def execute_batch(self, angle_sets: Angles, threads: int) -> list[Outputs]:
        """What `again` and `execute` give for each row of angles. Only for a job that `runs_in_batches`."""
        (region,) = self._runs
        assert isinstance(region, DenseRegion)
        assert self._terms is not None
        try:
            means = region.means_of_each(angle_sets, threads)
        except MemoryError:
            raise budget.allocation_failure(self.plan.memory_bytes * threads) from None
        return [Outputs(None, self._terms.expectations(row), None) for row in means.tolist()]

    def _placed(self, angles: Angles | None) -> Plan:
        if angles is not None:
            self._runs = [run.with_angles(angles) if isinstance(run, DenseRegion) else run for run in self._runs]
        request, calibration = self._request, current_calibration(self._simd)
        placements, start_seconds, calibrated = self._site.place(self._runs, request, calibration)
        regions = tuple(map(described, self._runs, placements, self._region_reasons))
        joining_seconds = calibration.work_seconds(self._strategy.joining_work)
        return Plan(
            strategy=self._strategy.name,
            regions=regions,
            precision=request.precision,
            simd=self._simd,
            threads=request.threads,
            memory_bytes=max((region.memory_bytes for region in regions), default=1),
            seconds=start_seconds + sum(region.seconds for region in regions) + joining_seconds,
            calibrated=calibrated,
            reasons=self._reasons,
        )

    def execute(self, progress: Callable[[float], None] | None) -> Outputs:
        runner = _Runner(self._runs, self.plan, self._index_of, generator_key(self._seed), progress)
        try:
            answers = self._strategy.answers(runner)
        except MemoryError:
            raise budget.allocation_failure(self.plan.memory_bytes) from None
        if answers.statevector is not None:
            spread_state(answers.statevector, self._task.used.driven, self.plan.threads)
        expectations = self._terms.expectations(answers.means) if self._terms else None
        return Outputs(answers.counts, expectations, answers.statevector)


def _whole_task(circuit: Circuit, request: Request) -> Task:
    used = footprint(circuit.body)
    if used.resets:
        circuit = replace(circuit, body=drop_fresh_resets(circuit.body))
        used = footprint(circuit.body)
    if request.shots and (used.measurements or circuit.counts_clbits):
        if not any(circuit.key_groups):
            raise RequestError("The circuit keeps no outcome to count. Assign a measurement to a global bit variable.")
    elif request.shots:
        qubits = range(circuit.num_qubits)
        used.measurements = list(map(Measure, qubits, qubits))
        circuit = Circuit(circuit.num_qubits, (tuple(reversed(qubits)),), (*circuit.body, *used.measurements))
    return Task(circuit, used, request.shots, state_width=circuit.num_qubits if request.statevector else None)


def _reasons(part: Part) -> tuple[str, ...]:
    if part.links:
        return (f"a fragment: its state has {part.links} more qubits, for {4**part.links:,} cut terms",)
    return (part.engine_reason,) if part.engine_reason else ()


def described(run: RegionRun, placement: Placement, reasons: tuple[str, ...]) -> Region:
    passes, work = run.cost()
    return Region(
        qubits=run.qubits,
        engine=run.engine,
        backend=placement.backend,
        passes=passes,
        work=work,
        seconds=placement.seconds,
        memory_bytes=run.host_bytes(placement.backend),
        device_bytes=run.device_bytes() if placement.backend == "cuda" else 0,
        reasons=(*reasons, placement.reason),
    )


class _Runner:
    """Runs the regions that a strategy asks for, each with random numbers of its own."""

    def __init__(
        self,
        runs: Sequence[RegionRun],
        plan: Plan,
        index_of: dict[int, int],
        key: int,
        progress: Callable[[float], None] | None,
    ) -> None:
        # The first region takes the run's own key, which leaves its derived one for the pairing of shots.
        self.seed = _native.branch_place(key, 0)
        self.threads = plan.threads
        self._runs, self._plan, self._index_of, self._key, self._progress = runs, plan, index_of, key, progress
        self._total_seconds = sum(region.seconds for region in plan.regions)
        self._done_seconds = self._running_seconds = self._next_report = 0.0

    def run(self, task: Task) -> Answers:
        index = self._index_of[id(task)]
        region = self._plan.regions[index]
        self._done_seconds += self._running_seconds
        self._running_seconds = region.seconds
        seed = _native.branch_place(self._key, index) if index else self._key
        report = self._progress if self._progress is None or len(self._runs) == 1 else self._report
        return self._runs[index].execute(region.backend, seed, report)

    def _report(self, share_of_region: float) -> None:
        if self._progress is not None and self._total_seconds and (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _SECONDS_BETWEEN_REPORTS
            done = self._done_seconds + share_of_region * self._running_seconds
            self._progress(min(done / self._total_seconds, 1.0))
