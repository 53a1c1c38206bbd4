"""Qiskit's plain NumPy evaluator, which serves as a reference and not as a rival."""

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult


class StatevectorAdapter(Adapter):
    provider = "qiskit"
    max_width = 20

    def run(self, program: Job) -> QuantumResult:
        from qiskit.quantum_info import Statevector

        return QuantumResult(statevector=Statevector(program.circuit).data)
