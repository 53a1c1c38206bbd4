"""Save instructions on each kind of state, against the exact density matrix and distribution."""

import pickle
import warnings

import numpy as np
import pytest
import qiskit_aer.library
from noise_oracle import density_matrix, distribution, p_value
from noisy_circuits import random_noisy
from qiskit import QuantumCircuit
from qiskit.circuit.random import random_clifford_circuit
from qiskit.quantum_info import Clifford, Pauli, StabilizerState, random_statevector
from qiskit_aer.noise import pauli_error

import qlockstep as ql
from qlockstep.kernels import _native

SHOTS = 600


def saving(circuit):
    """A gate at the end keeps the measurements before it from being final, as a save does."""
    circuit = circuit.copy()
    circuit.z(circuit.qubits)
    plain = circuit.copy()
    circuit.save_density_matrix()
    return circuit, plain


@pytest.mark.parametrize("engine", ["dense", "density"])
@pytest.mark.parametrize("seed", range(10))
def test_the_mean_over_histories_is_the_density_matrix(seed, engine):
    circuit, plain = saving(random_noisy(seed, 3, 20))
    for own in (circuit, plain):
        own.measure(0, 0)
    result = ql.run(circuit, saved=True, shots=SHOTS, seed=seed, engine=engine)
    # An entry of a density matrix has a standard deviation of at most a half.
    assert abs(result.saved["density_matrix"] - density_matrix(plain)).max() < 4 * 0.5 / SHOTS**0.5
    assert result.saved["density_matrix"].trace() == pytest.approx(1)
    assert p_value(result.counts, distribution(plain)) > 1e-4


