import math

import branch_oracle
import numpy as np
import pytest
from qiskit import QuantumCircuit
from sample_circuits import qasm3, random_dynamic, random_observables, with_feedback

import qlockstep as ql
from qlockstep.errors import RandomStateError, TooManyBranchesError
from qlockstep.kernels import _native


def bits_of(result):
    return list(result.counts.items()), result.expectations.tobytes()


def count_calls(monkeypatch, kernel):
    calls = []
    original = getattr(_native, kernel)

    def counted(*arguments):
        calls.append(None)
        return original(*arguments)

    monkeypatch.setattr(_native, kernel, counted)
    return calls


@pytest.mark.parametrize("seed", range(150))
def test_random_dynamic_circuits_agree_with_the_oracle(seed):
    circuit = random_dynamic(seed)
    observables = random_observables(4, np.random.default_rng(seed))
    probabilities = branch_oracle.distribution(circuit)

    together = ql.run(circuit, shots=20_000, observables=observables, seed=seed)
    np.testing.assert_allclose(together.expectations, branch_oracle.expectations(circuit, observables), atol=1e-12)
    branch_oracle.assert_sampled_from(together.counts, probabilities)
    branch_oracle.assert_sampled_from(ql.run(circuit, shots=20_000, seed=seed).counts, probabilities)

    least = together.plan.memory_bytes
    replayed = ql.run(circuit, shots=20_000, observables=observables, seed=seed, memory_limit=least)
    assert bits_of(replayed) == bits_of(together)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_threads_simd_and_memory_change_no_bit(precision, monkeypatch):
    circuit = with_feedback(16, 2)
    request = {"shots": 3000, "observables": ["XYZI" * 4, "I" * 15 + "Z"], "seed": 5, "precision": precision}
    expected = bits_of(ql.run(circuit, **request, threads=1))

    for threads in (2, 3):
        assert bits_of(ql.run(circuit, **request, threads=threads)) == expected
    least = ql.plan(circuit, **request).memory_bytes
    for limit in (least, least + (16 << 16)):
        assert bits_of(ql.run(circuit, **request, memory_limit=limit)) == expected
    for level in _native.simd_levels():
        monkeypatch.setenv("QLOCKSTEP_SIMD", level)
        result = ql.run(circuit, **request)
        assert (result.plan.simd, bits_of(result)) == (level, expected)


def test_branches_are_stored_if_they_fit_and_replayed_if_not(monkeypatch):
    circuit = with_feedback(8, 2)
    starts, copies = count_calls(monkeypatch, "zero_state"), count_calls(monkeypatch, "copy_state")
    result = ql.run(circuit, observables=["Z" * 8])
    assert (len(starts), len(copies)) == (1, 7)
    ql.run(circuit, observables=["Z" * 8], memory_limit=result.plan.memory_bytes)
    assert (len(starts), len(copies)) == (1 + 8, 7)


def test_a_copy_that_the_system_refuses_is_replayed(monkeypatch):
    def refuse(*_):
        raise MemoryError

    request = {"shots": 500, "observables": ["X" * 8], "seed": 1}
    expected = bits_of(ql.run(with_feedback(8, 2), **request))
    monkeypatch.setattr(_native, "copy_state", refuse)
    assert bits_of(ql.run(with_feedback(8, 2), **request)) == expected


def test_final_measurements_and_trailing_resets_collapse_nothing(monkeypatch):
    collapses = count_calls(monkeypatch, "outcome_weights")
    result = ql.run(qasm3("h q[0]; cx q[0], q[1]; c = measure q; reset q[0];"), shots=100, observables=["ZI", "IZ"])
    assert not collapses
    assert set(result.counts) == {"00", "11"}
    np.testing.assert_allclose(result.expectations, [0, 1], atol=1e-15)


