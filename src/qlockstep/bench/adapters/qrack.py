"""Qrack."""

import os
from typing import Any

import numpy as np

from qlockstep.bench import gpu
from qlockstep.bench.adapters.base import Adapter, counts_of_indices
from qlockstep.bench.errors import checked_choice
from qlockstep.bench.job import Job
from qlockstep.bench.records import DEVICES, FidelityMetric, FidelityResult, QuantumResult

_CONTROLLED = ("cx", "cy", "cz", "ch", "cp", "crx", "cry", "crz", "ccx", "ccz")
_LAYERS = ("is_tensor_network", "is_schmidt_decompose", "is_schmidt_decompose_multi", "is_stabilizer_hybrid")


class QrackAdapter(Adapter):
    """On the device "CPU", or on the "GPU" through the api "opencl" or "cuda". `python` names another interpreter.

    The wheels are single precision, and a seed does not make their samples repeat.
    """

    provider = "qrack"
    precisions = ("single",)
    basis = ("x", "y", "z", "h", "s", "t", "sx", "p", "rx", "ry", "rz", "swap", *_CONTROLLED)

    def __init__(self, device: str = "CPU", *, api: str = "opencl", python: str | None = None) -> None:
        self.device = checked_choice("device", device, DEVICES)
        checked_choice("api", api, ("opencl", "cuda"))
        self.sdk = "qrack" if device == "CPU" else f"qrack_{api}"
        self.name = "qrack_cpu" if device == "CPU" else self.sdk
        self.python = python

    def find_gpu(self) -> gpu.Gpu:
        return gpu.find_cuda() if self.sdk == "qrack_cuda" else gpu.find_opencl()

    def load(self) -> None:
        # Set for another precision than the wheel's, it gives garbage and no error.
        os.environ.pop("QRACK_FPPOW", None)
        try:
            import pyqrack  # noqa: F401
        except OSError as error:
            raise ImportError(f"Qrack's library cannot load: {error}") from None

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"layers": "none"}, {"layers": "default"}]

    def convert(self, job: Job) -> Any:
        import inspect

        from pyqrack import QrackSimulator

        # The hybrid layer would run small states on the CPU.
        options = {"is_gpu": self.device == "GPU", "is_cpu_gpu_hybrid": False}
        if job.settings["layers"] == "none":
            options |= dict.fromkeys(inspect.signature(QrackSimulator).parameters.keys() & _LAYERS, False)
        calls: list[tuple[str, tuple[Any, ...]]] = []
        for name, qubits, _, matrix in job.gates:
            if name == "swap":
                calls.append(("swap", qubits))
                continue
            half = len(matrix) // 2
            block = matrix[half - 1 :: half, half - 1 :: half].ravel().tolist()
            controls, target = list(qubits[:-1]), qubits[-1]
            calls.append(("mcmtrx", (controls, block, target)) if controls else ("mtrx", (block, target)))

        def execute() -> Any:
            simulator = QrackSimulator(job.width, **options)
            simulator.seed(job.seed)
            simulator.set_concurrency(job.threads)
            for method, arguments in calls:
                getattr(simulator, method)(*arguments)
            output = simulator.measure_shots(list(range(job.width)), job.shots) if job.shots else simulator.out_ket()
            return output, simulator.get_unitary_fidelity()

        return execute

    def read(self, output: Any, job: Job) -> QuantumResult:
        values, estimate = output
        own = [FidelityResult(estimate, FidelityMetric.UNITARY, "Qrack's own estimate")]
        if job.shots:
            return QuantumResult(counts=counts_of_indices(values, job.width), fidelities=own)
        return QuantumResult(statevector=np.asarray(values, dtype=np.complex64), fidelities=own)
