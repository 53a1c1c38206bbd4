import math
import tracemalloc
from collections import Counter

import branch_oracle
import numpy as np
import pytest
from planner_circuits import blocks, pauli, qiskit_expectations, shuffled_groups
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.quantum_info import Statevector, random_statevector
from sample_circuits import layered, qasm3, random_dynamic, random_observables

import qlockstep as ql
from qlockstep.errors import EndlessLoopError, NotEnoughMemoryError, RandomStateError


def regions_of(plan):
    return sorted(region.qubits for region in plan.regions)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-13), ("single", 1e-5)])
def test_every_output_agrees_with_qiskit_and_with_one_state(seed, precision, tolerance, eager, run_direct):
    rng = np.random.default_rng(seed)
    *groups, _idle = shuffled_groups([*rng.integers(1, 4, 3), rng.integers(3)], rng)
    circuit = blocks(groups, 3, qubits=sum(map(len, groups)) + len(_idle))
    observables = random_observables(circuit.num_qubits, rng)
    request = {"shots": 20_000, "observables": observables, "statevector": True, "seed": seed, "precision": precision}

    result, direct = ql.run(circuit, **request), run_direct(circuit, **request)
    assert (result.plan.strategy, direct.plan.strategy) == ("factorized", "direct")
    assert regions_of(result.plan) == sorted(tuple(sorted(group)) for group in groups)
    assert result.statevector.dtype == direct.statevector.dtype
    for state in (Statevector(circuit).data, direct.statevector):
        np.testing.assert_allclose(result.statevector, state, atol=tolerance)
    for values in (qiskit_expectations(circuit, observables), direct.expectations):
        np.testing.assert_allclose(result.expectations, values, atol=tolerance)
    assert sum(result.counts.values()) == 20_000
    branch_oracle.assert_sampled_from(result.counts, Statevector(circuit).probabilities_dict())


@pytest.mark.parametrize("seed", range(25))
def test_two_dynamic_circuits_side_by_side_are_independent(seed, eager):
    halves = random_dynamic(seed), random_dynamic(seed + 100)
    registers = [ClassicalRegister(bits=register[:]) for half in halves for register in half.cregs]
    circuit = QuantumCircuit(QuantumRegister(8), *(register for half in halves for register in half.cregs))
    circuit.compose(halves[0], [0, 2, 4, 6], [*registers[0], *registers[1]], inplace=True)
    circuit.compose(halves[1], [1, 3, 5, 7], [*registers[2], *registers[3]], inplace=True)
    labels = [random_observables(4, np.random.default_rng([seed, half]))[4:-1] for half in range(2)]
    woven = ["".join(high + low for low, high in zip(*pair, strict=True)) for pair in zip(*labels, strict=True)]
    means = math.prod(map(branch_oracle.expectations, halves, labels))
    low, high = map(branch_oracle.distribution, halves)
    joint = {f"{second} {first}": low[first] * high[second] for first in low for second in high}

    result = ql.run(circuit, shots=20_000, observables=woven, seed=seed, engine="dense")
    assert result.plan.strategy == "factorized"
    np.testing.assert_allclose(result.expectations, means, atol=1e-12)
    np.testing.assert_allclose(ql.run(circuit, observables=woven, engine="dense").expectations, means, atol=1e-12)
    branch_oracle.assert_sampled_from(result.counts, joint)
    branch_oracle.assert_sampled_from(ql.run(circuit, shots=20_000, seed=seed, engine="dense").counts, joint)


@pytest.mark.parametrize(
    ("middle", "regions"),
    [
        ("barrier q;", [(0,), (1,), (2,)]),
        ("c[0] = measure q[0]; if (c[0]) x q[2];", [(0, 2), (1,)]),
        ("c[1] = measure q[0];", [(0, 1), (2,)]),
        ("c[0] = measure q[0]; c[2] = !c[0];", [(0, 2), (1,)]),
        ("ctrl @ gphase(1) q[1]; gphase(2);", [(0,), (1,), (2,)]),
    ],
)
def test_conditions_stores_and_shared_clbits_join_regions(middle, regions, eager, without_lanes):
    assert regions_of(ql.plan(qasm3(f"h q; {middle} c = measure q;", 3, 3), shots=10, engine="dense")) == regions


def test_a_hundred_qubits_in_five_groups():
    groups = shuffled_groups([20] * 5, np.random.default_rng(0))
    circuit = QuantumCircuit(100)
    for group in groups:
        circuit.h(group[0])
        circuit.cx(group[:-1], group[1:])
    observables = ["X" * 100, pauli(100, {groups[0][0]: "Z"})]
    result = ql.run(circuit, shots=16_000, observables=observables, seed=0, engine="dense")
    assert (result.plan.strategy, len(result.plan.regions)) == ("factorized", 5)
    np.testing.assert_allclose(result.expectations, [1, 0], atol=1e-13)
    masks = [sum(1 << qubit for qubit in group) for group in groups]
    keys = [sum(mask for place, mask in enumerate(masks) if choice >> place & 1) for choice in range(32)]
    branch_oracle.assert_sampled_from(result.counts, {f"{key:0100b}": 1 / 32 for key in keys})


