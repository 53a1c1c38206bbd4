"""qlockstep itself, through its public names.

Its clock includes reading and planning a Qiskit circuit and its noise. A sampler, or a circuit with parameters, is
compiled beforehand, as the rivals' are.
"""

from functools import partial
from typing import Any

import numpy as np

import qlockstep as ql
from qlockstep.bench.adapters.base import Adapter, qiskit_observable
from qlockstep.bench.adapters.stim import sampled
from qlockstep.bench.job import KINDS, Job
from qlockstep.bench.records import QuantumResult

_CPU_KINDS = ("near_clifford", "campaign")


class QlockstepAdapter(Adapter):
    provider = "qlockstep"
    precisions = ("double", "single")

    def __init__(self, device: str = "CPU") -> None:
        self.device = device
        self.kinds = ("gates", "dynamic", "noisy", "noisy_energy", "energy", "gradient", "stim")
        self.kinds += _CPU_KINDS * (device == "CPU")

    def convert(self, job: Job) -> Any:
        if job.kind == "campaign":
            return _campaign(job)
        common: dict[str, Any] = {
            "seed": job.seed,
            "threads": job.threads,
            "backend": "cuda" if self.device == "GPU" else "cpu",
        }
        if KINDS[job.kind].answer == "samples":
            build = ql.frames.compile_detector_sampler if job.circuit.num_detectors else ql.frames.compile_sampler
            source = job.circuit if job.kind == "stim" else str(job.circuit)
            return partial(build(source, **common).sample, job.shots, bit_packed=True)
        common |= {"precision": job.precision, "noise": job.noise}
        if not job.energy.terms:
            return partial(ql.run, job.circuit, shots=job.shots, statevector=not job.shots, **common)
        common |= {"observables": [qiskit_observable(job)]}
        if job.kind == "noisy_energy":
            return partial(ql.run, job.circuit, **common)
        compiled, sets = ql.compile(job.circuit), np.array(job.energy.angles)
        if len(sets) > 1:
            return partial(compiled.sweep, sets, **common)
        return partial(compiled.run, parameters=sets[0], gradients=job.kind == "gradient", **common)

    def run(self, program: Any) -> Any:
        try:
            return program()
        except ql.QlockstepError as error:
            if type(error).__name__ == "NoGpuError":
                raise NotImplementedError(str(error)) from None
            raise

    def read(self, output: Any, job: Job) -> QuantumResult:
        if job.kind == "campaign":
            return QuantumResult(logical_errors=output)
        if KINDS[job.kind].answer == "samples":
            return sampled(output, job)
        first, *_ = results = output if isinstance(output, list) else [output]
        regions = first.plan.regions
        if self.device == "GPU" and not any(region.backend == "cuda" for region in regions):
            raise NotImplementedError("No part of this job ran on the GPU.")
        return QuantumResult(
            counts=first.counts,
            statevector=first.statevector,
            expectations=[result.expectations[0] for result in results] if job.energy.terms else None,
            gradients=first.gradients[0] if job.kind == "gradient" else None,
            figures={"multiply_adds": sum(own.work for own in regions), "passes": sum(own.passes for own in regions)},
        )


def _campaign(job: Job) -> Any:
    """One sinter worker, on one thread like its rival. As in a long campaign, it keeps the syndromes it has met."""
    try:
        import pymatching  # noqa: F401
        import sinter
    except ImportError:
        raise ImportError("qlockstep's campaigns need its extra: pip install 'qlockstep[sinter]'") from None
    from qlockstep.interop.sinter import Sampler

    worker = Sampler(backend="cpu").compiled_sampler_for_task(sinter.Task(circuit=job.circuit))
    worker.handles_throttling()

    def logical_errors() -> int:
        left, errors = job.shots, 0
        while left:
            batch = worker.sample(left)
            left, errors = left - batch.shots, errors + batch.errors
        return errors

    return logical_errors
