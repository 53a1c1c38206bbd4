"""A campaign as a sinter worker runs it: Stim samples and PyMatching decodes, on one core."""

from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult

_BATCH_SHOTS = 1024


class PyMatchingAdapter(Adapter):
    provider = "stim"
    sdk = "pymatching"
    kinds = ("campaign",)

    def load(self) -> None:
        import pymatching  # noqa: F401

    def settings(self, job: Job) -> list[dict[str, Any]]:
        # sinter always samples the circuit, though the error model is at times the quicker.
        return [{"samples": "circuit"}, {"samples": "error model"}]

    def convert(self, job: Job) -> Any:
        import pymatching

        model = job.circuit.detector_error_model(decompose_errors=True)
        matching = pymatching.Matching.from_detector_error_model(model)
        if job.settings["samples"] == "circuit":
            sampler, options = job.circuit.compile_detector_sampler(seed=job.seed), {"separate_observables": True}
        else:
            sampler, options = model.compile_sampler(seed=job.seed), {}

        def logical_errors() -> int:
            errors = 0
            for start in range(0, job.shots, _BATCH_SHOTS):
                events, flips, *_ = sampler.sample(min(_BATCH_SHOTS, job.shots - start), bit_packed=True, **options)
                predicted = matching.decode_batch(events, bit_packed_shots=True, bit_packed_predictions=True)
                errors += int(np.count_nonzero((predicted != flips).any(axis=1)))
            return errors

        return logical_errors

    def read(self, output: Any, job: Job) -> QuantumResult:
        return QuantumResult(logical_errors=output)
