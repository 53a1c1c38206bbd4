"""Stim. A circuit with detectors has them sampled, and any other its measurements.

A gate circuit is sampled if all its gates are Clifford.
"""

import tempfile
from collections.abc import Iterator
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
    kinds = ("stim", "gates")
    # Its arithmetic is exact, which meets a request for either.
    precisions = ("double", "single")
    basis = ("x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "rx", "ry", "rz", "p", "cy", "cz", "swap", "iswap")

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"output": "file"}, {"output": "arrays"}] if job.kind == "stim" else [{}]

    def convert(self, job: Job) -> Any:
        if job.kind == "gates":
            import stim

            if not job.shots:
                raise NotImplementedError("Stim gives samples, not a state. Ask for shots.")
            circuit = stim.Circuit("\n".join(_instructions(job)))
            return lambda: circuit.compile_sampler(seed=job.seed).sample(job.shots, bit_packed=True)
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
        return sampled(output, job) if job.kind == "stim" else QuantumResult(counts=counted(output, job.width))


def sampled(rows: Any, job: Job) -> QuantumResult:
    counts = None if job.circuit.num_detectors else counted(rows, job.circuit.num_measurements)
    return QuantumResult(samples=np.array(rows[-_CHECKED_SHOTS:]), counts=counts)


def counted(rows: Any, width: int) -> dict[str, int]:
    """The first measurement is on the right of a key."""
    kinds, numbers = np.unique(rows, axis=0, return_counts=True)
    keys = (f"{int.from_bytes(row.tobytes(), 'little'):0{width}b}" for row in kinds)
    return dict(zip(keys, numbers.tolist(), strict=True))


def _instructions(job: Job) -> Iterator[str]:
    import stim

    matrices = ((name, gate.unitary_matrix) for name, gate in stim.gate_data().items())
    names = {_fingerprint(matrix): name for name, matrix in matrices if matrix is not None}
    for gate in job.gates:
        if (name := names.get(_fingerprint(gate.matrix))) is None:
            raise NotImplementedError("Stim runs only Clifford gates, and this circuit has others.")
        yield " ".join([name, *map(str, gate.qubits)])
    yield " ".join(["M", *map(str, range(job.width))])


def _fingerprint(matrix: Any) -> tuple[complex, ...]:
    """The same for all global phases. Stim's own matrices have six digits."""
    entries = matrix.ravel().astype(complex)
    return tuple(np.round(entries / entries[np.argmax(abs(entries) > 0.3)], 6).tolist())
