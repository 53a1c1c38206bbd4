import numpy as np
import pytest
from mbqc_samples import (
    all_outcomes,
    distance,
    measure_all_branches,
    measure_cluster,
    pattern_of,
    random_pattern,
    random_state,
    table_4,
    table_4_circuit,
    whole_cluster,
    with_flipped_bit,
    with_quarter_turns,
)
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qlockstep import QlockstepError
from qlockstep.mbqc import compile_circuit, replay, sample, simulate


def rotation():
    circuit = QuantumCircuit(1)
    circuit.u(0.7, 1.1, -0.4, 0)
    return circuit


@pytest.mark.parametrize(("num_rows", "num_rounds"), [(1, 12), (2, 6), (3, 4), (4, 3)])
def test_the_shortcut_equals_the_whole_cluster_for_any_pattern(num_rows, num_rounds):
    rng = np.random.default_rng(num_rows)
    for seed in range(6):
        pattern, state = random_pattern(num_rows, num_rounds, rng), random_state(num_rows, rng)
        if seed % 2:
            pattern = with_quarter_turns(pattern, 0.7, rng)
        result = simulate(pattern, seed=seed, initial_state=state)
        assert distance(result.statevector, measure_cluster(whole_cluster(pattern, state), pattern, result)) < 1e-12


def test_every_branch_of_a_rotation():
    state = random_state(1, np.random.default_rng(4))
    pattern, expected = compile_circuit(rotation()), Statevector(state).evolve(rotation())
    for outcomes in all_outcomes(pattern):
        assert distance(simulate(pattern, initial_state=state, outcomes=outcomes).statevector, expected) < 1e-12


@pytest.mark.parametrize("qubits", [(0, 1), (1, 0)])
def test_every_branch_of_a_cnot_on_the_whole_cluster(qubits):
    circuit, state = QuantumCircuit(2), random_state(2, np.random.default_rng(5))
    circuit.cx(*qubits)
    pattern, expected = compile_circuit(circuit), Statevector(state).evolve(circuit).data
    cluster = whole_cluster(pattern, state)
    for outcomes in all_outcomes(pattern):
        assert distance(measure_cluster(cluster, pattern, replay(pattern, outcomes)), expected) < 1e-12


@pytest.mark.parametrize("rotates_first", [True, False])
def test_all_million_branches_of_a_random_circuit_on_the_whole_cluster(rotates_first):
    rng = np.random.default_rng(int(rotates_first))
    rotations, cnot, state = QuantumCircuit(2), QuantumCircuit(2), random_state(2, rng)
    for qubit in 0, 1:
        rotations.u(*rng.uniform(-3, 3, 3), qubit)
    cnot.cx(int(rotates_first), int(not rotates_first))
    circuit = rotations.compose(cnot, front=not rotates_first)
    outputs = measure_all_branches(compile_circuit(circuit), state)
    expected = Statevector(state).evolve(circuit).data
    aligned = outputs * np.exp(-1j * np.angle(expected.conj() @ outputs))
    assert outputs.shape == (4, 2**20)
    assert np.linalg.norm(aligned - expected[:, None], axis=0).max() < 1e-12


@pytest.mark.parametrize(
    ("column", "row", "bit"),
    [(0, 1, 1), (0, 1, 8), (1, 1, 4), (2, 1, 6), (3, 1, 12), (3, 1, 13), (3, 0, 14), (4, 1, 0), (6, 1, 15)],
)
def test_a_flipped_control_bit_breaks_the_state(column, row, bit):
    state = random_state(2, np.random.default_rng(6))
    expected = Statevector(state).evolve(table_4_circuit())

    def worst(pattern):
        return max(distance(simulate(pattern, seed, state).statevector, expected) for seed in range(12))

    assert worst(table_4()) < 1e-12
    assert worst(with_flipped_bit(table_4(), column, row, bit)) > 1e-2


@pytest.mark.parametrize("label", ["0+", "1r", "-l"])
def test_a_label_is_qiskit_s_state(label):
    expected = Statevector.from_label(label).evolve(table_4_circuit())
    assert distance(simulate(table_4(), 1, label).statevector, expected) < 1e-12


def test_a_seed_repeats_a_run():
    first = simulate(table_4())
    again = simulate(table_4(), seed=first.seed)
    assert again == first == replay(table_4(), first.outcomes)
    assert again.statevector.tobytes() == first.statevector.tobytes()
    assert simulate(table_4(), seed=1) != simulate(table_4(), seed=2)
    assert sample(table_4(), 500, seed=3) == sample(table_4(), 500, seed=3)


def test_a_seed_gives_the_same_outcomes_in_every_release():
    assert "".join(str(bit) for bits in simulate(table_4(), seed=7).outcomes for bit in bits) == "01101000100101110111"


def test_counts_are_corrected_and_keyed_as_the_circuit_measures():
    text = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; creg a[2]; creg b[1]; h q[0]; cx q[0], q[2]; x q[1];'
    assert sample(compile_circuit(text), 10**5, seed=1) == pytest.approx({"010": 5e4, "111": 5e4}, rel=0.02)
    measured = compile_circuit(text + "measure q[1] -> b[0]; measure q[2] -> a[1];")
    assert sample(measured, 4000, seed=1) == pytest.approx({"1 00": 2000, "1 10": 2000}, rel=0.1)


@pytest.mark.parametrize("num_rounds", [2, 18])
def test_a_broken_pattern_gives_its_mixture(num_rounds):
    wire = pattern_of([[0x0002], [0x0010]] * (num_rounds // 2))
    assert sample(wire, 200, seed=8) == {"0": 200}
    assert sample(with_flipped_bit(wire, 1, 0, 4), 200, seed=8) == pytest.approx({"0": 100, "1": 100}, abs=30)


def test_progress_rises_to_one():
    for job in (
        lambda report: simulate(table_4(), progress=report),
        lambda report: sample(table_4(), 5, progress=report),
    ):
        seen = []
        job(seen.append)
        assert seen == sorted(seen)
        assert seen[-1] == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: simulate(table_4(), seed=-1), "seed"),
        (lambda: simulate(table_4(), initial_state=[1, 0]), r"2\*\*2 amplitudes"),
        (lambda: simulate(table_4(), initial_state=[1, 1, 0, 0]), "norm 1.414"),
        (lambda: simulate(table_4(), initial_state=[np.nan] * 4), "norm nan"),
        (lambda: simulate(table_4(), initial_state="+"), "label of length 2"),
        (lambda: simulate(table_4(), controller="fpga"), "'rtl'"),
        (lambda: simulate(table_4_circuit()), "compile_circuit"),
        (lambda: simulate(pattern_of([[2] * 60])), "fewer rows, or ask only for counts"),
        (lambda: sample(table_4(), 0), "shots"),
        (lambda: sample(table_4(), 1, engine="fpga"), "'near_clifford'"),
        (lambda: sample(table_4(), 1, engine="frames"), "not a Clifford gate"),
    ],
)
def test_a_bad_request_is_refused(call, cause):
    with pytest.raises(QlockstepError, match=cause):
        call()
