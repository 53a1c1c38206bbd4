"""Times noisy circuits beside the method of Aer that suits each, and checks the answers against Aer's.

Both clocks cover the whole call, reading the noise model included. Aer's statevector and stabilizer methods run each
shot alone, so they get a share of the shots, and their time is scaled up.
"""

import argparse
import resource
import sys
import time

import numpy as np
from clock import best_seconds
from qiskit import QuantumCircuit, transpile
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator, noise

import qlockstep as ql
from qlockstep.bench.families import gates

BASIS = ["rz", "sx", "x", "cx"]


def device(qubits):
    return noise.NoiseModel.from_backend(GenericBackendV2(qubits, seed=1))


def depolarizing(_):
    model = noise.NoiseModel(BASIS)
    model.add_all_qubit_quantum_error(noise.depolarizing_error(3e-4, 1), ["sx", "x"])
    model.add_all_qubit_quantum_error(noise.depolarizing_error(5e-3, 2), "cx")
    model.add_all_qubit_readout_error([[0.99, 0.01], [0.02, 0.98]])
    return model


def damping(_):
    model, each = noise.NoiseModel(BASIS), noise.amplitude_damping_error(4e-3)
    model.add_all_qubit_quantum_error(noise.amplitude_damping_error(5e-4), ["sx", "x"])
    model.add_all_qubit_quantum_error(each.tensor(each), "cx")
    return model


def layers(qubits, rng, names, depth):
    circuit = QuantumCircuit(qubits)
    for _ in range(depth):
        for qubit, name in enumerate(rng.choice(names, qubits)):
            getattr(circuit, name)(qubit)
        for pair in rng.permutation(qubits)[: qubits - qubits % 2].reshape(-1, 2).tolist():
            circuit.cx(*pair)
    return circuit


def clifford_t(qubits, rng):
    return layers(qubits, rng, ["h", "h", "s", "t"], 12)


def clifford_echo(qubits, rng):
    half = layers(qubits, rng, ["h", "s", "sx"], 6)
    half.barrier()
    return half.compose(half.inverse())


# The family, its qubits and its noise; for counts, the shots, Aer's method and how many of the shots Aer takes.
JOBS = [
    (gates.ansatz, 8, device),
    (gates.heisenberg, 10, damping),
    (gates.ansatz, 12, device),
    (gates.qaoa, 12, depolarizing),
    (gates.fourier, 7, device, 10_000, "density_matrix", 10_000),
    (gates.ansatz, 14, device, 4000, "statevector", 200),
    (gates.qaoa, 14, damping, 4000, "statevector", 100),
    (clifford_t, 15, depolarizing, 2000, "statevector", 100),
    (gates.adders, 16, depolarizing, 2000, "statevector", 50),
    (gates.qaoa, 18, depolarizing, 2000, "statevector", 50),
    (clifford_echo, 100, depolarizing, 100_000, "stabilizer", 500),
]


def native(family, qubits):
    return transpile(
        family(qubits, np.random.default_rng(1)), basis_gates=BASIS, optimization_level=1, seed_transpiler=1
    )


def timed(call):
    start, answer = time.perf_counter(), call()
    seconds = time.perf_counter() - start
    return min(seconds, best_seconds(call)) if seconds < 1 else seconds, answer


def energy(circuit, model):
    qubits = circuit.num_qubits
    terms = [(letters, [qubit, (qubit + 1) % qubits], 1) for qubit in range(qubits) for letters in ("XX", "ZZ")]
    observable, saving = SparsePauliOp.from_sparse_list(terms, qubits), circuit.copy()
    saving.save_expectation_value(observable, saving.qubits)
    aer = AerSimulator(method="density_matrix", noise_model=model)
    ours, result = timed(lambda: ql.run(circuit, noise=model, observables=observable, backend="cpu"))
    theirs, value = timed(lambda: aer.run(saving).result().data()["expectation_value"])
    return ours, theirs, result, abs(result.expectations[0] - value) < 1e-7


def shares_of_ones(counts):
    digits = np.array([[digit == "1" for digit in key] for key in counts])
    return np.average(digits, axis=0, weights=list(counts.values()))


def sample(circuit, model, shots, method, aer_shots):
    circuit, aer = circuit.measure_all(inplace=False), AerSimulator(method=method, noise_model=model)
    ours, result = timed(lambda: ql.run(circuit, noise=model, shots=shots, backend="cpu"))
    theirs, counts = timed(lambda: aer.run(circuit, shots=aer_shots).result().get_counts())
    shares = shares_of_ones(result.counts)
    allowed = 5 * np.sqrt(shares * (1 - shares) * (1 / shots + 1 / aer_shots)) + 3 / aer_shots
    return ours, theirs * shots / aer_shots, result, (abs(shares - shares_of_ones(counts)) <= allowed).all()


def speed():
    for family, qubits, make_noise, *sampling in JOBS:
        ours, theirs, result, agree = (sample if sampling else energy)(
            native(family, qubits), make_noise(qubits), *sampling
        )
        job = f"{family.__name__}, {qubits} qubits, {make_noise.__name__}"
        if not agree:
            sys.exit(f"FAILED: {job} differs from Aer.")
        output = f"{sampling[0]:,} shots" if sampling else "energy"
        print(
            f"| {job} | {output} | `{result.plan.regions[0].engine}` | {ours:.3g} | {theirs / ours:,.1f}x |", flush=True
        )


def scaling():
    circuit, model = native(gates.qaoa, 14), damping(14)
    seconds = [
        timed(lambda shots=shots: ql.run(circuit, noise=model, shots=shots, engine="trajectories"))[0]
        for shots in (1000, 10_000)
    ]
    print(f"Ten times the shots take {seconds[1] / seconds[0]:.1f} times as long.")
    matrix = ql.run(circuit, noise=model, density_matrix=True).density_matrix
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"The process peaks at {peak / matrix.nbytes:.3f} times the size of a 14-qubit density matrix.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("speed", "scaling"))
    {"speed": speed, "scaling": scaling}[parser.parse_args().part]()
