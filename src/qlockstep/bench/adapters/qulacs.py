"""Qulacs."""

from typing import Any

from qlockstep.bench.adapters.base import Adapter, counts_of_indices
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult

# RotX and its kin have Qiskit's sign, and RX the opposite one.
_GATES = {
    **{name: name.upper() for name in ("x", "y", "z", "h", "s", "t", "cz", "swap")},
    "cx": "CNOT",
    "ccx": "TOFFOLI",
    "rx": "RotX",
    "ry": "RotY",
    "rz": "RotZ",
}


class QulacsAdapter(Adapter):
    provider = "qulacs"
    is_dense = True
    sdk = "qulacs"
    basis = (*_GATES, "unitary")

    def load(self) -> None:
        import qulacs  # noqa: F401

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"optimizer": "light"}, {"optimizer": "none"}]

    def convert(self, job: Job) -> Any:
        import qulacs
        from qulacs.circuit import QuantumCircuitOptimizer

        circuit = qulacs.QuantumCircuit(job.width)
        for gate in job.gates:
            if gate.name in _GATES:
                circuit.add_gate(getattr(qulacs.gate, _GATES[gate.name])(*gate.qubits, *gate.parameters))
            else:
                circuit.add_gate(qulacs.gate.DenseMatrix(list(gate.qubits), gate.matrix))
        if job.settings["optimizer"] == "light":
            QuantumCircuitOptimizer().optimize_light(circuit)

        def execute() -> Any:
            state = qulacs.QuantumState(job.width)
            circuit.update_quantum_state(state)
            return state.sampling(job.shots, job.seed) if job.shots else state

        return execute

    def read(self, output: Any, job: Job) -> QuantumResult:
        if job.shots:
            return QuantumResult(counts=counts_of_indices(output, job.width))
        return QuantumResult(statevector=output.get_vector())
