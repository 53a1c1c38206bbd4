"""NVIDIA's CUDA-Q."""

import hashlib
from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter, reversed_keys
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult

_GATES = ("x", "y", "z", "h", "s", "t", "rx", "ry", "rz", "cx", "cz", "swap")
_RENAMED = {"u": "u3", "p": "r1", "cp": "cr1"}


class CudaqAdapter(Adapter):
    provider = "cudaq"
    sdk = "cudaq"
    basis = (*_GATES, *_RENAMED, "unitary")

    def __init__(self, target: str, python: str | None = None) -> None:
        self.target, self.python = target, python
        self.device = "CPU" if target == "qpp-cpu" else "GPU"
        self.is_dense = target != "tensornet"
        # qpp-cpu accepts a request for single precision and ignores it.
        self.precisions = {"qpp-cpu": ("double",), "nvidia": ("single", "double")}.get(target, ("double", "single"))

    def load(self) -> None:
        import cudaq

        # With no GPU, setting the target tensornet aborts the process.
        if self.device == "GPU" and not cudaq.num_available_gpus():
            raise NotImplementedError("No GPU: CUDA-Q finds none.")

    def convert(self, job: Job) -> Any:
        import cudaq

        option = {} if self.device == "CPU" else {"option": "fp32" if job.precision == "single" else "fp64"}
        cudaq.set_target(self.target, **option)
        kernel = cudaq.make_kernel()
        register = kernel.qalloc(job.width)
        for gate in job.gates:
            name, qubits = _RENAMED.get(gate.name, gate.name), [register[qubit] for qubit in gate.qubits]
            if name == "unitary":
                name, qubits = f"matrix_{hashlib.sha256(gate.matrix.tobytes()).hexdigest()[:16]}", qubits[::-1]
                cudaq.register_operation(name, gate.matrix)
            getattr(kernel, name)(*gate.parameters, *qubits)
        if not job.shots:
            return lambda: np.array(cudaq.get_state(kernel))
        kernel.mz(register)

        def sample() -> Any:
            # A seed of 0 means none.
            cudaq.set_random_seed(job.seed + 1)
            return cudaq.sample(kernel, shots_count=job.shots)

        return sample

    def read(self, output: Any, job: Job) -> QuantumResult:
        if job.shots:
            return QuantumResult(counts=reversed_keys(dict(output.items())))
        return QuantumResult(statevector=output)
