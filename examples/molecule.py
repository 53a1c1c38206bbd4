"""Finds the ground energy of a chain of four hydrogen atoms by gradient descent, and plots the curve."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pennylane as qml

ATOMS = 4
BOND_BOHR = 1.8
STEPS = 60
CHEMICAL_ACCURACY = 1.6e-3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="where to save the plot")
    picture = parser.parse_args().picture

    positions = np.array([[0, 0, BOND_BOHR * place] for place in range(ATOMS)])
    hamiltonian, qubits = qml.qchem.molecular_hamiltonian(qml.qchem.Molecule(["H"] * ATOMS, positions))
    singles, doubles = qml.qchem.excitations(ATOMS, qubits)
    hartree_fock = qml.qchem.hf_state(ATOMS, qubits)

    @qml.qnode(qml.device("qlockstep.qubit", wires=qubits))
    def energy(angles):
        qml.AllSinglesDoubles(angles, range(qubits), hartree_fock, singles, doubles)
        return qml.expval(hamiltonian)

    angles, optimiser = qml.numpy.zeros(len(singles) + len(doubles)), qml.GradientDescentOptimizer(0.4)
    curve = []
    for _ in range(STEPS):
        angles, value = optimiser.step_and_cost(energy, angles)
        curve.append(float(value))
    exact = np.linalg.eigvalsh(hamiltonian.sparse_matrix(range(qubits)).toarray())[0]
    print(f"Hartree-Fock {curve[0]:.5f}, found {curve[-1]:.5f}, exact {exact:.5f} hartree")

    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    axes.semilogy(np.array(curve) - exact, label="gradient descent")
    axes.axhline(CHEMICAL_ACCURACY, color="grey", linestyle=":", label="chemical accuracy")
    axes.set(xlabel="Step", ylabel="Energy above the ground state, hartree", xlim=0)
    axes.legend()
    figure.savefig(picture)


if __name__ == "__main__":
    main()
