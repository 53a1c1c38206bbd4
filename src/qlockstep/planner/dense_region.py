"""A region on the statevector engine."""

from collections.abc import Callable

from qlockstep.dense import Answers, Job, Program
from qlockstep.dense.cuda import CudaState, device_bytes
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
        self._compiled: tuple[Program, Survey] | None = None
        # The ends of links are numbered after the circuit's own qubits.
        self.qubits = job.active[: len(job.active) - part.links]
        self.is_fragment = part.links > 0
        self.data_bytes = job.state_bytes + job.counts_bytes + self._held_bytes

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
        on_gpu = backend == "cuda"
        if not program.may_branch:
            spare_states = 0
        elif on_gpu:
            spare_states = budget.spare_device_states(self.device_bytes())
        else:
            spare_states = budget.spare_states(self._job, self._request, self.host_bytes(backend))
        try:
            return self._job.run(
                program,
                new_state=CudaState.zero if on_gpu else CpuState.zero,
                seed=seed,
                simd=self._simd,
                threads=self._request.threads,
                spare_states=spare_states,
                progress=progress,
            )
        except MemoryError:
            if on_gpu:
                owner = "GPU or the system" if self._job.reads_amplitudes else "GPU"
                raise budget.allocation_failure(self.device_bytes(), owner) from None
            raise budget.allocation_failure(self.host_bytes(backend)) from None

    def _compile(self) -> tuple[Program, Survey]:
        if self._compiled is None:
            if (qubits := self._job.allocated_qubits) > _native.MAX_QUBITS:
                raise RequestError(f"A state holds at most {_native.MAX_QUBITS} qubits, not {qubits:,}.")
            program = self._job.compile()
            self._compiled = program, self._job.survey(program)
        return self._compiled
