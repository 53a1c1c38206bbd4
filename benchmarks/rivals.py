"""Other simulators. Each takes a circuit and yields, for each setting worth trying, a call that returns its state.

Converting the circuit happens before the clock starts.
"""

import numpy as np
from qiskit.quantum_info import Operator


def qsim(circuit, precision, threads):
    """Always single precision."""
    import cirq
    import qsimcirq

    wires = dict(zip(circuit.qubits, cirq.LineQubit.range(circuit.num_qubits), strict=True))
    gates = [cirq.MatrixGate(Operator(step.operation).data)(*map(wires.get, step.qubits[::-1])) for step in circuit]
    converted = qsimcirq.QSimCircuit(cirq.Circuit(gates))
    order = list(wires.values())[::-1]
    for fusion in (2, 3, 4):
        options = qsimcirq.QSimOptions(max_fused_gate_size=fusion, cpu_threads=threads)
        simulator = qsimcirq.QSimSimulator(options, circuit_memoization_size=1)

        def call(simulator=simulator):
            return simulator.simulate(converted, qubit_order=order).final_state_vector

        call()  # Translates the circuit and remembers it.
        yield call


def aer(circuit, precision, threads):
    from qiskit_aer import AerSimulator

    saving = circuit.copy()
    saving.save_statevector()
    for fusion in (3, 5):
        simulator = AerSimulator(
            method="statevector", precision=precision, max_parallel_threads=threads, fusion_max_qubit=fusion
        )
        yield lambda simulator=simulator: np.asarray(simulator.run(saving, shots=1).result().get_statevector())


RIVALS = {"qsim": qsim, "aer": aer}
