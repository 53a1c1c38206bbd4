"""Families of wide circuits on a line, which a matrix product state holds."""

import math

from numpy.random import Generator
from qiskit import QuantumCircuit
from qiskit.quantum_info import random_unitary

from qlockstep.bench.families.gates import Maker


def w_state(qubits: int, rng: Generator) -> QuantumCircuit:
    """One excitation, spread evenly. No bond passes 2."""
    circuit = QuantumCircuit(qubits)
    circuit.x(0)
    for qubit in range(qubits - 1):
        angle = math.acos((qubits - qubit) ** -0.5)
        circuit.ry(-angle, qubit + 1)
        circuit.cz(qubit, qubit + 1)
        circuit.ry(angle, qubit + 1)
        circuit.cx(qubit + 1, qubit)
    return circuit


def ising(qubits: int, rng: Generator) -> QuantumCircuit:
    """20 Trotter steps of a chain in a transverse field. The Schmidt values fall off smoothly."""
    circuit, couplings = QuantumCircuit(qubits), rng.uniform(0.25, 0.35, qubits - 1)
    for _ in range(20):
        circuit.rx(0.3, range(qubits))
        for qubit in [*range(0, qubits - 1, 2), *range(1, qubits - 1, 2)]:
            circuit.rzz(couplings[qubit], qubit, qubit + 1)
    return circuit


def brickwork(qubits: int, rng: Generator) -> QuantumCircuit:
    """7 layers of random gates on neighbours. Its bonds of up to 128 cannot be cut."""
    circuit = QuantumCircuit(qubits)
    for layer in range(7):
        for qubit in range(layer % 2, qubits - 1, 2):
            circuit.unitary(random_unitary(4, seed=rng), [qubit, qubit + 1])
    return circuit


WIDE: dict[str, Maker] = {family.__name__: family for family in (w_state, ising, brickwork)}
