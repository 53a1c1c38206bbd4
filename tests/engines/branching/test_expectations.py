import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector
from sample_circuits import layered, qasm3, random_observables

import qlockstep as ql


@pytest.mark.parametrize("active", [[0, 1, 2, 3, 4, 5], [0, 1, 2], [1, 4, 5], [3]])
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-12), ("single", 1e-5)])
def test_expectations_agree_with_qiskit(active, precision, tolerance):
    circuit = QuantumCircuit(6).compose(layered(len(active), 3), active)
    observables = random_observables(6, np.random.default_rng(0))
    expected = [Statevector(circuit).expectation_value(SparsePauliOp(observable)) for observable in observables]
    circuit.measure_all()
    values = ql.run(circuit, observables=observables, precision=precision).expectations
    assert values.dtype == np.float64
    np.testing.assert_allclose(values, expected, atol=tolerance)


def test_one_complex_coefficient_makes_the_array_complex():
    values = ql.run(qasm3("x q[0];"), observables=["IZ", SparsePauliOp(["IZ", "II"], [2j, 3])]).expectations
    assert values.dtype == np.complex128
    assert values.tolist() == [-1, 3 - 2j]


def test_idle_qubits_beyond_a_word_are_exact():
    text = qasm3("x q[150];", qubits=200)
    assert ql.run(text, observables=["Z" * 200, "X" + "Z" * 199, "Z" + "I" * 199]).expectations.tolist() == [-1, 0, 1]


def test_large_terms_that_cancel_leave_small_ones_intact():
    observable = SparsePauliOp(["ZI", "II", "IZ"], [1e20, 0.25, 1e20])
    assert ql.run(qasm3("x q[0];"), observables=[observable]).expectations.tolist() == [0.25]


@pytest.mark.parametrize(
    ("ending", "x"),
    [("", 1), ("c[1] = measure q[0];", 1), ("if (c[0]) x q[1];", 0), ("if (c[1]) x q[0];", 0)],
)
def test_only_a_final_measurement_keeps_coherence(ending, x):
    text = qasm3("h q[0]; c[0] = measure q[0];" + ending)
    assert ql.run(text, observables=["IX"]).expectations == pytest.approx([x])
