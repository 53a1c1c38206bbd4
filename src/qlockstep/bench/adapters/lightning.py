"""PennyLane's Lightning devices."""

from functools import partial
from typing import Any

from qlockstep.bench.adapters.base import Adapter, by_parameter, complex_type, counts_of_bits
from qlockstep.bench.errors import checked_choice
from qlockstep.bench.job import Job
from qlockstep.bench.records import DEVICES, QuantumResult

_DEVICES = {"lightning.qubit": ("CPU",), "lightning.kokkos": DEVICES, "lightning.gpu": ("GPU",)}
# The gates for which Lightning has a kernel of its own.
_GATES = {
    **{name: name.upper() for name in ("x", "y", "z", "h", "s", "t", "rx", "ry", "rz", "cz", "swap")},
    "cx": "CNOT",
    "ccx": "Toffoli",
    "p": "PhaseShift",
    "cp": "ControlledPhaseShift",
    "rxx": "IsingXX",
    "ryy": "IsingYY",
    "rzz": "IsingZZ",
}


class PennyLaneLightningAdapter(Adapter):
    """The backend is "lightning.qubit", "lightning.kokkos" or "lightning.gpu". `python` names another interpreter.

    The device defaults to the backend's own. Kokkos on the "GPU" needs a build for CUDA: the wheel has none.
    """

    provider = "lightning"
    is_dense = True
    kinds = ("gates", "energy", "gradient")
    precisions = ("double", "single")
    basis = (*_GATES, "unitary")

    def __init__(self, backend: str | None = None, *, device: str | None = None, python: str | None = None) -> None:
        default = "lightning.gpu" if device == "GPU" else "lightning.qubit"
        self.backend = checked_choice("backend", backend or default, _DEVICES)
        devices = _DEVICES[self.backend]
        self.device = checked_choice(f"The device of {self.backend}", device or devices[0], devices)
        self.sdk = self.backend.replace(".", "_").removesuffix("_qubit")
        self.name = self.backend.replace(".", "_").replace("qubit", "cpu") + "_gpu" * (self.device != devices[0])
        self.python = python

    def load(self) -> None:
        import pennylane as qml

        try:
            qml.device(self.backend, wires=1)
        except (qml.exceptions.DeviceError, RuntimeError) as error:
            raise NotImplementedError(f"{self.backend} cannot start: {error}") from None

    def settings(self, job: Job) -> list[dict[str, Any]]:
        # Its adjoint method takes further threads only to share out the terms of an observable.
        can_share = job.kind == "gradient" and self.backend == "lightning.qubit" and job.threads > 1
        return [{"batch_obs": False}, {"batch_obs": True}] if can_share else [{}]

    def convert(self, job: Job) -> Any:
        import pennylane as qml

        options = {"wires": job.width, "c_dtype": complex_type(job), "seed": job.seed, **job.settings}
        if job.kind != "gates":
            device, tapes = qml.device(self.backend, **options), _energy_tapes(job)
            return partial(device.execute if job.kind == "energy" else device.execute_and_compute_derivatives, tapes)
        # Wire 0 is the highest bit of Lightning's index, so this numbering gives Qiskit's order with no copy.
        wires = list(reversed(range(job.width)))
        steps = [
            getattr(qml, _GATES[gate.name])(*gate.parameters, wires=[wires[qubit] for qubit in gate.qubits])
            if gate.name in _GATES
            else qml.QubitUnitary(gate.matrix, wires=[wires[qubit] for qubit in reversed(gate.qubits)])
            for gate in job.gates
        ]
        output = qml.sample(wires=wires) if job.shots else qml.state()
        tape = qml.tape.QuantumScript(steps, [output], shots=job.shots or None)
        return lambda: qml.device(self.backend, **options).execute(tape)

    def read(self, output: Any, job: Job) -> QuantumResult:
        if job.kind == "energy":
            return QuantumResult(expectations=output)
        if job.kind == "gradient":
            energies, (slopes,) = output
            return QuantumResult(expectations=energies, gradients=by_parameter(job, slopes))
        if job.shots:
            return QuantumResult(counts=counts_of_bits(output.reshape(job.shots, job.width)))
        return QuantumResult(statevector=output)


def _energy_tapes(job: Job) -> list[Any]:
    import pennylane as qml

    words = [qml.pauli.PauliWord(dict(zip(qubits, letters, strict=True))) for letters, qubits, _ in job.energy.terms]
    observable = qml.Hamiltonian([weight for *_, weight in job.energy.terms], [word.operation() for word in words])
    rotations = sum(place is not None for *_, place in job.energy.steps)
    tapes = []
    for angles in job.energy.angles:
        steps = [
            getattr(qml, _GATES[name])(*(() if place is None else [angles[place]]), wires=qubits)
            for name, qubits, place in job.energy.steps
        ]
        tapes.append(qml.tape.QuantumScript(steps, [qml.expval(observable)], trainable_params=range(rotations)))
    return tapes