def test_a_thousand_tiny_regions_are_uncorrelated_and_print_briefly():
    circuit = QuantumCircuit(2000)
    circuit.h(range(1000))
    circuit.cx(range(1000), range(1000, 2000))
    reports = []
    result = ql.run(circuit, shots=400, seed=0, engine="dense", progress=reports.append)
    assert len(result.plan.regions) == 1000
    assert len(str(result.plan).splitlines()) < 16
    assert reports == sorted(reports)
    assert len(result.counts) == 400
    assert all(key[:1000] == key[1000:] for key in result.counts)
    signs = np.array([[1 if bit == "1" else -1 for bit in key[:1000]] for key in result.counts])
    correlations = signs.T @ signs / 400 - np.eye(1000)
    assert abs(correlations).max() < 6 / math.sqrt(400)
    # Regions that shared their random numbers would all have one tally.
    assert signs.sum(axis=0).std() == pytest.approx(math.sqrt(400), rel=0.1)


def test_the_pairing_of_two_shots_is_fair(eager):
    outcomes = Counter(
        " ".join(sorted(Counter(ql.run(qasm3("h q;"), shots=2, seed=seed).counts).elements())) for seed in range(800)
    )
    keys = ["00", "01", "10", "11"]
    expected = {f"{a} {b}": (1 if a == b else 2) / 16 for a in keys for b in keys if a <= b}
    branch_oracle.assert_sampled_from(outcomes, expected)


def test_a_group_that_nothing_asks_about_is_not_run():
    circuit = QuantumCircuit(61, 2).compose(layered(60, 2), range(1, 61))
    circuit.x(0)
    circuit.measure(0, 1)
    result = ql.run(circuit, shots=7)
    assert (result.counts, regions_of(result.plan)) == ({"10": 7}, [(0,)])


@pytest.mark.parametrize("request_", [{"shots": 5}, {"observables": ["IZ"]}, {"observables": ["II"]}])
def test_an_endless_loop_is_reported_from_any_group(request_, eager):
    with pytest.raises(EndlessLoopError):
        ql.run(qasm3("h q; c[0] = measure q[0]; while (!c[1]) { x q[1]; }"), **request_)


def test_a_random_outcome_in_one_region_leaves_no_statevector(eager):
    with pytest.raises(RandomStateError) as caught:
        ql.run(qasm3("h q; reset q[1];"), statevector=True)
    assert caught.value.qubit == 1


def test_prepared_states_stay_whole(eager):
    circuit = QuantumCircuit(5)
    circuit.initialize(random_statevector(4, seed=1), [3, 0])
    circuit.initialize(random_statevector(8, seed=2), [4, 1, 2])
    result = ql.run(circuit, statevector=True)
    assert regions_of(result.plan) == [(0, 3), (1, 2, 4)]
    np.testing.assert_allclose(result.statevector, Statevector(circuit).data, atol=1e-14)


def test_each_region_has_its_own_limit_on_branches():
    text = qasm3("for int i in [1:3] { h q; c = measure q; } h q;", 8, 8)
    assert ql.run(text, observables=["X" * 8, "Z" * 8]).expectations == pytest.approx([0, 0])


@pytest.mark.parametrize("precision", ["double", "single"])
def test_the_machine_changes_no_bit(precision, assert_same_bits_everywhere):
    circuit = blocks(shuffled_groups([15, 2, 1], np.random.default_rng(1)), 12, qubits=19)
    request = {"shots": 2000, "observables": ["IXYZ" + "ZXY" * 5], "statevector": True, "precision": precision}
    assert assert_same_bits_everywhere(circuit, **request).strategy == "factorized"


def test_the_budget_covers_the_pairing_of_shots():
    circuit = blocks(shuffled_groups([10] * 8, np.random.default_rng(0)), 2)
    allowed = ql.plan(circuit, shots=30_000).memory_bytes - ql.plan(circuit).memory_bytes
    tracemalloc.start()
    ql.run(circuit, shots=30_000, seed=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < allowed
    with pytest.raises(NotEnoughMemoryError, match="fewer shots"):
        ql.plan(circuit, shots=10**9, memory_limit=2**33)


def test_the_statevector_of_small_regions_still_needs_its_memory():
    with pytest.raises(NotEnoughMemoryError, match="no statevector"):
        ql.plan(blocks([range(20), range(20, 40)], 2), statevector=True, memory_limit=2**33)
