"""Counts of correct and of faulty patterns, narrow and wide."""

import math

import numpy as np
import pytest
import stim
from mbqc_samples import (
    PlainController,
    brickwork,
    ghz,
    measure_all_branches,
    pattern_of,
    random_pattern,
    random_state,
    require,
    table_4,
    with_flipped_bit,
    with_quarter_turns,
)
from qiskit import QuantumCircuit
from qiskit.circuit.random import random_circuit, random_clifford_circuit
from qiskit.quantum_info import Statevector

import qlockstep as ql
from qlockstep.mbqc import MBQCPattern, compile_circuit, sample


@pytest.fixture
def engines(monkeypatch):
    """Those of each simulation."""
    seen, run = [], ql.run

    def watched(circuit, **options):
        result = run(circuit, **options)
        seen.append({region.engine for region in result.plan.regions})
        return result

    monkeypatch.setattr(ql, "run", watched)
    return seen


def assert_follows(counts, probabilities):
    found, shots = np.zeros(len(probabilities)), sum(counts.values())
    for key, count in counts.items():
        found[int(key, 2)] += count
    assert (abs(found - shots * probabilities) <= 5.5 * np.sqrt(shots * probabilities + 1e-9)).all()


def mixture(pattern, state):
    return (abs(measure_all_branches(pattern, state)) ** 2).mean(axis=1)


def marginal(counts, rows):
    found = {}
    for key, count in counts.items():
        own = "".join(key[-1 - row] for row in reversed(rows))
        found[own] = found.get(own, 0) + count
    return found


def rank(keys):
    """The dimension of the smallest affine space that holds the keys."""
    first, *others = (int(key, 2) for key in keys)
    basis = []
    for vector in (first ^ other for other in others):
        for known in basis:
            vector = min(vector, vector ^ known)
        basis += [vector] * bool(vector)
    return len(basis)


def shot_of_the_cluster(pattern, seed):
    """Stim entangles and measures every qubit, two columns at a time."""
    rows, simulator = pattern.num_logical_qubits, stim.TableauSimulator(seed=seed)
    controller, here, there = PlainController(rows), range(rows), range(rows, 2 * rows)
    for column, cells in enumerate(pattern.rounds):
        simulator.cz(*(here[row + up] for at, row in pattern.edges if at == column for up in (0, 1)))
        simulator.reset_x(*there)
        simulator.cz(*(qubit for pair in zip(here, there, strict=True) for qubit in pair))
        for qubit, cell, setting in zip(here, cells, controller.s, strict=True):
            simulator.s_dag(*[qubit] * (round((-1) ** setting * cell.theta / (math.pi / 2)) % 4))
        simulator.h(*here)
        controller.step(cells, list(map(int, simulator.measure_many(*here))))
        here, there = there, here
    return "".join(str(bit ^ x) for bit, x in zip(simulator.measure_many(*here), controller.x, strict=True))[::-1]


def scrambled(rows, layers, seed):
    circuit = QuantumCircuit(rows)
    for layer in range(layers):
        for row in range(layer % 2, rows - 1, 2):
            pair = random_clifford_circuit(2, 5, ["h", "s", "sx", "y", "cx", "cz"], seed=(seed * 99 + layer) * 99 + row)
            circuit.compose(pair, [row, row + 1], inplace=True)
    return circuit


@pytest.mark.parametrize("rows", [40, 200])
def test_a_ghz_pattern_takes_one_run_on_frames(rows, engines):
    counts = sample(compile_circuit(ghz(rows)), 10_000, seed=1)
    assert counts == pytest.approx({"0" * rows: 5000, "1" * rows: 5000}, rel=0.05)
    assert engines == [{"frames"}]


def test_a_correct_pattern_takes_one_run(engines):
    for seed in range(10):
        circuit = random_circuit(4, 4, seed=seed)
        assert_follows(sample(compile_circuit(circuit), 100_000, seed), Statevector(circuit).probabilities())
    assert len(engines) == 10


@pytest.mark.parametrize("share", [0, 0.7, 1])
@pytest.mark.parametrize(("rows", "rounds"), [(1, 7), (2, 4), (3, 3), (4, 2)])
def test_any_pattern_gives_the_mixture_of_the_whole_cluster(rows, rounds, share):
    rng = np.random.default_rng([rows, int(10 * share)])
    for seed in range(5):
        pattern, state = with_quarter_turns(random_pattern(rows, rounds, rng), share, rng), random_state(rows, rng)
        assert_follows(sample(pattern, 1_000_000, seed, initial_state=state), mixture(pattern, state))


@pytest.mark.parametrize("rows", [1, 2])
def test_every_single_wrong_bit_gives_its_mixture(rows):
    circuit, state = QuantumCircuit(rows), random_state(rows, np.random.default_rng(7))
    circuit.u(0.7, 1.1, -0.4, 0) if rows == 1 else circuit.cx(0, 1)
    good = compile_circuit(circuit)
    for column, row, bit in np.ndindex(len(good.rounds), rows, 16):
        if bit != 12 or not good.rounds[column][row].program_word.commutation.add_const:
            pattern = with_flipped_bit(good, column, row, bit)
            assert_follows(sample(pattern, 100_000, 1, initial_state=state), mixture(pattern, state))


