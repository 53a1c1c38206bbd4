"""Qulacs."""

from typing import Any

from qlockstep.bench.adapters.base import Adapter, by_parameter, counts_of_indices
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
    kinds = ("gates", "energy", "gradient")
    basis = (*_GATES, "unitary")

    def load(self) -> None:
        import qulacs  # noqa: F401

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"optimizer": "light"}, {"optimizer": "none"}] if job.kind == "gates" else [{}]

    def convert(self, job: Job) -> Any:
        import qulacs
        from qulacs.circuit import QuantumCircuitOptimizer

        if job.kind != "gates":
            return _energies(job)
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
        if job.kind == "energy":
            return QuantumResult(expectations=output)
        if job.kind == "gradient":
            energy, slopes = output
            return QuantumResult(expectations=[energy], gradients=by_parameter(job, [-slope for slope in slopes]))
        if job.shots:
            return QuantumResult(counts=counts_of_indices(output, job.width))
        return QuantumResult(statevector=output.get_vector())


def _energies(job: Job) -> Any:
    """Its rotations with parameters turn the other way."""
    import qulacs

    circuit, observable = qulacs.ParametricQuantumCircuit(job.width), qulacs.Observable(job.width)
    for name, qubits, place in job.energy.steps:
        if place is None:
            circuit.add_gate(getattr(qulacs.gate, _GATES[name])(*qubits))
        elif name == "rzz":
            circuit.add_parametric_multi_Pauli_rotation_gate(list(qubits), [3, 3], 0)
        else:
            getattr(circuit, f"add_parametric_{name.upper()}_gate")(*qubits, 0)
    for letters, qubits, weight in job.energy.terms:
        observable.add_operator(weight, " ".join(f"{own} {qubit}" for own, qubit in zip(letters, qubits, strict=True)))
    sets = [[-angles[place] for *_, place in job.energy.steps if place is not None] for angles in job.energy.angles]
    state = qulacs.QuantumState(job.width)

    def energy(angles: list[float]) -> Any:
        for place, angle in enumerate(angles):
            circuit.set_parameter(place, angle)
        state.set_zero_state()
        circuit.update_quantum_state(state)
        return observable.get_expectation_value(state)

    if job.kind == "energy":
        return lambda: list(map(energy, sets))
    return lambda: (energy(sets[0]), circuit.backprop(observable))
