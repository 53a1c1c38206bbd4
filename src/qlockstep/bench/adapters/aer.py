"""Qiskit Aer."""

from dataclasses import replace
from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter, qiskit_observable
from qlockstep.bench.errors import checked_choice
from qlockstep.bench.job import Job
from qlockstep.bench.records import DEVICES, QuantumResult

# Aer fuses no gates on fewer qubits.
_FUSION_THRESHOLD = 14
# A wider density matrix pays only with more shots than amplitudes, and then it is the automatic choice.
_WIDEST_DENSITY = 10


class AerAdapter(Adapter):
    """Aer, on the device "CPU" or "GPU", with the fastest of its exact methods. `python` names another interpreter."""

    provider = "aer"
    kinds: tuple[str, ...] = ("gates", "dynamic", "noisy", "noisy_energy", "energy")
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
        if job.kind == "noisy_energy":
            return [{"method": "density_matrix"}]
        dense: dict[str, Any] = {"method": "statevector"}
        # The automatic choice may be the stabilizer method, which has no state to give and no GPU.
        found: list[dict[str, Any]] = [{"method": "automatic"}] if job.shots and self.device == "CPU" else []
        if job.kind in ("dynamic", "noisy"):
            others = [dense | {"shot_branching_enable": True}]
            if job.kind == "noisy" and job.width <= _WIDEST_DENSITY:
                others.insert(0, {"method": "density_matrix"})
            # The first runs to its end, so it should be the likeliest to win.
            return found + others if found and self._is_clifford(job) else others + (found or [dense])
        found += [dense | {"fusion_max_qubit": size} for size in (3, 5)] if job.width >= _FUSION_THRESHOLD else [dense]
        if len(job.energy.angles) > 1:
            found += [dense | {"runtime_parameter_bind_enable": True}, dense | {"max_parallel_experiments": 0}]
        return found

    def _is_clifford(self, job: Job) -> bool:
        one_shot = self.convert(replace(job, shots=1, settings={"method": "automatic"}))()
        return any(result.metadata.get("method") == "stabilizer" for result in one_shot.results)

    def convert(self, job: Job) -> Any:
        from qiskit_aer import AerSimulator
        from qiskit_aer.noise import NoiseModel

        simulator = AerSimulator(
            device=self.device,
            precision=job.precision,
            max_parallel_threads=job.threads,
            seed_simulator=job.seed,
            **job.settings,
        )
        if job.settings["method"] in ("statevector", "density_matrix") and job.width > simulator.num_qubits:
            raise MemoryError(f"This method of Aer holds at most {simulator.num_qubits} qubits on this machine.")
        if job.noise is None:
            circuit = _transpiled(job.circuit, simulator)
        else:
            # Its gates are the device's own, and the noise belongs to those.
            circuit = job.circuit.copy()
            simulator.set_options(noise_model=NoiseModel.from_backend(job.noise))
        if job.energy.terms:
            circuit.save_expectation_value(qiskit_observable(job), circuit.qubits)
        elif not job.shots:
            circuit.save_statevector()
        columns = map(list, zip(*job.energy.angles, strict=True))
        binds = [dict(zip(circuit.parameters, columns, strict=True))] if job.energy.angles else None
        return lambda: simulator.run(circuit, shots=job.shots or 1, parameter_binds=binds).result()

    def run(self, program: Any) -> Any:
        """A method that fails does so at once, and must not pass for the fastest."""
        if not (output := program()).success:
            raise RuntimeError(output.status)
        return output

    def read(self, output: Any, job: Job) -> QuantumResult:
        if (device := output.results[0].metadata.get("device")) != self.device:
            raise NotImplementedError(f"Aer ran on the {device}, not on the {self.device}.")
        if job.energy.terms:
            return QuantumResult(expectations=[result.data.expectation_value for result in output.results])
        if job.shots:
            return QuantumResult(counts=dict(output.get_counts()))
        return QuantumResult(statevector=np.asarray(output.get_statevector()))


class AerMpsAdapter(AerAdapter):
    """Aer's matrix product states."""

    kinds = ("gates", "dynamic")
    precisions = ("double",)

    def __init__(self) -> None:
        super().__init__()
        self.name = "aer_mps"

    def settings(self, job: Job) -> list[dict[str, Any]]:
        # A reference takes the first, and in release 0.18 LAPACK crashes on some circuits.
        return [{"method": "matrix_product_state", "mps_lapack": uses} for uses in (False, True)]


def _transpiled(circuit: Any, simulator: Any) -> Any:
    """A method's own target ends at a width that the stabilizer method and matrix product states go past."""
    from qiskit import transpile
    from qiskit.transpiler import Target

    own, target = simulator.target, Target(num_qubits=None)
    for name in own.operation_names:
        target.add_instruction(own.operation_from_name(name), name=name)
    return transpile(circuit, target=target, optimization_level=0)