@pytest.mark.parametrize("seed", range(2))
def test_a_wide_faulty_clifford_pattern_agrees_with_the_cluster_in_stim(seed, engines):
    """Both are uniform over an affine space, so it is enough that the spaces are equal."""
    pattern, rng = compile_circuit(scrambled(36, 2, seed)), np.random.default_rng(seed)
    correct = rank(sample(pattern, 200, seed))
    for _ in range(25):
        pattern = with_flipped_bit(pattern, rng.integers(len(pattern.rounds)), rng.integers(36), rng.integers(11))
    found, expected = list(sample(pattern, 200, seed)), [shot_of_the_cluster(pattern, shot) for shot in range(55)]
    assert correct < rank(found) == rank(expected) == rank(found + expected) < 36
    assert len(engines) == 2


def test_a_row_without_corrections_is_a_coin_on_any_number_of_rows(engines):
    rows = 300
    words = [[2] * rows, [0 if row % 3 else 0x10 for row in range(rows)]]
    counts = sample(pattern_of(words), 400, seed=1)
    assert rank(counts) == 200
    assert marginal(counts, range(0, rows, 3)) == {"0" * 100: 400}
    assert len(engines) == 1


def test_counts_that_wrong_corrections_spread_too_far_are_refused():
    with pytest.raises(ql.QlockstepError, match=r"corrections are wrong.*fewer shots"):
        sample(pattern_of([[2] * 60, [0] * 60]), 10**13, seed=1)


def test_so_many_wrong_signs_that_each_shot_runs_alone(engines):
    # No setting undoes the byproducts, so each rotation about X has a random sign, and shrinks <Z> by its cosine.
    pattern = pattern_of([[2], [0x10]] * 30, [[0], [0.2]] * 30)
    one = (1 - math.cos(0.2) ** 30) / 2
    assert_follows(sample(pattern, 500, seed=1), np.array([1 - one, one]))
    assert len(engines) == 500


def test_one_other_angle_in_a_scrambled_pattern():
    scramble, middle = scrambled(60, 14, 1), QuantumCircuit(60)
    middle.rx(0.9, 30)
    pattern = compile_circuit(scramble.compose(middle).compose(scramble.inverse()))
    # The circuit is a rotation about one Pauli product, which either flips some bits or does not.
    counts = sample(pattern, 20_000, seed=1, engine="near_clifford")
    assert len(counts) == 2
    assert counts["0" * 60] / 20_000 == pytest.approx(math.cos(0.45) ** 2, abs=0.015)


def test_the_planner_finds_the_near_clifford_engine(engines):
    circuit = scrambled(60, 30, 2)
    circuit.t([5, 30]), circuit.compose(scrambled(60, 4, 3), inplace=True)
    assert sum(sample(compile_circuit(circuit), 100, seed=1).values()) == 100
    assert engines == [{"near_clifford"}]


def test_a_wide_shallow_pattern_takes_a_matrix_product_state(engines):
    circuit, cone = brickwork(150, 3), QuantumCircuit(8)
    for instruction in circuit.data:
        if max(rows := [circuit.find_bit(qubit).index for qubit in instruction.qubits]) < 8:
            cone.append(instruction.operation, rows)
    counts = sample(compile_circuit(circuit), 20_000, seed=1)
    assert_follows(marginal(counts, range(4)), Statevector(cone).probabilities(range(4)))
    assert engines == [{"mps"}]


def test_separate_groups_take_a_state_each(engines):
    circuit, group = QuantumCircuit(60), brickwork(4, 6)
    for first in range(0, 60, 4):
        circuit.compose(group, range(first, first + 4), inplace=True)
    counts = sample(compile_circuit(circuit), 20_000, seed=1)
    assert_follows(marginal(counts, range(52, 56)), Statevector(group).probabilities())
    assert engines == [{"dense"}]


@pytest.mark.parametrize(
    ("readout", "keys"),
    [([[None]], {"0"}), ([[2]], {"0", "1"}), ([[0, None], [], [2, 0, 2]], {"10  010", "10  111"})],
)
def test_keys_follow_the_readout_of_a_faulty_pattern(readout, keys):
    rounds = pattern_of([[2, 2, 2], [0x10, 0, 0]]).rounds
    counts = sample(MBQCPattern(3, rounds, readout=readout), 100, 1, initial_state="001")
    assert (set(counts), sum(counts.values())) == (keys, 100)


def test_threads_and_the_controller_change_no_bit():
    require("iverilog")
    for pattern in compile_circuit(ghz(40)), compile_circuit(brickwork(40, 2)), table_4():
        for own in pattern, with_flipped_bit(with_flipped_bit(pattern, 0, 1, 8), 3, 1, 4):
            first = sample(own, 3000, seed=5, threads=1)
            assert first == sample(own, 3000, seed=5, threads=3) == sample(own, 3000, seed=5, controller="rtl")


def test_progress_rises_and_an_interrupt_ends_a_faulty_run():
    pattern, seen = with_flipped_bit(with_flipped_bit(table_4(), 0, 1, 8), 9, 1, 4), []
    sample(pattern, 1000, 1, progress=seen.append)
    assert (seen, seen[-1]) == (sorted(seen), 1)

    def interrupt(done):
        if done > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sample(random_pattern(3, 40, np.random.default_rng(1)), 10**9, 1, progress=interrupt)


@pytest.mark.parametrize(
    ("rows", "engine", "cause"),
    [(44, "auto", "44 rows needs .*not multiples of pi/2.*'mps'"), (50, "mps", "too entangled.*fewer rows")],
)
def test_what_no_engine_can_hold_is_refused(rows, engine, cause):
    with pytest.raises(ql.QlockstepError, match=cause):
        sample(compile_circuit(brickwork(rows, 24)), 10, seed=1, engine=engine)
