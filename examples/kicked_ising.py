"""Draws the magnetisation of a kicked Ising chain of 100 qubits, and the discarded weight, for several `max_bond`s."""

import argparse

import matplotlib.pyplot as plt
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql

QUBITS = 100


def kicked_ising(steps):
    circuit = QuantumCircuit(QUBITS)
    for _ in range(steps):
        circuit.rx(0.9, range(QUBITS))
        for first in (0, 1):
            circuit.rzz(1.0, range(first, QUBITS - 1, 2), range(first + 1, QUBITS, 2))
    return circuit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="where to save the plot")
    parser.add_argument("--steps", type=int, default=14)
    arguments = parser.parse_args()

    magnetisation = SparsePauliOp.from_sparse_list([("Z", [qubit], 1 / QUBITS) for qubit in range(QUBITS)], QUBITS)
    steps = range(1, arguments.steps + 1)
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    for max_bond in (2, 4, 8, 16, 32):
        results = [
            ql.run(kicked_ising(own), observables=magnetisation, engine="mps", max_bond=max_bond) for own in steps
        ]
        left.plot(steps, [result.expectations[0] for result in results], ".-", label=f"max_bond={max_bond}")
        right.plot(steps, [result.discarded_weight for result in results], ".-")
        print(f"max_bond={max_bond}: {results[-1].expectations[0]:.4f}, discarded {results[-1].discarded_weight:.2g}")
    left.set(xlabel="Kicks", ylabel="Magnetisation")
    right.set(xlabel="Kicks", ylabel="Discarded weight")
    right.set_yscale("log", nonpositive="mask")
    left.legend()
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
