"""Loops over the gate table, so that a new entry is checked against Qiskit without a test of its own."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Operator, random_statevector

import qlockstep as ql
from qlockstep.circuit.gate_table import NAMED, PRIMITIVES, pauli_matrix, signature, standard_gates, target_matrix
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.modifiers import inverse

ANGLES = (0.3, -1.1, 2.5, 0.7)
STANDARD = get_standard_gate_name_mapping()


def qiskit_gate(name):
    return STANDARD[name].base_class(*ANGLES[: signature(name)[0]])


def operator_of(gates, width):
    circuit = QuantumCircuit(width)
    for gate in gates:
        if not gate.targets:
            circuit.global_phase += np.angle(target_matrix(gate)[0, 0])
            continue
        part, controls = UnitaryGate(target_matrix(gate)), gate.controls + gate.open_controls
        if controls:
            part = part.control(len(controls), ctrl_state=2 ** len(gate.controls) - 1, annotated=True)
        circuit.append(part, controls + gate.targets)
    return Operator(circuit).data


def test_it_has_all_of_qiskits_gates():
    assert STANDARD.keys() - NAMED.keys() == {"delay", "measure", "reset"}


@pytest.mark.parametrize("name", NAMED)
def test_an_entry_and_its_inverse_have_qiskits_matrices(name):
    expected = qiskit_gate(name)
    assert signature(name) == (len(expected.params), expected.num_qubits)
    gates = standard_gates(name, tuple(expected.params), tuple(range(expected.num_qubits)))
    matrix = expected.to_matrix()
    np.testing.assert_allclose(operator_of(gates, expected.num_qubits), matrix, atol=1e-14)
    np.testing.assert_allclose(operator_of(inverse(gates), expected.num_qubits), matrix.conj().T, atol=1e-14)


@pytest.mark.parametrize("name", NAMED)
def test_the_kernels_agree_with_an_entry(name):
    start, circuit = random_statevector(32, seed=1), QuantumCircuit(5)
    circuit.append(gate := qiskit_gate(name), [3, 0, 4, 1][: gate.num_qubits])
    prepared = QuantumCircuit(5)
    prepared.initialize(start)
    state = ql.run(prepared.compose(circuit), statevector=True).statevector
    np.testing.assert_allclose(state, start.evolve(circuit).data, atol=1e-14)


@pytest.mark.parametrize("entry", PRIMITIVES.values(), ids=lambda entry: entry.kind.name)
def test_the_facts_about_a_primitive_follow_from_its_matrix(entry):
    matrix = target_matrix(Gate(entry.kind, (), ANGLES[: entry.num_angles]))
    assert entry.is_diagonal == (np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()))
    if entry.phase is not None:
        np.testing.assert_allclose(matrix, np.diag([1, np.exp(1j * entry.phase)]), atol=1e-15)
    if entry.axis:
        np.testing.assert_allclose(matrix - matrix.conj().T, -2j * np.sin(0.15) * pauli_matrix(entry.axis), atol=1e-15)
