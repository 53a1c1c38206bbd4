"""A circuit as a measurement-based pattern, with the controller's model or its Verilog in the loop."""

import shutil
from typing import Any

import qlockstep as ql
from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult


class MBQCAdapter(Adapter):
    # The state comes from qlockstep's dense engine, so that must never be the reference.
    provider = "qlockstep"
    # The seconds are those of a model. Rounds and clock cycles are what carries over to hardware.
    simulation = True

    def __init__(self, controller: str = "model") -> None:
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
        # Counts alone give no Fubini-Study fidelity, so one branch's state goes with them.
        branch: Any = ql.mbqc.simulate(pattern, **self._options(job)) if job.shots else answer
        figures = {"rounds": len(pattern.rounds), "clock_cycles": branch.clock_cycles}
        return QuantumResult(counts=answer if job.shots else None, statevector=branch.statevector, figures=figures)

    def _options(self, job: Job) -> dict[str, Any]:
        return {"seed": job.seed, "controller": self.controller, "backend": "cpu", "threads": job.threads}
