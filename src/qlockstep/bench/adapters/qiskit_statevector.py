"""Qiskit's plain NumPy evaluator, which serves as a reference and not as a rival."""

from typing import Any

from qlockstep.bench.adapters.base import Adapter, by_parameter, qiskit_observable
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult


class StatevectorAdapter(Adapter):
    provider = "qiskit"
    kinds = ("gates", "energy", "gradient")
    max_width = 20

    def run(self, program: Job) -> QuantumResult:
        from qiskit.quantum_info import Statevector

        if program.kind == "gates":
            return QuantumResult(statevector=Statevector(program.circuit).data)
        observable, energies = qiskit_observable(program), []
        for angles in program.energy.angles:
            state = Statevector(circuit := program.circuit.assign_parameters(angles))
            energies.append(state.expectation_value(observable).real)
        if program.kind == "energy":
            return QuantumResult(expectations=energies)
        return QuantumResult(expectations=energies, gradients=by_parameter(program, _slopes(program, circuit, state)))


def _slopes(job: Job, circuit: Any, state: Any) -> list[float]:
    """The derivative by the angle of exp(-i angle P / 2) is Im <state| H P |state>, with H taken back to that gate."""
    from qiskit.quantum_info import Pauli, Statevector

    measured, slopes = Statevector(qiskit_observable(job).to_matrix(sparse=True) @ state.data), []
    for step, (name, qubits, place) in reversed(list(zip(circuit.data, job.energy.steps, strict=True))):
        if place is not None:
            slopes.append(measured.inner(state.evolve(Pauli(name[1:].upper()), list(qubits))).imag)
        state, measured = (own.evolve(step.operation.inverse(), list(qubits)) for own in (state, measured))
    return slopes[::-1]
