"""Keeps a plan for each kind of request on one circuit, and redoes only what depends on the parameters' values."""

from collections.abc import Hashable
from operator import attrgetter
from typing import Any, Literal

from qlockstep.circuit import Observable
from qlockstep.circuit.clifford.gates import may_be_clifford
from qlockstep.circuit.open_angles import Angles, ValueNeededError
from qlockstep.circuit.reading import Reusable
from qlockstep.hardware import simd_level
from qlockstep.planner.planned_run import PlannedRun
from qlockstep.planner.request import Request
from qlockstep.planner.terms import checked_sums

MAX_KINDS = 16

_all_but_the_seed = attrgetter(*(name for name in Request.__slots__ if name != "seed"))


class KeptPlans:
    def __init__(self, circuit: Reusable) -> None:
        self.circuit = circuit
        # Oldest first. False where the plan needs the values. Threads that race for an entry only plan twice.
        self.by_kind: dict[Hashable, PlannedRun | Literal[False]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptPlans, (self.circuit,)

    def planner(self, observables: Any) -> "Planner":
        return Planner(self, observables)


class Planner:
    """Makes the jobs of one call, which all have the same observables."""

    def __init__(self, kept: KeptPlans, observables: Any) -> None:
        (self._read, self._template), self._by_kind = kept.circuit, kept.by_kind
        self._observables = observables
        self._sums_by_width: dict[int, tuple[Observable, ...] | None] = {}

    def job(self, parameters: Any, request: Request) -> PlannedRun:
        angles = self.angles(parameters, request)
        job = None if angles is None else self.kept_job(angles, request)
        if job is None:
            circuit = self._read(parameters)
            job = PlannedRun(circuit, self._sums(circuit.num_qubits, request), request)
        return job

    def angles(self, parameters: Any, request: Request) -> Angles | None:
        """The values of the open angles, unless they could change the gates or the engine."""
        angles = self._template.angles(parameters) if self._template else None
        if angles is None or not angles.size:
            return angles
        may_use_frames = request.engine == "auto" and request.shots > 0
        return None if request.engine == "frames" or (may_use_frames and may_be_clifford(angles)) else angles

    def kept_job(self, angles: Angles, request: Request) -> PlannedRun | None:
        assert self._template is not None
        circuit = self._template.circuit
        sums = self._sums(circuit.num_qubits, request)
        kind = _all_but_the_seed(request), simd_level(), sums
        if (kept := self._by_kind.get(kind)) is not None:
            return kept.again(angles, request.seed) if kept else None
        try:
            job = PlannedRun(circuit, sums, request, angles)
        except ValueNeededError:
            job = None
        # The one that is kept never runs, so other threads may copy it at any time.
        self._by_kind[kind] = job.again(angles, request.seed) if job else False
        for oldest in list(self._by_kind)[:-MAX_KINDS]:
            self._by_kind.pop(oldest, None)
        return job

    def _sums(self, num_qubits: int, request: Request) -> tuple[Observable, ...] | None:
        if num_qubits not in self._sums_by_width:
            self._sums_by_width[num_qubits] = checked_sums(self._observables, num_qubits, request)
        return self._sums_by_width[num_qubits]
