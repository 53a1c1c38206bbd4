"""A circuit as a measurement-based pattern, with the controller's model or its Verilog in the loop."""

import shutil
from typing import Any, Literal

import qlockstep as ql
from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult

# Beside counts, a state is only a further check. It takes 16 MiB at this width, and doubles with each row.
_MAX_ROWS_WITH_STATE = 20


class MBQCAdapter(Adapter):
    # The answer comes from qlockstep's own engines, so it must never be the reference.
    provider = "qlockstep"
    # The seconds are those of a model. Rounds and clock cycles are what carries over to hardware.
    simulation = True

    def __init__(self, controller: Literal["model", "rtl"] = "model") -> None:
        self.controller = controller

    def load(self) -> None:
        if self.controller == "rtl" and not (shutil.which("iverilog") and shutil.which("vvp")):
            raise NotImplementedError("Icarus Verilog is not on the PATH. Install it, as with apt install iverilog.")

    def convert(self, job: Job) -> Any:
        return ql.mbqc.compile_circuit(job.circuit), job

    def run(self, program: Any) -> Any:
        pattern, job = program
        if job.shots:
            return pattern, ql.mbqc.sample(pattern, job.shots, **self._options(job))
        return pattern, ql.mbqc.simulate(pattern, **self._options(job))

    def read(self, output: Any, job: Job) -> QuantumResult:
        pattern, answer = output
        branch = self._one_branch(pattern, job) if job.shots else answer
        figures = {"rounds": len(pattern.rounds), "clock_cycles": branch.clock_cycles}
        return QuantumResult(counts=answer if job.shots else None, statevector=branch.statevector, figures=figures)

    def _one_branch(self, pattern: Any, job: Job) -> Any:
        """Counts alone give no clock cycles, and no Fubini-Study fidelity."""
        rows = pattern.num_logical_qubits
        if rows <= _MAX_ROWS_WITH_STATE:
            return ql.mbqc.simulate(pattern, **self._options(job))
        return ql.mbqc.replay(pattern, [[0] * rows] * len(pattern.rounds), controller=self.controller)

    def _options(self, job: Job) -> dict[str, Any]:
        return {"seed": job.seed, "controller": self.controller, "backend": "cpu", "threads": job.threads}
