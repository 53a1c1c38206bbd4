"""Times save instructions beside Aer, exact evolutions beside SciPy, and the Estimator's check for edits."""

import time

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp, random_statevector
from qiskit_aer import AerSimulator, noise
from scipy.sparse.linalg import expm_multiply

import qlockstep as ql
from qlockstep.interop.qiskit import Backend, Estimator
from qlockstep.interop.qiskit._snapshot import Snapshot


def best(call, repeats=3):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = call()
        seconds.append(time.perf_counter() - start)
    return min(seconds), value


def heisenberg(qubits):
    return SparsePauliOp.from_sparse_list([(2 * p, [q, q + 1], 1) for q in range(qubits - 1) for p in "XYZ"], qubits)


def steps(qubits, count, after_each=lambda circuit, step: None):
    rng, circuit = np.random.default_rng(1), QuantumCircuit(qubits, 1)
    for step in range(count):
        for qubit in range(qubits):
            circuit.ry(rng.uniform(0, 3), qubit)
        for first in (0, 1):
            circuit.cx(range(first, qubits - 1, 2), range(first + 1, qubits, 2))
        after_each(circuit, step)
    return circuit


def save_energy(circuit, step):
    circuit.save_expectation_value(heisenberg(circuit.num_qubits), circuit.qubits, label=f"step {step}")


def ending_in(circuit, *calls):
    for name, *arguments in calls:
        getattr(circuit, name)(*arguments)
    return circuit


def time_saves():
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.003, 2), "cx")
    model.add_all_qubit_quantum_error(noise.amplitude_damping_error(0.001), "ry")
    exact = {"noise_model": model, "method": "density_matrix"}
    jobs = {
        "statevector, 4 qubits": (ending_in(steps(4, 10), ["save_statevector"]), {}),
        "statevector, 22 qubits": (ending_in(steps(22, 10), ["save_statevector"]), {}),
        "unitary, 10 qubits": (ending_in(steps(10, 10), ["save_unitary"]), {}),
        "20 energies, 18 qubits": (steps(18, 20, save_energy), {}),
        "20 noisy energies, 10 qubits": (steps(10, 20, save_energy), exact),
        "noisy density matrix, 10 qubits": (ending_in(steps(10, 10), ["save_density_matrix"]), exact),
        "statevector after a measurement, 14 qubits": (
            ending_in(steps(14, 10), ["measure", 0, 0], ["save_statevector"]),
            {},
        ),
        "statevector under noise, 10 qubits": (ending_in(steps(10, 10), ["save_statevector"]), {"noise_model": model}),
    }
    for name, (circuit, options) in jobs.items():
        ours, aers = (
            best(lambda: kind(**options).run(circuit.copy()).result())[0]  # noqa: B023
            for kind in (Backend, AerSimulator)
        )
        print(f"{name}: {ours * 1e3:.3g} ms, Aer {aers * 1e3:.3g} ms, {aers / ours:.1f}x", flush=True)


def time_evolution(qubits):
    start, circuit = random_statevector(2**qubits, seed=1).data, QuantumCircuit(qubits)
    circuit.append(PauliEvolutionGate(heisenberg(qubits), 1.0), circuit.qubits)
    matrix = -1j * heisenberg(qubits).to_matrix(sparse=True)
    ours, state = best(lambda: ql.run(circuit, initial_state=start, statevector=True).statevector)
    theirs, wanted = best(lambda: expm_multiply(matrix, start), repeats=1 if qubits > 16 else 3)
    distance = np.linalg.norm(state - wanted)
    print(f"evolution, {qubits} qubits: {ours:.3g} s, SciPy {theirs:.3g} s, {theirs / ours:.1f}x, {distance:.0e} apart")


def time_edit_check():
    circuit, estimator = QuantumCircuit(16), Estimator()
    circuit.initialize(random_statevector(2**16, seed=1))
    snapshot = Snapshot(circuit)
    check, _ = best(lambda: snapshot.matches(circuit), repeats=30)
    call, _ = best(lambda: estimator.run([(circuit, "Z" * 16)]).result(), repeats=30)
    print(f"initialize on 16 qubits: {check * 1e3:.2f} ms to notice edits, of {call * 1e3:.2f} ms for the call")


if __name__ == "__main__":
    time_saves()
    for width in (12, 16, 20):
        time_evolution(width)
    time_edit_check()