def test_jumps_have_their_true_chances():
    circuit = QuantumCircuit(1)
    circuit.ry(2.0, 0)
    for _ in range(4):
        circuit.append(qiskit_aer.noise.amplitude_damping_error(0.2), [0])
    circuit.save_statevector(pershot=True)
    states = np.array(ql.run(circuit, saved=True, shots=4000, seed=1).saved["statevector"])
    assert np.linalg.norm(states, axis=1) == pytest.approx(1)
    assert np.mean(states[:, 1] == 0) == pytest.approx(np.sin(1) ** 2 * (1 - 0.8**4), abs=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_a_tableau_agrees_with_a_statevector_in_each_branch(seed):
    circuit = QuantumCircuit(5, 5)
    for round_ in range(2):
        circuit.compose(random_clifford_circuit(5, 25, seed=seed + 50 * round_), inplace=True)
        circuit.measure(round_, round_)
        with circuit.if_test((round_, 1)):
            circuit.h(4)
    circuit.save_probabilities([3, 0, 4], conditional=True)
    circuit.save_amplitudes_squared(list(range(32)), conditional=True)
    circuit.save_expectation_value(Pauli("XZY"), [2, 3, 4], conditional=True)
    plain = circuit.copy()
    del plain.data[-3:]
    for own in (circuit, plain):
        own.measure(range(5), range(5))
    tableau, vector = (ql.run(circuit, saved=True, shots=SHOTS, seed=1, engine=it) for it in ("frames", "dense"))
    for label, by_outcome in vector.saved.items():
        assert tableau.saved[label].keys() == by_outcome.keys()
        for outcome, value in by_outcome.items():
            assert tableau.saved[label][outcome] == pytest.approx(value, abs=1e-12)
    assert p_value(tableau.counts, distribution(plain)) > 1e-4


def test_pauli_noise_on_a_wide_tableau():
    circuit = QuantumCircuit(70)
    circuit.h(0)
    circuit.cx(range(69), range(1, 70))
    circuit.append(pauli_error([("X", 0.25), ("I", 0.75)]), [69])
    circuit.save_probabilities_dict()
    circuit.save_stabilizer(pershot=True)
    result = ql.run(circuit, saved=True, shots=400, seed=1)
    flipped = [key[0] != key[1] for key in result.saved["memory"]]
    states = {id(rows): StabilizerState(Clifford(rows)) for rows in result.saved["stabilizer"]}
    signs = {key: state.expectation_value(Pauli("ZZ"), [68, 69]) for key, state in states.items()}
    assert [signs[id(rows)] == -1 for rows in result.saved["stabilizer"]] == flipped
    share = np.mean(flipped)
    assert share == pytest.approx(0.25, abs=0.08)
    halves = {0: 1 - share, 2**69 - 1: share, 2**69: share, 2**70 - 1: 1 - share}
    assert result.saved["probabilities"] == pytest.approx({key: both / 2 for key, both in halves.items()})


def test_a_save_in_a_branch_or_a_while_loop_sees_the_shots_that_pass_it():
    circuit = QuantumCircuit(1, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    with circuit.while_loop((0, 1)):
        circuit.save_probabilities(label="mean")
        circuit.save_probabilities(label="sum", unnormalized=True)
        circuit.h(0)
        circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.save_probabilities(label="never")
    saved = ql.run(circuit, saved=True, shots=10_000, seed=1).saved
    assert saved.keys() == {"mean", "sum"}
    assert saved["mean"] == pytest.approx([0, 1])
    assert saved["sum"] == pytest.approx([0, 10_000], abs=600)


@pytest.mark.parametrize("engine", ["dense", "density"])
def test_the_same_bits_everywhere(engine, emulated_gpu, monkeypatch):
    circuit, _ = saving(random_noisy(3, 3, 12))
    circuit.save_expectation_value(Pauli("XYZ"), range(3), pershot=True)

    def bits(**where):
        result = ql.run(circuit, saved=True, shots=6, seed=1, engine=engine, **where)
        return result.counts, {label: np.array(value).tobytes() for label, value in result.saved.items()}

    first = bits(backend="cuda")
    for threads, simd in enumerate(_native.simd_levels(), 1):
        monkeypatch.setenv("QLOCKSTEP_SIMD", simd)
        assert bits(backend="cpu", threads=threads) == first


def bell():
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    circuit.save_statevector()
    circuit.cx(0, 1)
    return circuit


def test_saves_go_with_other_outputs_and_are_never_dropped_silently():
    shares = []
    result = pickle.loads(
        pickle.dumps(ql.run(bell(), saved=True, observables="XX", unitary=True, progress=shares.append))
    )
    assert result.saved["statevector"] == pytest.approx([0.5**0.5, 0.5**0.5, 0, 0])
    assert (result.expectations, result.unitary[3, 0]) == (pytest.approx([1]), pytest.approx(0.5**0.5))
    assert (result.counts, len(result.plan.regions), shares) == (None, 3, sorted(shares))
    with pytest.warns(UserWarning, match="saved=True"):
        assert ql.run(bell(), shots=1).saved is None
    with warnings.catch_warnings(action="error"):
        assert ql.run(bell(), shots=99, saved=False).counts.keys() == {"00", "11"}


def test_a_last_statevector_is_not_copied():
    circuit = QuantumCircuit(24)
    circuit.h(range(24))
    circuit.save_statevector()
    assert ql.plan(circuit, saved=True, backend="cpu").memory_bytes < 1.5 * 16 * 2**24
    circuit.h(0)
    assert ql.plan(circuit, saved=True, backend="cpu").memory_bytes > 2 * 16 * 2**24


def test_a_set_state_without_saves():
    state, circuit = random_statevector(4, seed=1), QuantumCircuit(2, 1, global_phase=1)
    circuit.h(0)
    circuit.set_statevector(state)
    assert ql.run(circuit, statevector=True).statevector.tolist() == state.data.tolist()
    circuit.measure(0, 0)
    circuit.set_statevector(state)
    with pytest.raises(ql.QlockstepError, match="density_matrix=True"):
        ql.run(circuit, statevector=True)
    assert ql.run(circuit, density_matrix=True).density_matrix == pytest.approx(state.to_operator().data)


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (lambda it: it.save_statevector(), {}, "used twice"),
        (lambda it: it.save_probabilities(label="counts"), {}, "taken by the results"),
        (lambda it: it.append(qiskit_aer.library.SaveStatevector(1, "part"), [0]), {}, "without qubit 1"),
        (lambda it: it.save_unitary(), {}, "also saves the statevector"),
        (lambda it: it.save_superop(), {}, "Use save_unitary"),
        (lambda it: it.save_stabilizer(), {}, "cannot save the stabilizer"),
        (lambda it: (it.measure(0, 0), it.save_probabilities()), {}, "needs shots="),
        (lambda it: None, {"engine": "density"}, "cannot save the statevector"),
        (lambda it: None, {"memory_limit": 10}, "for what it saves"),
    ],
)
def test_refusals(edit, options, message):
    circuit = bell()
    edit(circuit)
    with pytest.raises(ql.QlockstepError, match=message):
        ql.run(circuit, saved=True, **options)
