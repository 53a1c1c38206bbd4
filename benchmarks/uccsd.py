"""Times a UCCSD-like ansatz beside Lightning and Qulacs, in double precision. Needs both SDKs.

The rivals get each Pauli string as one native rotation, converted outside the clock. qlockstep gets Qiskit circuits.
"""

import argparse
import sys
import time
from functools import partial
from itertools import product

import numpy as np
import pennylane as qml
import qulacs
from clock import best_seconds
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql


def excitation(ends, qubits):
    """i(T - T†) after Jordan and Wigner, where T empties the first half of the orbitals `ends` and fills the rest."""
    moved = SparsePauliOp("I" * qubits)
    for place, orbital in enumerate(ends):
        sign, below = (1 if place < len(ends) // 2 else -1), "Z" * orbital
        terms = [(below + letter, range(orbital + 1), weight) for letter, weight in (("X", 0.5), ("Y", 0.5j * sign))]
        moved = SparsePauliOp.from_sparse_list(terms, qubits) @ moved
    return (1j * (moved - moved.adjoint())).simplify()


def generators(qubits, doubles, rng):
    """Every single excitation that keeps the spin, after a random choice of the double ones, each with its angle."""
    singles = [
        (low, high) for low, high in product(range(qubits // 2), range(qubits // 2, qubits)) if low % 2 == high % 2
    ]
    pairs = sorted({(i, j, *sorted((a, b))) for (i, a), (j, b) in product(singles, singles) if i < j and a != b})
    chosen = [pairs[index] for index in sorted(rng.permutation(len(pairs))[:doubles])]
    return [excitation(ends, qubits) * rng.uniform(-0.3, 0.3) for ends in chosen + singles]


def as_evolutions(qubits, sums):
    circuit = QuantumCircuit(qubits)
    circuit.x(range(qubits // 2))
    for generator in sums:
        circuit.append(PauliEvolutionGate(generator), circuit.qubits)
    return circuit


def on_qulacs(qubits, strings):
    circuit = qulacs.QuantumCircuit(qubits)
    for letters, support, weight in strings:
        circuit.add_multi_Pauli_rotation_gate(support, list(map("IXYZ".index, letters)), -2 * weight.real)

    def run():
        state = qulacs.QuantumState(qubits)
        state.set_computational_basis(2 ** (qubits // 2) - 1)
        circuit.update_quantum_state(state)
        return state.get_vector()

    return run


def on_lightning(qubits, strings):
    gates = [qml.X(qubit) for qubit in range(qubits // 2)]
    gates += [qml.PauliRot(2 * weight.real, letters, support) for letters, support, weight in strings]
    # Its first wire is the highest bit of an index.
    (tape,), _ = qml.map_wires(qml.tape.QuantumScript(gates, [qml.state()]), dict(enumerate(range(qubits)[::-1])))
    return lambda: qml.device("lightning.qubit", wires=qubits).execute(tape)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, default=20)
    parser.add_argument("--doubles", type=int, default=200)
    options = parser.parse_args()
    sums = generators(options.qubits, options.doubles, np.random.default_rng(1))
    strings = [string for generator in sums for string in generator.to_sparse_list()]
    print(f"{options.qubits} qubits, {len(sums)} excitations, {len(strings)} strings")

    states, times = [], []
    for name, convert in (("Lightning", on_lightning), ("Qulacs", on_qulacs)):
        run, start = convert(options.qubits, strings), time.perf_counter()
        states.append(run())
        times.append(time.perf_counter() - start)
        print(f"{name}: {times[-1]:.3g} s", flush=True)

    evolutions = as_evolutions(options.qubits, sums)
    to_basis = partial(transpile, basis_gates=["rz", "sx", "cx"], optimization_level=1, seed_transpiler=0)
    circuits = {
        "evolution gates": evolutions,
        "ladders of CX": evolutions.decompose(),
        "ladders, transpiled": to_basis(evolutions.decompose()),
        "evolution gates, transpiled": to_basis(evolutions),
    }
    for name, circuit in circuits.items():
        state = ql.run(circuit, statevector=True, backend="cpu").statevector
        if max(np.linalg.norm(state - other) for other in states) > 1e-6:
            sys.exit(f"FAILED: the states differ for {name}.")
        seconds = best_seconds(ql.run, circuit, statevector=True, backend="cpu")
        print(f"qlockstep, {name}, {len(circuit)} gates: {seconds:.3g} s, {min(times) / seconds:.1f}x the faster rival")


if __name__ == "__main__":
    main()
