import branch_oracle
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.quantum_info import Statevector
from sample_circuits import layered, qasm3

import qlockstep as ql


@pytest.mark.parametrize("precision", ["double", "single"])
def test_counts_follow_the_state(precision):
    circuit = layered(6, 3)
    counts = ql.run(circuit, shots=100_000, seed=3, precision=precision).counts
    assert sum(counts.values()) == 100_000
    branch_oracle.assert_sampled_from(counts, Statevector(circuit).probabilities_dict())


def test_without_measurements_keys_hold_all_qubits_and_no_clbits():
    assert ql.run(qasm3("x q[1]; c[0] = true;", qubits=4, clbits=7), shots=9).counts == {"0010": 9}


def test_some_qubits_measured_into_other_places_of_several_registers():
    circuit = QuantumCircuit(QuantumRegister(7), ClassicalRegister(3), ClassicalRegister(1), ClassicalRegister(2))
    circuit.x(6)
    circuit.h([1, 4])
    circuit.measure([6, 4, 4, 0], [2, 0, 5, 3])
    assert set(ql.run(circuit, shots=100, seed=0).counts) == {"00 0 100", "10 0 101"}


def test_a_few_active_qubits_among_hundreds():
    circuit = QuantumCircuit(300)
    circuit.h(63)
    circuit.cx(63, 299)
    circuit.x(64)
    circuit.measure_all()
    assert {int(key, 2) for key in ql.run(circuit, shots=100, seed=0).counts} == {2**64, 2**299 + 2**64 + 2**63}


def test_an_overwritten_measurement_still_collapses_its_qubit():
    text = qasm3("h q[0]; c[0] = measure q[0]; c[0] = measure q[1]; h q[0]; c[1] = measure q[0];")
    branch_oracle.assert_sampled_from(ql.run(text, shots=1000, seed=0).counts, {"00": 0.5, "10": 0.5})


def test_other_outputs_leave_the_counts_of_a_static_circuit_alone():
    circuit = QuantumCircuit(9).compose(layered(5, 2), [0, 2, 3, 5, 8])
    circuit.measure_all()
    alone = ql.run(circuit, shots=500, seed=1).counts
    assert ql.run(circuit, shots=500, seed=1, statevector=True, observables=["X" * 9]).counts == alone
