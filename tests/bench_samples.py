"""Made-up records and small adapters for the tests of the bench."""

import uuid

import numpy as np
from qiskit import QuantumCircuit

from qlockstep.bench import BackendSpec, BenchmarkRecord, ExecutionOptions, QuantumResult
from qlockstep.bench.records import CircuitInfo, Environment

AWKWARD = "=1+1 <b id='bold'>$x$</b>\"; DROP TABLE records; -- é"


def record(backend="sim", width=4, times=(1.0,), *, circuit="chain", device="CPU", provider=None, **changes):
    result = QuantumResult(
        counts={"0" * width: 3},
        times_s=list(times),
        qpu_time_s=float(np.median(times)),
        conversion_time_s=0.001,
        peak_memory_bytes=(1 << 26) + (16 << width),
    )
    fields = {
        "id": uuid.uuid4().hex,
        "run_id": "run",
        "task": "task",
        "created": "2026-01-01T00:00:00+00:00",
        "status": "ok",
        "backend": BackendSpec(backend, provider or backend, device) if isinstance(backend, str) else backend,
        "circuit": CircuitInfo(name=circuit, kind="gates", width=width, sha256=f"{circuit}{width}"),
        "options": ExecutionOptions(precision="double", threads=2),
        "environment": Environment(host="host", cpu="chip", cores=2, versions={"sdk": "1.0"}),
        "result": result,
    }
    return BenchmarkRecord(**fields | changes)


def lopsided():
    """Its state is 0.6 |001> + 0.8 |011>."""
    circuit = QuantumCircuit(3, name="lopsided")
    circuit.x(0)
    circuit.ry(2 * np.arccos(0.6), 1)
    return circuit
