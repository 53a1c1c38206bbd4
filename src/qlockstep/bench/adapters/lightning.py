"""PennyLane's Lightning devices."""

from typing import Any

from qlockstep.bench.adapters.base import Adapter, complex_type, counts_of_bits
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

    def convert(self, job: Job) -> Any:
        import pennylane as qml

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
        options = {"wires": job.width, "c_dtype": complex_type(job), "seed": job.seed}
        return lambda: qml.device(self.backend, **options).execute(tape)

    def read(self, output: Any, job: Job) -> QuantumResult:
        if job.shots:
            return QuantumResult(counts=counts_of_bits(output.reshape(job.shots, job.width)))
        return QuantumResult(statevector=output)
