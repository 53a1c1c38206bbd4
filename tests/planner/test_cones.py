import math

import branch_oracle
import numpy as np
import pytest
from planner_circuits import pauli, qiskit_expectations, shallow, sparse_paulis
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from sample_circuits import layered, qasm3, random_dynamic, random_observables

import qlockstep as ql
from qlockstep.planner.strategies import cutting, local_terms


@pytest.fixture
def cones_only(eager, monkeypatch):
    monkeypatch.setattr(cutting, "best_cut", lambda *_: None)


def ising(qubits, spelled_out):
    """The couplings run along the chain in order, so the plain cone of the last qubit holds all of them."""
    circuit = QuantumCircuit(qubits)
    circuit.h(range(qubits))
    for left in range(qubits - 1):
        if spelled_out:
            circuit.cx(left, left + 1)
            circuit.rz(0.01 * left, left + 1)
            circuit.cx(left, left + 1)
        else:
            circuit.rzz(0.01 * left, left, left + 1)
    circuit.barrier()
    circuit.rx(0.4, range(qubits))
    circuit.measure_all()
    return circuit


@pytest.mark.parametrize("seed", range(40))
def test_cones_agree_with_qiskit_and_with_one_state(seed, cones_only, run_direct):
    rng = np.random.default_rng(seed)
    circuit = shallow(10, 14, rng)
    labels = sparse_paulis(10, 8, rng)
    observables = [*labels, SparsePauliOp(labels, rng.normal(size=8) + 1j)]
    expected = qiskit_expectations(circuit, observables)
    circuit.measure_all()
    np.testing.assert_allclose(run_direct(circuit, observables=observables).expectations, expected, atol=1e-12)
    np.testing.assert_allclose(ql.run(circuit, observables=observables).expectations, expected, atol=1e-12)
    alone = [ql.run(circuit, observables=[label]) for label in labels]
    np.testing.assert_allclose([result.expectations[0] for result in alone], expected[:8], atol=1e-12)
    assert any("light cones: used" in str(result.plan) for result in alone)


@pytest.mark.parametrize("seed", range(100))
def test_cones_of_dynamic_circuits_agree_with_the_oracle(seed, cones_only):
    circuit = random_dynamic(seed)
    observables = random_observables(4, np.random.default_rng(seed))
    values = [ql.run(circuit, observables=[observable]).expectations[0] for observable in observables]
    np.testing.assert_allclose(values, branch_oracle.expectations(circuit, observables), atol=1e-12)


def test_a_measurement_still_collapses_when_its_reader_is_outside_the_cone(cones_only):
    text = qasm3("h q; cz q[1], q[2]; c[0] = measure q[0]; if (c[0]) x q[1];", qubits=3)
    assert ql.run(text, observables=["IIX"]).expectations == pytest.approx([0])


@pytest.mark.parametrize("spelled_out", [False, True])
def test_diagonal_gates_and_barriers_do_not_widen_a_cone(spelled_out):
    circuit = ising(300, spelled_out)
    result = ql.run(circuit, observables=[pauli(300, {200: "X"})])
    assert [region.qubits for region in result.plan.regions] == [(199, 200, 201)]
    assert result.expectations == pytest.approx([math.cos(1.99) * math.cos(2)])


def test_many_local_terms_share_states():
    result = ql.run(ising(300, True), observables=[pauli(300, {qubit: "X"}) for qubit in range(1, 299)])
    expected = [math.cos(0.01 * (qubit - 1)) * math.cos(0.01 * qubit) for qubit in range(1, 299)]
    np.testing.assert_allclose(result.expectations, expected, atol=1e-13)
    assert len(result.plan.regions) < 60


def test_the_far_letters_of_one_term_are_separate_regions():
    qubits = range(10, 100, 5)
    result = ql.run(ising(300, False), observables=[pauli(300, dict.fromkeys(qubits, "X"))])
    assert max(len(region.qubits) for region in result.plan.regions) < 20
    assert result.expectations == pytest.approx(
        [math.prod(math.cos(0.01 * (q - 1)) * math.cos(0.01 * q) for q in qubits)]
    )


def test_the_identity_needs_no_state():
    result = ql.run(layered(80, 30), observables=[SparsePauliOp("I" * 80, 2.5)], progress=lambda _: None)
    assert (result.expectations.tolist(), result.plan.regions) == ([2.5], ())


def test_tracing_has_a_limit(monkeypatch):
    monkeypatch.setattr(local_terms, "MAX_TRACED_BITS", 10)
    assert "too many" in str(ql.plan(layered(24, 12), observables=["I" * 23 + "Z"], backend="cpu"))


@pytest.mark.parametrize("precision", ["double", "single"])
def test_the_machine_changes_no_bit(precision, assert_same_bits_everywhere):
    observables = sparse_paulis(60, 20, np.random.default_rng(0))
    plan = assert_same_bits_everywhere(layered(60, 4), observables=observables, precision=precision)
    assert len(plan.regions) > 1
