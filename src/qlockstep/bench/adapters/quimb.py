"""quimb's matrix product states."""

from collections import Counter
from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter, reversed_keys
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult

# The weight that Aer drops by default, and qlockstep for shots. quimb's own default is 1e-10.
_ROUNDING = 1e-16


class QuimbAdapter(Adapter):
    provider = "quimb"
    sdk = "quimb"
    basis = ("unitary",)

    def load(self) -> None:
        import quimb.tensor  # noqa: F401

    def convert(self, job: Job) -> Any:
        from quimb.tensor import CircuitMPS

        def execute() -> Any:
            circuit = CircuitMPS(job.width, cutoff=_ROUNDING, gate_opts={"cutoff_mode": "rsum2"})
            for gate in job.gates:
                # For quimb the first qubit is the highest bit of an index.
                circuit.apply_gate_raw(gate.matrix, gate.qubits[::-1])
            return Counter(circuit.sample(job.shots, seed=job.seed)) if job.shots else circuit.to_dense(reverse=True)

        return execute

    def read(self, output: Any, job: Job) -> QuantumResult:
        if job.shots:
            return QuantumResult(counts=reversed_keys(output))
        return QuantumResult(statevector=np.asarray(output).ravel())
