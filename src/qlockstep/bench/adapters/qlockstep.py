"""qlockstep itself, through its public names. Its clock includes reading, planning and compiling a Qiskit circuit."""

from functools import partial
from typing import Any

import qlockstep as ql
from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.adapters.stim import sampled
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult


class QlockstepAdapter(Adapter):
    provider = "qlockstep"
    kinds = ("gates", "dynamic", "stim")
    precisions = ("double", "single")

    def __init__(self, device: str = "CPU") -> None:
        self.device = device

    def convert(self, job: Job) -> Any:
        common: dict[str, Any] = {
            "seed": job.seed,
            "threads": job.threads,
            "backend": "cuda" if self.device == "GPU" else "cpu",
        }
        if job.kind != "stim":
            common |= {"shots": job.shots, "statevector": not job.shots, "precision": job.precision}
            return partial(ql.run, job.circuit, **common)
        build = ql.frames.compile_detector_sampler if job.circuit.num_detectors else ql.frames.compile_sampler
        return partial(build(job.circuit, **common).sample, job.shots, bit_packed=True)

    def run(self, program: Any) -> Any:
        try:
            return program()
        except ql.QlockstepError as error:
            if type(error).__name__ == "NoGpuError":
                raise NotImplementedError(str(error)) from None
            raise

    def read(self, output: Any, job: Job) -> QuantumResult:
        if job.kind == "stim":
            return sampled(output, job)
        regions = output.plan.regions
        if self.device == "GPU" and not any(region.backend == "cuda" for region in regions):
            raise NotImplementedError("No part of this job ran on the GPU.")
        figures = {"multiply_adds": sum(own.work for own in regions), "passes": sum(own.passes for own in regions)}
        return QuantumResult(counts=output.counts, statevector=output.statevector, figures=figures)