def test_one_shot_runs_have_the_statistics_of_one_long_run():
    circuit = QuantumCircuit(2, 2)
    circuit.ry(1.0, 0)
    circuit.cx(0, 1)
    circuit.reset(1)
    circuit.h(1)
    circuit.measure([0, 1], [0, 1])
    keys = [key for seed in range(600) for key in ql.run(circuit, shots=1, seed=seed).counts]
    probabilities = branch_oracle.distribution(circuit)
    branch_oracle.assert_sampled_from({key: keys.count(key) for key in set(keys)}, probabilities)
    branch_oracle.assert_sampled_from(ql.run(circuit, shots=600, seed=0).counts, probabilities)


def test_thousands_of_random_measurements_in_a_row():
    circuit = QuantumCircuit(1, 3000)
    for clbit in range(3000):
        circuit.h(0)
        circuit.measure(0, clbit)
    counts = ql.run(circuit, shots=2, seed=0).counts
    assert len(counts) == 2
    assert all(1350 < key.count("1") < 1650 for key in counts)


def test_a_condition_on_a_register_wider_than_a_word():
    circuit = QuantumCircuit(2, 100)
    circuit.h(0)
    circuit.measure(0, 99)
    with circuit.if_test((circuit.cregs[0], 1 << 99)):
        circuit.x(1)
    circuit.measure(1, 0)
    assert set(ql.run(circuit, shots=100, seed=0).counts) == {"0" * 100, "1" + "0" * 98 + "1"}


def test_a_taken_branch_with_an_empty_body_goes_on():
    text = qasm3("x q[0]; c[0] = measure q[0]; if (c[0]) {} else { x q[1]; } x q[1]; c[1] = measure q[1];")
    assert ql.run(text, shots=5).counts == {"11": 5}


def test_initialize_after_entanglement_leaves_the_partner_mixed():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.initialize([0.6, 0.8], 1)
    np.testing.assert_allclose(ql.run(circuit, observables=["XI", "ZZ", "IX"]).expectations, [0.96, 0, 0], atol=1e-14)


@pytest.mark.parametrize("ending", ["reset q[1];", "c[0] = measure q[1]; h q[1];", "c[0] = measure q[1]; if (c[0]) {}"])
def test_a_statevector_that_depends_on_an_outcome_is_refused(ending):
    with pytest.raises(RandomStateError) as caught:
        ql.run(qasm3("ry(1) q[1]; " + ending), statevector=True)
    assert caught.value.qubit == 1
    assert caught.value.probability_of_one == pytest.approx(math.sin(0.5) ** 2)


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-14), ("single", 1e-6)])
def test_certain_outcomes_leave_one_statevector(precision, tolerance):
    clean_ancilla = "h q[0]; cry(0.3) q[0], q[1]; cry(0.4) q[0], q[1]; cry(-0.7) q[0], q[1]; reset q[1];"
    feedback = "x q[1]; c[1] = measure q[1]; if (c[1]) s q[0]; reset q[1]; c[0] = measure q[0];"
    result = ql.run(qasm3(clean_ancilla + feedback), statevector=True, shots=100, precision=precision, seed=0)
    np.testing.assert_allclose(result.statevector, np.array([1, 1j, 0, 0]) / math.sqrt(2), atol=tolerance)
    assert set(result.counts) == {"10", "11"}


def test_the_limit_on_branches_binds_expectations_but_not_shots(monkeypatch):
    monkeypatch.setattr("qlockstep.engines.branching.walk.MAX_BRANCHES", 8)
    eight, sixteen = (qasm3("h q[0]; c[0] = measure q[0];" * turns + "h q[0];") for turns in (3, 4))
    assert ql.run(eight, observables=["IX"]).expectations == pytest.approx([0])
    assert sum(ql.run(sixteen, shots=1000).counts.values()) == 1000
    with pytest.raises(TooManyBranchesError) as caught:
        ql.run(sixteen, observables=["IX"])
    assert caught.value.limit == 8
