"""A task on one state: its memory, its time, and its runs."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import allocation_failure
from qlockstep.circuit.open_angles import NO_ANGLES, Angles
from qlockstep.engines.dense.program import Program, Survey
from qlockstep.engines.dense.readings import readings_bytes
from qlockstep.engines.dense.shortage import state_shortage, workspace_shortage
from qlockstep.engines.dense.simulation import Simulation
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Progress, Site, Task
from qlockstep.engines.rates import Calibration
from qlockstep.engines.tiles import budget
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.engines.tiles.cuda.sampling import sampling_bytes
from qlockstep.engines.tiles.state import CpuState, NewState
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.kernels import _native


class DenseJob(Job):
    def __init__(self, task: Task, site: Site) -> None:
        super().__init__(task, site)
        # Copies for other angles share it, and with it the schedule.
        self._simulation = simulation = Simulation(task, self.qubits, site)
        self._angles = NO_ANGLES
        self._priced: tuple[Program, Survey] | None = None
        self._own_qubits = len(self.qubits)
        workspace = _native.workspace_bytes(min(len(self.qubits), _native.MAX_QUBITS), site.threads)
        self._on_cpu = Memory(simulation.state_bytes, simulation.counts_bytes + readings_bytes(task, site), workspace)

    def priced_for(self, angles: Angles) -> Self:
        if not angles.size:
            return self
        job = copy.copy(self)
        job._angles, job._priced = angles, None
        return job

    def memory(self, backend: str) -> Memory:
        own_bytes = (8 if self.site.single else 16) << self._own_qubits
        scratch = budget.scratch_bytes(own_bytes, self.task.used.widest_evolution)
        if backend == "cpu":
            return self._on_cpu._replace(state=self._on_cpu.state + scratch) if scratch else self._on_cpu
        on_host = self._on_cpu.state if self._simulation.reads_amplitudes else 0
        workspace = self._on_cpu.workspace + (sampling_bytes(self._own_qubits) if self.task.shots else 0)
        device = device_bytes(self._own_qubits, self.site.single) + scratch
        return Memory(on_host, self._on_cpu.answers, workspace, device)

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        if not self.memory(backend).state:
            return workspace_shortage(self.host_bytes(backend), available)
        return self._state_shortage(self.host_bytes(backend), available)

    def cost(self) -> Cost:
        _, survey = self._price()
        return Cost(survey.passes, survey.multiply_adds)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        effort = self._price()[1].effort.on_slice(self.ranks)
        return effort.seconds(calibration, backend, self.site.single, self._own_qubits, self.site.threads)

    @property
    def takes_batches(self) -> bool:
        return self._simulation.is_gates_and_means

    def means_of_each(self, angle_sets: Angles, where: Placement, progress: Progress) -> NDArray[np.float64]:
        return self._simulation.means_of_each(angle_sets, where.threads)

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        try:
            return [self._run_one(angle_sets[0], seeds[0], where, progress)]
        except MemoryError:
            if where.backend == "cuda":
                owner = "GPU or the system" if self._simulation.reads_amplitudes else "GPU"
                raise allocation_failure(self.device_bytes(), owner) from None
            raise allocation_failure(self.host_bytes("cpu")) from None

    def _run_one(self, angles: Angles, seed: int, where: Placement, progress: Progress) -> Answers:
        simulation = self._simulation
        program = self._price()[0] if angles is self._angles else simulation.program.with_angles(angles)
        return simulation.run(
            program,
            new_state=self._new_state(where.backend),
            seed=seed,
            threads=where.threads,
            spare_states=self._spare_states(where) if program.may_branch else 0,
            progress=progress,
        )

    def _state_shortage(self, needed: int, available: int) -> NotEnoughMemoryError:
        return state_shortage(self._simulation, needed, available)

    def _new_state(self, backend: str) -> NewState:
        return CudaState.zero if backend == "cuda" else CpuState.zero

    def _spare_states(self, where: Placement) -> int:
        if where.backend == "cuda":
            return budget.spare_device_states(self.device_bytes())
        return budget.spare_states(self._simulation.state_bytes, self.host_bytes("cpu"), where.memory_limit)

    def _price(self) -> tuple[Program, Survey]:
        if self._priced is None:
            program = self._simulation.program.with_angles(self._angles)
            self._priced = program, self._simulation.survey(program)
        return self._priced
