"""Seeded circuits with parameters, and their gradients from Qiskit's own states."""

from itertools import count

import noise_oracle
import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterVector, library
from qiskit.quantum_info import SparsePauliOp, Statevector, random_unitary

STANDARD = [gate for gate in library.get_standard_gate_name_mapping().values() if isinstance(gate, Gate)]
WITH_ANGLES = [gate for gate in STANDARD if gate.params]
_FIXED = [gate for gate in STANDARD if not gate.params]
# In half turns, the highest frequency of an expectation in one angle of one gate.
_HARMONICS = 4


def random_circuit(seed, qubits, length, between=None):
    """Each parameter is one angle of one gate. `between` may add something after each gate."""
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(qubits, 1)
    vector, used = ParameterVector("t", 4 * length), count()
    for qubit in range(qubits):
        circuit.u(*rng.uniform(0.3, 2.8, 3) * rng.integers(2), qubit)
    for _ in range(length):
        kinds = [it for it in (WITH_ANGLES if rng.random() < 0.6 else _FIXED) if it.num_qubits <= qubits]
        gate = kinds[rng.integers(len(kinds))]
        gate = gate.base_class(*(vector[next(used)] for _ in gate.params))
        spare = qubits - gate.num_qubits
        if spare and rng.random() < 0.25:
            controls = int(rng.integers(1, min(spare, 6) + 1))
            gate = gate.control(controls, ctrl_state=int(rng.integers(2**controls)), annotated=True)
        circuit.append(gate, rng.permutation(qubits)[: gate.num_qubits].tolist())
        if rng.random() < 0.15:
            width = int(rng.integers(1, min(qubits, 3) + 1))
            circuit.unitary(random_unitary(2**width, seed=rng), rng.permutation(qubits)[:width].tolist())
        if between:
            between(circuit, rng)
    return circuit


def ladder(qubits, layers):
    circuit, angles = QuantumCircuit(qubits), iter(ParameterVector("t", 2 * qubits * layers))
    for layer in range(layers):
        for qubit in range(qubits):
            circuit.ry(next(angles), qubit)
            circuit.rz(next(angles), qubit)
        for qubit in range(layer % 2, qubits - 1, 2):
            circuit.cx(qubit, qubit + 1)
    return circuit


def random_sums(seed, qubits, sums=2, terms=6):
    rng = np.random.default_rng(seed)
    return [
        SparsePauliOp(["".join(rng.choice(list("IIXYZ"), qubits)) for _ in range(terms)], rng.normal(size=terms))
        for _ in range(sums)
    ]


def some_values(circuit, seed=0):
    return np.random.default_rng(seed).uniform(-3, 3, circuit.num_parameters)


def pure(circuit, observables):
    def expectations(values):
        state = Statevector(circuit.assign_parameters(values))
        return np.array([state.expectation_value(SparsePauliOp(it)) for it in observables])

    return expectations


def mixed(circuit, observables):
    return lambda values: noise_oracle.expectations(circuit.assign_parameters(values), observables)


def by_differences(expectations, values, step=1e-3):
    """To the fourth order."""
    rule = [(step, 8), (-step, -8), (2 * step, -1), (-2 * step, 1)]
    return _by_rule(expectations, values, [(shift, weight / (12 * step)) for shift, weight in rule])


def by_shifts(expectations, values):
    """Exact where each parameter is one angle (Wierichs and others, 2022, for a period of two turns)."""
    shifts = (2 * np.arange(2 * _HARMONICS) + 1) * np.pi / (2 * _HARMONICS)
    weights = (-1.0) ** np.arange(len(shifts)) / (8 * _HARMONICS * np.sin(shifts / 2) ** 2)
    return _by_rule(expectations, values, list(zip(2 * shifts, weights, strict=True)))


def _by_rule(expectations, values, rule):
    directions = np.eye(len(values))
    return np.array(
        [sum(weight * expectations(values + shift * own) for shift, weight in rule) for own in directions]
    ).T
