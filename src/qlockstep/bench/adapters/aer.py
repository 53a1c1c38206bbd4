"""Qiskit Aer."""

from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.errors import checked_choice
from qlockstep.bench.job import Job
from qlockstep.bench.records import DEVICES, QuantumResult

# Aer fuses no gates on fewer qubits.
_FUSION_THRESHOLD = 14


class AerAdapter(Adapter):
    """Aer's statevector method, on the device "CPU" or "GPU". `python` names another interpreter."""

    provider = "aer"
    is_dense = True
    _method = "statevector"
    kinds = ("gates", "dynamic")
    precisions: tuple[str, ...] = ("double", "single")

    def __init__(self, device: str = "CPU", *, python: str | None = None) -> None:
        self.device = checked_choice("device", device, DEVICES)
        self.name = f"aer_{device.lower()}"
        self.sdk = "aer_gpu" if device == "GPU" else "aer"
        self.python = python

    def load(self) -> None:
        from qiskit_aer import AerSimulator

        if self.device not in AerSimulator().available_devices():
            raise NotImplementedError("This build of Aer has no GPU support. Run: qlockstep bench install aer_gpu")

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"fusion_max_qubit": size} for size in (3, 5)] if job.width >= _FUSION_THRESHOLD else [{}]

    def convert(self, job: Job) -> Any:
        from qiskit_aer import AerSimulator

        simulator = AerSimulator(
            method=self._method,
            device=self.device,
            precision=job.precision,
            max_parallel_threads=job.threads,
            seed_simulator=job.seed,
            **job.settings,
        )
        if self.is_dense and job.kind == "gates" and job.width > simulator.num_qubits:
            raise MemoryError(f"Aer holds at most {simulator.num_qubits} qubits on this machine.")
        circuit = self._transpiled(job.circuit, simulator)
        if not job.shots:
            circuit.save_statevector()
        return lambda: simulator.run(circuit, shots=job.shots or 1).result()

    def _transpiled(self, circuit: Any, simulator: Any) -> Any:
        from qiskit import transpile

        return transpile(circuit, simulator, optimization_level=0)

    def read(self, output: Any, job: Job) -> QuantumResult:
        if not output.success:
            raise RuntimeError(output.status)
        if (device := output.results[0].metadata.get("device")) != self.device:
            raise NotImplementedError(f"Aer ran on the {device}, not on the {self.device}.")
        if job.shots:
            return QuantumResult(counts=dict(output.get_counts()))
        return QuantumResult(statevector=np.asarray(output.get_statevector()))


class AerMpsAdapter(AerAdapter):
    """Aer's matrix product states."""

    is_dense = False
    precisions = ("double",)
    _method = "matrix_product_state"

    def __init__(self) -> None:
        super().__init__()
        self.name = "aer_mps"

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"mps_lapack": True}, {"mps_lapack": False}]

    def _transpiled(self, circuit: Any, simulator: Any) -> Any:
        """The method's own target ends at 63 qubits, though it runs any number."""
        from qiskit import transpile
        from qiskit.transpiler import Target

        own, target = simulator.target, Target(num_qubits=None)
        for name in own.operation_names:
            target.add_instruction(own.operation_from_name(name), name=name)
        return transpile(circuit, target=target, optimization_level=0)
