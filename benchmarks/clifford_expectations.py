"""Times expectations of wide Clifford circuits beside Aer's EstimatorV2 on its stabilizer method, in CPU time.

Both clocks cover one call of the Estimator. Aer's takes the terms one by one, so it gets at most 1,000, and the time
that they add is scaled up. Under noise it averages over shots, so only the noiseless values are compared.
"""

import time

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford, SparsePauliOp
from qiskit_aer import noise
from qiskit_aer.primitives import EstimatorV2

from qlockstep.interop.qiskit import Estimator

AER_TERMS = 1000


def ghz(qubits, _):
    circuit = QuantumCircuit(qubits)
    circuit.h(0)
    circuit.cx(range(qubits - 1), range(1, qubits))
    return circuit


def brickwork(qubits, depth):
    rng, circuit = np.random.default_rng(1), QuantumCircuit(qubits)
    for layer in range(depth):
        for qubit, name in enumerate(rng.choice(["h", "s", "sx"], qubits)):
            getattr(circuit, name)(qubit)
        circuit.cx(range(layer % 2, qubits - 1, 2), range(layer % 2 + 1, qubits, 2))
    return circuit


def stabilizer_sum(circuit, terms):
    """Products of two stabilizers, so that no term is 0."""
    rng, generators = np.random.default_rng(2), SparsePauliOp(Clifford(circuit).to_labels(mode="S")).paulis
    first = rng.integers(len(generators), size=terms)
    second = (first + rng.integers(1, len(generators), size=terms)) % len(generators)
    return SparsePauliOp(generators[first].dot(generators[second]), rng.normal(size=terms))


def depolarizing():
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.depolarizing_error(1e-4, 1), ["h", "s", "sx"])
    model.add_all_qubit_quantum_error(noise.depolarizing_error(1e-3, 2), "cx")
    return model


def timed(estimator, circuit, observable):
    """The least of three, or of fewer long ones. Each is on a copy, so that nothing that was read is kept."""
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 3:
        copy, start = circuit.copy(), time.process_time()
        value = estimator.run([(copy, observable)]).result()[0].data.evs
        seconds.append(time.process_time() - start)
    return min(seconds), float(value)


def aer_seconds(circuit, observable):
    aer = EstimatorV2(options={"backend_options": {"method": "stabilizer", "max_parallel_threads": 1}})
    few = observable[:AER_TERMS]
    seconds, value = timed(aer, circuit, few)
    assert abs(value - timed(Estimator(), circuit, few)[1]) < 1e-9
    if len(observable) == len(few):
        return seconds
    one, _ = timed(aer, circuit, few[:1])
    return one + (seconds - one) * (len(observable) - 1) / (len(few) - 1)


def main():
    print("| Circuit | Gates | Terms | Time, ms | With noise, ms | Aer without noise, ms |\n|---|---|---|---|---|---|")
    jobs = [(ghz, 100, 0, 1), (brickwork, 60, 30, 1), (brickwork, 200, 20, 1000), (brickwork, 1000, 20, 5000)]
    for family, qubits, depth, terms in jobs:
        circuit = family(qubits, depth)
        observable = stabilizer_sum(circuit, terms)
        seconds = [timed(Estimator(noise_model=model), circuit, observable)[0] for model in (None, depolarizing())]
        times = " | ".join(f"{1000 * own:,.1f}" for own in (*seconds, aer_seconds(circuit, observable)))
        print(f"| {family.__name__}, {qubits:,} qubits | {len(circuit):,} | {terms:,} | {times} |", flush=True)


if __name__ == "__main__":
    main()
