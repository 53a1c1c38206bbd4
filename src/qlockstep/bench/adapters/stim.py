"""Stim. A circuit with detectors has them sampled, and any other its measurements."""

import tempfile
from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult

_CHECKED_SHOTS = 16_384
_BATCH_SHOTS = 1024


class StimAdapter(Adapter):
    provider = "stim"
    sdk = "stim"
    kinds = ("stim",)

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"output": "file"}, {"output": "arrays"}]

    def convert(self, job: Job) -> Any:
        build = job.circuit.compile_detector_sampler if job.circuit.num_detectors else job.circuit.compile_sampler
        sampler = build(seed=job.seed)

        def to_file() -> Any:
            with tempfile.NamedTemporaryFile() as file:
                sampler.sample_write(job.shots, filepath=file.name, format="b8")
                return np.memmap(file.name, dtype=np.uint8, mode="r").reshape(job.shots, -1)

        def to_arrays() -> Any:
            # Stim's arrays outgrow the cache if all shots are one batch.
            sizes = (min(_BATCH_SHOTS, job.shots - start) for start in range(0, job.shots, _BATCH_SHOTS))
            return np.concatenate([sampler.sample(size, bit_packed=True) for size in sizes])

        return to_file if job.settings["output"] == "file" else to_arrays

    def read(self, output: Any, job: Job) -> QuantumResult:
        return sampled(output, job)


def sampled(rows: Any, job: Job) -> QuantumResult:
    """Measurements are counted too, with the first on the right of a key."""
    counts = None
    if not job.circuit.num_detectors:
        kinds, numbers = np.unique(rows, axis=0, return_counts=True)
        keys = (f"{int.from_bytes(row.tobytes(), 'little'):0{job.circuit.num_measurements}b}" for row in kinds)
        counts = dict(zip(keys, numbers.tolist(), strict=True))
    return QuantumResult(samples=np.array(rows[-_CHECKED_SHOTS:]), counts=counts)
