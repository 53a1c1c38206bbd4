"""The local simulators of Amazon Braket. Nothing here reaches its cloud."""

from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter, counts_of_bits
from qlockstep.bench.errors import checked_choice
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult

_WIDEST = {"braket_sv": 26, "braket_dm": 13}
_GATES = {
    **{name: name for name in ("x", "y", "z", "h", "s", "t", "rx", "ry", "rz", "cz", "swap", "u")},
    "cx": "cnot",
    "ccx": "ccnot",
    "p": "phaseshift",
    "cp": "cphaseshift",
    "rxx": "xx",
    "ryy": "yy",
    "rzz": "zz",
}


class BraketAdapter(Adapter):
    """The backend is "braket_sv" or "braket_dm", the density matrix. `python` names another interpreter.

    Braket has no seed, so its samples do not repeat.
    """

    provider = "braket"
    sdk = "braket"
    basis = (*_GATES, "unitary")

    def __init__(self, device_arn: str = "local", *, backend: str = "braket_sv", python: str | None = None) -> None:
        checked_choice("device_arn", device_arn, ("local",))
        self.name = self.backend = checked_choice("backend", backend, _WIDEST)
        self.max_width = _WIDEST[backend]
        self.python = python

    def load(self) -> None:
        import braket.devices  # noqa: F401

    def convert(self, job: Job) -> Any:
        from braket.circuits import Circuit
        from braket.circuits.serialization import IRType
        from braket.devices import LocalSimulator

        # Braket drops idle qubits, and its qubit 0 is the highest bit of the index.
        wires = list(reversed(range(job.width)))
        circuit = Circuit().i(wires)
        for gate in job.gates:
            qubits = [wires[qubit] for qubit in gate.qubits]
            if gate.name in _GATES:
                getattr(circuit, _GATES[gate.name])(*qubits, *gate.parameters)
            else:
                circuit.unitary(matrix=gate.matrix, targets=qubits[::-1])
        if not job.shots:
            (circuit.state_vector if self.backend == "braket_sv" else circuit.density_matrix)()
        simulator, program = LocalSimulator(self.backend), circuit.to_ir(IRType.OPENQASM)
        return lambda: simulator.run(program, shots=job.shots).result()

    def read(self, output: Any, job: Job) -> QuantumResult:
        if job.shots:
            columns = np.argsort(output.measured_qubits)[::-1]
            return QuantumResult(counts=counts_of_bits(output.measurements[:, columns]))
        state = np.asarray(output.values[0])
        if state.ndim == 2:
            # Each column of a pure state's matrix is a multiple of the state.
            largest = np.argmax(state.diagonal().real)
            state = state[:, largest] / np.sqrt(state[largest, largest].real)
        return QuantumResult(statevector=state)
