"""Dense regions of a job on several ranks: split over all of them, or whole on rank 0."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from qlockstep.dense import Answers, NewState
from qlockstep.dense.cuda import device_bytes
from qlockstep.dense.split import Courier, CpuSlice, CudaSlice, SplitState, Traffic, buffer_bytes, forecast
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.hardware import free_memory
from qlockstep.hardware.ranks import Ranks
from qlockstep.planner import budget
from qlockstep.planner.calibration import Calibration
from qlockstep.planner.dense_region import DenseRegion
from qlockstep.planner.request import Request
from qlockstep.planner.sizes import format_bytes
from qlockstep.planner.state_file import Factor
from qlockstep.planner.strategies import Part


@dataclass(slots=True)
class Crew:
    """What the regions of one job share. A job that is only predicted has no `ranks`, and takes rank 0's view.

    Unless it `gathers` the statevector on rank 0, regions leave their states in `factors`.
    """

    size: int
    ranks: Ranks | None
    gathers: bool = False
    traffic: Traffic = field(default_factory=Traffic)
    factors: list[Factor] = field(default_factory=list)

    @property
    def rank_bits(self) -> int:
        return self.size.bit_length() - 1

    @property
    def is_first(self) -> bool:
        return self.ranks is None or self.ranks.rank == 0

    @property
    def running(self) -> Ranks:
        assert self.ranks is not None
        return self.ranks


class FirstRankRegion(DenseRegion):
    def __init__(self, part: Part, request: Request, simd: str, crew: Crew) -> None:
        super().__init__(part, request, simd)
        self._crew = crew
        if not crew.is_first:
            self.data_bytes = self._job.counts_bytes + self._held_bytes

    def host_bytes(self, backend: str) -> int:
        return super().host_bytes(backend) if self._crew.is_first else self.data_bytes

    def device_bytes(self) -> int:
        return super().device_bytes() if self._crew.is_first else 0

    def execute(self, backend: str, seed: int, progress: Callable[[float], None] | None) -> Answers:
        crew = self._crew
        answers = super().execute(backend, seed, progress) if crew.is_first else Answers()
        if crew.gathers:
            shared = crew.running.from_rank(0, replace(answers, statevector=None))
            return replace(shared, statevector=answers.statevector)
        shared = crew.running.from_rank(0, answers)
        # Whoever has a part of the first factor writes a part of the file.
        if shared.statevector is not None and (crew.factors or crew.is_first):
            crew.factors.append(Factor(self.qubits, shared.statevector))
        return replace(shared, statevector=None)


class SplitRegion(DenseRegion):
    def __init__(self, part: Part, request: Request, simd: str, crew: Crew) -> None:
        super().__init__(part, request, simd)
        self._crew, job = crew, self._job
        self._slice_qubits = len(job.active) - crew.rank_bits
        self.slice_bytes = (8 if job.single else 16) << self._slice_qubits
        self._gathers = crew.gathers and job.task.state_width is not None
        self._state_bytes = job.state_bytes if self._gathers and crew.is_first else self.slice_bytes
        self._workspace_bytes += buffer_bytes(self._slice_qubits)
        self.data_bytes = self._state_bytes + job.counts_bytes + self._held_bytes

    def host_bytes(self, backend: str) -> int:
        stays_on_device = backend == "cuda" and not self._job.reads_amplitudes
        return self.data_bytes + self._workspace_bytes - (self._state_bytes if stays_on_device else 0)

    def device_bytes(self) -> int:
        return device_bytes(self._slice_qubits, self._job.single)

    def refusal(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed, job = self.host_bytes(backend), self._job
        if needed < self.host_bytes("cpu"):
            return budget.workspace_refusal(needed, available)
        if self._state_bytes > self.slice_bytes:
            state = f"the whole statevector of {job.allocated_qubits:,} qubits on rank 0"
            way_out = "Have the ranks write it to a file instead, with save_state."
        else:
            state = f"each of {self._crew.size:,} slices of {len(job.active):,} qubits"
            way_out = f"Use more hosts, {'' if job.single else 'single precision, '}fewer qubits or fewer shots."
        limit = "its share of its host's free memory" if self._request.memory_limit is None else "memory_limit"
        message = (
            f"This job needs {format_bytes(needed)} on a rank ({format_bytes(self._state_bytes)} for {state}), "
            f"but {limit} is {format_bytes(available)}. {way_out}"
        )
        return NotEnoughMemoryError(message, needed, available)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        effort, job = self._compile()[1].effort.on_slice(self._crew.size), self._job
        return calibration.seconds(effort, backend, job.single, self._slice_qubits, self._request.threads)

    @property
    def may_branch(self) -> bool:
        return self._compile()[0].may_branch

    def forecast(self) -> Traffic:
        return forecast(self._job, self._compile()[0], self._crew.rank_bits, self._gathers)

    def execute(self, backend: str, seed: int, progress: Callable[[float], None] | None) -> Answers:
        crew, answers = self._crew, super().execute(backend, seed, progress)
        if answers.statevector is not None and not crew.gathers:
            crew.factors.append(Factor(self.qubits, answers.statevector, crew.running.rank))
        return answers if crew.gathers and crew.is_first else replace(answers, statevector=None)

    def _new_state(self, backend: str) -> NewState:
        courier = Courier(self._crew.running, self._job.single, self._crew.traffic)
        return partial(SplitState.zero, CudaSlice if backend == "cuda" else CpuSlice, courier, self._gathers)

    def _spare_states(self, backend: str) -> int:
        ranks, needed = self._crew.running, self.host_bytes(backend)
        if backend == "cuda":
            spare = budget.spare_device_states(self.device_bytes())
        else:
            job = copy.copy(self._job)
            job.state_bytes = self.slice_bytes
            limit = self._request.memory_limit or (needed + free_memory() // len(ranks.on_host)) // 2
            spare = budget.spare_states(job, replace(self._request, memory_limit=limit), needed)
        return min(ranks.share(spare))
