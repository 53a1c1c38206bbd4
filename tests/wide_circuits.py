"""Circuits of any width that entangle little, and one that does not."""

import math

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, random_unitary


def w_state(qubits):
    circuit = QuantumCircuit(qubits)
    circuit.x(0)
    for qubit in range(qubits - 1):
        circuit.cry(2 * math.acos((qubits - qubit) ** -0.5), qubit, qubit + 1)
        circuit.cx(qubit + 1, qubit)
    return circuit


def kicked(qubits, edges, steps, kick=0.7):
    circuit = QuantumCircuit(qubits)
    for _ in range(steps):
        circuit.rx(kick, range(qubits))
        for first, second in edges:
            circuit.rzz(0.9, first, second)
    return circuit


def line(qubits):
    return [(qubit, qubit + 1) for first in (0, 1) for qubit in range(first, qubits - 1, 2)]


def random_layers(qubits, layers, pairs_of, seed=0):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(qubits)
    for layer in range(layers):
        for pair in pairs_of(layer, rng):
            circuit.unitary(random_unitary(4, seed=rng), list(pair))
    return circuit


def brickwork(qubits, layers, seed=0):
    return random_layers(qubits, layers, lambda layer, _: [(q, q + 1) for q in range(layer % 2, qubits - 1, 2)], seed)


def quantum_volume(qubits, layers):
    return random_layers(qubits, layers, lambda _, rng: rng.permutation(qubits).reshape(-1, 2).tolist())


def on(qubits, letters, *places):
    return SparsePauliOp.from_sparse_list([(letters, places, 1)], qubits)
