"""A task on a state that is split over all ranks."""

from dataclasses import replace
from functools import partial

from qlockstep._sizes import format_bytes
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.crew import Crew, Factor, Traffic
from qlockstep.engines.dense.forecast import forecast
from qlockstep.engines.dense.job import DenseJob
from qlockstep.engines.interface import Answers, Placement, Progress, Site, Task
from qlockstep.engines.tiles import budget
from qlockstep.engines.tiles.split.courier import Courier
from qlockstep.engines.tiles.split.slices import CpuSlice, CudaSlice
from qlockstep.engines.tiles.split.state import SplitState, buffer_bytes
from qlockstep.engines.tiles.state import NewState
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.hardware import free_memory


class SplitJob(DenseJob):
    def __init__(self, task: Task, site: Site, crew: Crew) -> None:
        super().__init__(task, site)
        self._crew, self.ranks = crew, crew.size
        self._own_qubits -= crew.rank_bits
        self._slice_bytes = (8 if site.single else 16) << self._own_qubits
        self._gathers = crew.gathers and task.statevector
        self._on_cpu = self._on_cpu._replace(
            state=self._on_cpu.state if self._gathers and crew.is_first else self._slice_bytes,
            workspace=self._on_cpu.workspace + buffer_bytes(self._own_qubits),
        )

    def forecast(self) -> Traffic:
        return forecast(self._simulation, self._price()[0], self._crew.rank_bits, self._gathers)

    def _run_one(self, angles: Angles, seed: int, where: Placement, progress: Progress) -> Answers:
        crew, answers = self._crew, super()._run_one(angles, seed, where, progress)
        if answers.statevector is not None and not crew.gathers:
            crew.factors.append(Factor(self.qubits, answers.statevector, crew.running.rank))
        if not crew.is_first:
            return replace(answers, statevector=None, probabilities=None)
        return answers if crew.gathers else replace(answers, statevector=None)

    def _state_shortage(self, needed: int, available: int) -> NotEnoughMemoryError:
        if self._on_cpu.state > self._slice_bytes:
            state = f"the whole statevector of {self._simulation.allocated_qubits:,} qubits on rank 0"
            way_out = "Have the ranks write it to a file instead, with save_state."
        else:
            state = f"each of {self.ranks:,} slices of {len(self.qubits):,} qubits"
            way_out = f"Use more hosts, {'' if self.site.single else 'single precision, '}fewer qubits or fewer shots."
        limit = "its share of its host's free memory" if self.site.memory_limit is None else "memory_limit"
        message = (
            f"This job needs {format_bytes(needed)} on a rank ({format_bytes(self._on_cpu.state)} for {state}), "
            f"but {limit} is {format_bytes(available)}. {way_out}"
        )
        return NotEnoughMemoryError(message, needed, available)

    def _new_state(self, backend: str) -> NewState:
        courier = Courier(self._crew.running, self.site.single, self._crew.traffic)
        return partial(SplitState.zero, CudaSlice if backend == "cuda" else CpuSlice, courier, self._gathers)

    def _spare_states(self, where: Placement) -> int:
        ranks, needed = self._crew.running, self.host_bytes(where.backend)
        if where.backend == "cuda":
            spare = super()._spare_states(where)
        else:
            limit = where.memory_limit or (needed + free_memory() // len(ranks.on_host)) // 2
            spare = budget.spare_states(self._slice_bytes, needed, limit)
        return min(ranks.share(spare))
