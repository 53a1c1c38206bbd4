"""clifft. It samples Stim circuits, with or without non-Clifford gates, and gate circuits of any gates."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.adapters.stim import counted, sampled
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult
from qlockstep.bench.stim_text import exact_text

_NOISELESS_SHOTS = 4096
_GATES = {
    **{name: name.upper() for name in ("x", "y", "z", "h", "s", "t", "cx", "cy", "cz", "swap", "ch", "ccx", "ccz")},
    **{name: f"R_{name[1:].upper()}" for name in ("rx", "ry", "rz", "rxx", "ryy", "rzz")},
    "sdg": "S_DAG",
    "tdg": "T_DAG",
    "sx": "SQRT_X",
    "sxdg": "SQRT_X_DAG",
    "p": "R_Z",
    "u": "U3",
}


class ClifftAdapter(Adapter):
    provider = "clifft"
    sdk = "clifft"
    kinds = ("stim", "near_clifford", "gates")
    basis = tuple(_GATES)

    def load(self) -> None:
        import clifft  # noqa: F401

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{}] if job.kind == "gates" else [{"batch_size": "auto"}, {"batch_size": "tune"}]

    def convert(self, job: Job) -> Any:
        import clifft

        if not job.shots:
            raise NotImplementedError("clifft's adapter gives samples, not a state. Ask for shots.")
        kept = "syndromes" if _has_detectors(job) else "measurements"
        sample = partial(
            clifft.sample, shots=job.shots, seed=job.seed, threads=job.threads, keep_records=kept, bit_packed=True
        )
        if job.kind != "gates":
            sample = partial(sample, _compiled(job))
            if job.settings["batch_size"] == "auto":
                return sample
            tuned = sample(batch_size="tune").execution
            return partial(sample, batch_size=tuned.batch_size, sharing=tuned.sharing)
        # Compiling does the Clifford gates, so it is timed.
        text = "\n".join(_instructions(job))
        return lambda: sample(clifft.compile(text))

    def read(self, output: Any, job: Job) -> QuantumResult:
        rows = output.detectors if _has_detectors(job) else output.measurements
        return sampled(rows, job) if job.kind != "gates" else QuantumResult(counts=counted(rows, job.width))


def _compiled(job: Job) -> Any:
    """A detector counts from its noiseless value if that is certain. clifft's own option takes one random shot's."""
    import clifft

    text = exact_text(job.circuit) if job.kind == "stim" else str(job.circuit)
    if not _has_detectors(job):
        return clifft.compile(text)
    passes = clifft.default_hir_pass_manager()
    passes.add(clifft.RemoveNoisePass())
    noiseless = clifft.sample(clifft.compile(text, hir_passes=passes), _NOISELESS_SHOTS, seed=1)
    return clifft.compile(text, expected_detectors=noiseless.detectors.min(axis=0).tolist())


def _has_detectors(job: Job) -> bool:
    return job.kind != "gates" and job.circuit.num_detectors > 0


def _instructions(job: Job) -> Iterator[str]:
    for gate in job.gates:
        half_turns = ", ".join(repr(float(angle) / math.pi) for angle in gate.parameters)
        yield " ".join([_GATES[gate.name] + (half_turns and f"({half_turns})"), *map(str, gate.qubits)])
    yield " ".join(["M", *map(str, range(job.width))])
