"""The strategy that simulates all the qubits in use as one state."""

from collections.abc import Callable, Sequence

from qlockstep.circuit import Observable
from qlockstep.circuit.model import Circuit
from qlockstep.dense import Answers, Job
from qlockstep.hardware import simd_level
from qlockstep.planner import budget
from qlockstep.planner.plan import Plan, Region
from qlockstep.planner.request import Request


class DirectRun:
    """A job that is compiled and known to fit. No state exists until `execute`."""

    def __init__(self, circuit: Circuit, observables: Sequence[Observable] | None, request: Request) -> None:
        simd = simd_level()
        self._request = request
        self._job = Job(circuit, request.shots, observables, request.statevector, request.precision == "single")
        needed = budget.needed_bytes(self._job, request)
        self._program = self._job.compile()
        passes, work = self._program.work()
        self.plan = Plan(
            strategy="direct",
            regions=(Region(qubits=self._job.active, engine="dense", backend="cpu", passes=passes, work=work),),
            precision=request.precision,
            simd=simd,
            threads=request.threads,
            memory_bytes=needed,
        )

    def execute(self, progress: Callable[[float], None] | None) -> Answers:
        needed = self.plan.memory_bytes
        spare_states = budget.spare_states(self._job, self._request, needed) if self._program.may_branch else 0
        try:
            return self._job.run(
                self._program,
                seed=self._request.generator_key,
                simd=self.plan.simd,
                threads=self.plan.threads,
                spare_states=spare_states,
                progress=progress,
            )
        except MemoryError:
            raise budget.allocation_failure(needed) from None
