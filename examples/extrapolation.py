"""Draws a zero-noise extrapolation on a fake device. Folding a circuit multiplies its noise and keeps its meaning."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql

QUBITS = 6


def kicked_ising(steps):
    circuit = QuantumCircuit(QUBITS)
    for _ in range(steps):
        circuit.rx(0.3, range(QUBITS))
        circuit.rzz(1.0, range(QUBITS - 1), range(1, QUBITS))
    return circuit


def folded(circuit, factor):
    """The circuit, and then pairs of its inverse and itself, in the device's gates and with nothing cancelled."""
    inverse = transpile(circuit.inverse(), basis_gates=["rz", "sx", "x", "cx"], optimization_level=0)
    return circuit.compose(inverse.compose(circuit).repeat(factor // 2).decompose()) if factor > 1 else circuit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="where to save the plot")
    picture = parser.parse_args().picture

    line = [[qubit, qubit + 1] for qubit in range(QUBITS - 1)]
    device = GenericBackendV2(QUBITS, coupling_map=line + [pair[::-1] for pair in line], seed=7)
    circuit = transpile(kicked_ising(8), device, seed_transpiler=1)
    terms = [("Z", [qubit], 1 / QUBITS) for qubit in range(QUBITS)]
    magnetisation = SparsePauliOp.from_sparse_list(terms, QUBITS).apply_layout(circuit.layout)

    factors = [1, 3, 5, 7]
    runs = (ql.run(folded(circuit, factor), noise=device, observables=magnetisation) for factor in factors)
    values = [result.expectations[0] for result in runs]
    ideal = ql.run(circuit, observables=magnetisation).expectations[0]
    fit = np.polynomial.Polynomial.fit(factors, np.log(values), 2)
    print(f"noisy {values[0]:.4f}, extrapolated {np.exp(fit(0)):.4f}, ideal {ideal:.4f}")

    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    scales = np.linspace(0, max(factors), 100)
    axes.axhline(ideal, color="grey", linestyle=":", label="without noise")
    axes.plot(scales, np.exp(fit(scales)), label="fit")
    axes.plot(factors, values, "o", label="folded circuits")
    axes.set(xlabel="Noise factor", ylabel="Magnetisation", xlim=0)
    axes.legend()
    figure.savefig(picture)


if __name__ == "__main__":
    main()
