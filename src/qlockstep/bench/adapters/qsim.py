"""Google's qsim."""

from typing import Any

from qlockstep.bench.adapters.base import Adapter, counts_of_bits
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult


class QsimAdapter(Adapter):
    provider = "qsim"
    is_dense = True
    sdk = "qsim"
    precisions = ("single",)
    # qsim fuses every gate into a dense matrix, whatever its name.
    basis = ("unitary",)

    def load(self) -> None:
        import qsimcirq  # noqa: F401

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"max_fused_gate_size": size} for size in (2, 3, 4)]

    def convert(self, job: Job) -> Any:
        import cirq
        import qsimcirq

        wires = cirq.LineQubit.range(job.width)[::-1]
        steps = [cirq.I(wire) for wire in wires]
        steps += (cirq.MatrixGate(gate.matrix)(*(wires[qubit] for qubit in gate.qubits[::-1])) for gate in job.gates)
        circuit = cirq.Circuit(steps)
        if job.shots:
            circuit.append(cirq.measure(*wires, key="all"))
        circuit = qsimcirq.QSimCircuit(circuit)
        options = qsimcirq.QSimOptions(cpu_threads=job.threads, **job.settings)
        # With memoization the warm-up pays for qsim's own translation of the circuit.
        simulator = qsimcirq.QSimSimulator(options, seed=job.seed, circuit_memoization_size=1)
        if job.shots:
            return lambda: simulator.run(circuit, repetitions=job.shots).measurements["all"]
        return lambda: simulator.simulate(circuit).final_state_vector

    def read(self, output: Any, job: Job) -> QuantumResult:
        return QuantumResult(counts=counts_of_bits(output)) if job.shots else QuantumResult(statevector=output)
