"""A region on the statevector engine."""

import copy
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.open_angles import Angles
from qlockstep.dense import Answers, Job, NewState, Program
from qlockstep.dense.cuda import CudaState, device_bytes
from qlockstep.dense.expectations import means_of_each, on_state
from qlockstep.dense.program import Survey
from qlockstep.dense.state import CpuState
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.kernels import _native
from qlockstep.planner import budget
from qlockstep.planner.calibration import Calibration
from qlockstep.planner.request import Request
from qlockstep.planner.strategies import Part


class DenseRegion:
    """Implements `RegionRun`."""

    engine = "dense"

    def __init__(self, part: Part, request: Request, simd: str) -> None:
        self._request = request
        self._simd = simd
        self._job = job = Job(part.task, request.single)
        self._held_bytes = part.held_bytes + part.held_amplitudes * (8 if request.single else 16)
        self._workspace_bytes = _native.workspace_bytes(min(len(job.active), _native.MAX_QUBITS), request.threads)
        self._angles: Angles | None = None
        self._program: Program | None = None
        self._compiled: tuple[Program, Survey] | None = None
        # The ends of links are numbered after the circuit's own qubits.
        self.qubits = job.active[: len(job.active) - part.links]
        self.is_fragment = part.links > 0
        self.data_bytes = job.state_bytes + job.counts_bytes + self._held_bytes

    def with_angles(self, angles: Angles) -> Self:
        """A copy that shares the schedule, if there is one yet, and compiles the gates with these open angles."""
        bound = copy.copy(self)
        bound._angles, bound._compiled = angles, None
        return bound

    @property
    def runs_in_batches(self) -> bool:
        return not self._job.reads_amplitudes and self._compile()[0].only_gates() is not None

    def means_of_each(self, angle_sets: Angles, threads: int) -> NDArray[np.float64]:
        """The means for each row of angles, on the CPU. Only for a region that `runs_in_batches`."""
        job, gates = self._job, self._compile()[0].only_gates()
        assert gates is not None
        return means_of_each(
            gates, angle_sets, on_state(job.task.products, job.active), job.single, self._simd, threads
        )

    def host_bytes(self, backend: str) -> int:
        stays_on_device = backend == "cuda" and not self._job.reads_amplitudes
        return self.data_bytes + self._workspace_bytes - (self._job.state_bytes if stays_on_device else 0)

    def device_bytes(self) -> int:
        return device_bytes(len(self._job.active), self._job.single)

    def refusal(self, backend: str, available: int) -> NotEnoughMemoryError:
        if self.host_bytes(backend) < self.host_bytes("cpu"):
            return budget.workspace_refusal(self.host_bytes(backend), available)
        return budget.refusal(self._job, self._request, self.host_bytes(backend), self._held_bytes, available)

    def cost(self) -> tuple[int, float]:
        _, survey = self._compile()
        return survey.passes, survey.multiply_adds

    def seconds(self, backend: str, calibration: Calibration) -> float:
        _, survey = self._compile()
        job = self._job
        return calibration.seconds(survey.effort, backend, job.single, len(job.active), self._request.threads)

    def execute(self, backend: str, seed: int, progress: Callable[[float], None] | None) -> Answers:
        program, _ = self._compile()
        spare_states = self._spare_states(backend) if program.may_branch else 0
        try:
            return self._job.run(
                program,
                new_state=self._new_state(backend),
                seed=seed,
                simd=self._simd,
                threads=self._request.threads,
                spare_states=spare_states,
                progress=progress,
            )
        except MemoryError:
            if backend == "cuda":
                owner = "GPU or the system" if self._job.reads_amplitudes else "GPU"
                raise budget.allocation_failure(self.device_bytes(), owner) from None
            raise budget.allocation_failure(self.host_bytes(backend)) from None

    def _new_state(self, backend: str) -> NewState:
        return CudaState.zero if backend == "cuda" else CpuState.zero

    def _spare_states(self, backend: str) -> int:
        if backend == "cuda":
            return budget.spare_device_states(self.device_bytes())
        return budget.spare_states(self._job, self._request, self.host_bytes(backend))

    def _compile(self) -> tuple[Program, Survey]:
        if self._compiled is None:
            if (qubits := self._job.allocated_qubits) > _native.MAX_QUBITS:
                raise RequestError(f"A state holds at most {_native.MAX_QUBITS} qubits, not {qubits:,}.")
            program = self._program or self._job.compile()
            self._program = program = program if self._angles is None else program.with_angles(self._angles)
            self._compiled = program, self._job.survey(program)
        return self._compiled
