from functools import partial
from itertools import combinations, pairwise

import numpy as np
import pytest
from planner_circuits import TWO_QUBIT_GATES, WIDER_GATES, blocks, pauli, qiskit_expectations, shuffled_groups
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector, random_statevector
from sample_circuits import random_observables

import qlockstep as ql
from qlockstep.engines.registry import ENGINES
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.planner import outline
from qlockstep.planner.strategies import cutting
from qlockstep.planner.strategies.direct import Direct
from qlockstep.planner.strategies.fragments import cut_into


@pytest.fixture
def run_cut(monkeypatch):
    """Cuts along the given groups, whatever that costs."""

    def run(circuit, groups, observables):
        def cut(task, *_):
            fragments = cut_into(task.before_final_measurements(), groups, circuit.num_qubits)
            return cutting.CutAndRecombine(task, fragments, partial(Direct.of, engines=ENGINES)), ()

        with monkeypatch.context() as patch:
            patch.setattr(outline, "choose_strategy", cut)
            return ql.run(circuit, observables=observables)

    return run


def bridged(groups, bridges, layers):
    """Blocks, then the gates `bridges`, then blocks again."""
    circuit = blocks(groups, layers)
    for gate, qubits in bridges:
        circuit.append(gate, qubits)
    return circuit.compose(blocks(groups, layers))


def cz_bridges(groups, count):
    cz = TWO_QUBIT_GATES["cz"](None)
    return [(cz, [left[2 * i], right[2 * i + 1]]) for left, right in pairwise(groups) for i in range(count)]


def links_of(plan):
    return [int(region.reasons[0].split("has ")[1].split()[0]) for region in plan.regions]


@pytest.mark.parametrize("name", [*TWO_QUBIT_GATES, *WIDER_GATES])
@pytest.mark.parametrize("qubits", [[1, 2, 4], [3, 0, 1], [2, 3, 5]])
def test_any_gate_can_be_cut(name, qubits, run_cut):
    rng = np.random.default_rng(0)
    groups = [[0, 1], [2, 3], [4, 5]]
    gate = (TWO_QUBIT_GATES | WIDER_GATES)[name](rng)
    circuit = bridged(groups, [(gate, qubits[: gate.num_qubits])], 2)
    observables = random_observables(6, rng)
    values = run_cut(circuit, groups, observables).expectations
    np.testing.assert_allclose(values, qiskit_expectations(circuit, observables), atol=1e-13)


@pytest.mark.parametrize("seed", range(30))
def test_random_cuts_agree_with_qiskit_and_with_one_state(seed, run_cut, run_direct):
    rng = np.random.default_rng(seed)
    groups = shuffled_groups([2, *rng.integers(1, 3, rng.integers(1, 4))], rng)
    circuit = blocks(groups[1:], 2, qubits=sum(map(len, groups)))
    circuit.initialize(random_statevector(4, seed=seed), groups[0])
    for name in rng.choice(list(TWO_QUBIT_GATES), 3):
        circuit.append(TWO_QUBIT_GATES[name](rng), rng.permutation(circuit.num_qubits)[:2].tolist())
        if rng.integers(2):
            circuit.compose(blocks(groups, 1), inplace=True)
    observables = random_observables(circuit.num_qubits, rng)[-7:]
    expected = qiskit_expectations(circuit, observables)
    circuit.measure_all()
    values = run_cut(circuit, groups, observables).expectations
    np.testing.assert_allclose(values, expected, atol=1e-13)
    np.testing.assert_allclose(values, run_direct(circuit, observables=observables).expectations, atol=1e-13)


@pytest.mark.parametrize(("between", "links"), [("rz", 1), ("ry", 2)])
def test_gates_share_a_link_until_its_qubit_is_flipped(between, links, run_cut):
    circuit = blocks([[0, 1], [2, 3]], 2)
    circuit.cx(1, 2)
    getattr(circuit, between)(0.7, 1)
    circuit.cx(1, 3)
    result = run_cut(circuit, [[0, 1], [2, 3]], ["XYXZ", "ZZYX"])
    assert links_of(result.plan) == [links, links]
    np.testing.assert_allclose(result.expectations, qiskit_expectations(circuit, ["XYXZ", "ZZYX"]), atol=1e-14)


def test_the_planner_s_own_cut_agrees_with_one_state(run_direct):
    groups = shuffled_groups([11, 11], np.random.default_rng(0))
    circuit = bridged(groups, cz_bridges(groups, 2), 12)
    observables = ["Z" * 22, "XY" * 11, pauli(22, {groups[0][0]: "X", groups[1][1]: "Z"})]
    result = ql.run(circuit, observables=observables)
    assert result.plan.strategy == "cut_and_recombine"
    np.testing.assert_allclose(
        result.expectations, run_direct(circuit, observables=observables).expectations, atol=1e-13
    )


def test_forty_qubits_against_the_sum_over_the_terms_of_their_gates():
    groups = shuffled_groups([10] * 4, np.random.default_rng(1))
    half = [blocks([range(10)], 10)] * 4
    circuit = QuantumCircuit(40)
    for group, block in zip(groups, half, strict=True):
        circuit.compose(block, group, inplace=True)
    first = circuit.copy()
    circuit.cz([group[0] for group in groups[:-1]], [group[9] for group in groups[1:]])
    circuit.compose(first, inplace=True)

    # CZ = |0><0| I + |1><1| Z, so the state is a chain of matrices over those terms.
    bits = np.arange(1024)
    start = Statevector(half[0]).data
    signs = np.array([(-1) ** int(index).bit_count() for index in bits])
    chain = np.ones((1, 1))
    for place in range(4):
        incoming = [np.ones(1024), 1 - 2 * (bits >> 9)][: 1 + (place > 0)]
        outgoing = [1 - bits % 2, bits % 2] if place < 3 else [np.ones(1024)]
        states = np.array([[Statevector(start * a * b).evolve(half[0]).data for b in outgoing] for a in incoming])
        chain = np.einsum("ac,abi,cdi,i->bd", chain, states.conj(), states, signs)

    result = ql.run(circuit, observables=["Z" * 40])
    assert (result.plan.strategy, len(result.plan.regions)) == ("cut_and_recombine", 4)
    np.testing.assert_allclose(result.expectations, chain[0].real, rtol=1e-9)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("sizes", "bridges"), [([20, 20], 3), ([22, 14], 1), ([18] * 5, 2)])
def test_the_search_finds_sparse_groups_under_any_numbering(sizes, bridges, seed):
    rng = np.random.default_rng(seed)
    groups = shuffled_groups(sizes, rng)
    circuit = QuantumCircuit(sum(sizes))
    for layer in range(8):
        circuit.rx(0.3, circuit.qubits)
        for group in groups:
            order = rng.permutation(group).tolist()
            circuit.cz(order[::2], order[1::2])
        for gate, qubits in cz_bridges(groups, bridges) * (layer == 4):
            circuit.append(gate, qubits)
    plan = ql.plan(circuit, observables=["X" * sum(sizes)], memory_limit=2**40)
    assert sorted(region.qubits for region in plan.regions) == sorted(tuple(sorted(group)) for group in groups)


def test_a_long_chain_has_more_links_than_one_step_may():
    circuit = QuantumCircuit(200)
    circuit.h(0)
    circuit.cx(range(199), range(1, 200))
    result = ql.run(circuit, observables=["X" * 200, "YY" + "X" * 198, "Z" + "I" * 198 + "Z"], engine="dense")
    assert sum(links_of(result.plan)) > 2 * cutting.MAX_LINKS
    np.testing.assert_allclose(result.expectations, [1, -1, 1], atol=1e-12)


def test_too_many_cut_terms_leave_one_state():
    groups = [range(20), range(20, 40)]
    cz = TWO_QUBIT_GATES["cz"](None)
    circuit = bridged(groups, [(cz, [qubit, qubit + 20]) for qubit in range(cutting.MAX_LINKS + 1)], 20)
    plan = ql.plan(circuit, observables=["X" * 40], memory_limit=2**50, backend="cpu")
    assert plan.strategy == "direct"
    assert f"{cutting.MAX_CUT_TERMS:,} cut terms" in str(plan)


@pytest.mark.parametrize("more", [{"shots": 1}, {"statevector": True}])
def test_only_expectations_are_cut(more):
    groups = [range(20), range(20, 40)]
    circuit = bridged(groups, cz_bridges(groups, 1), 4)
    with pytest.raises(NotEnoughMemoryError):
        ql.plan(circuit, observables=["X" * 40], engine="dense", memory_limit=2**33, **more)


def test_a_dynamic_circuit_is_not_cut():
    groups = [range(13), range(13, 26)]
    circuit = bridged(groups, cz_bridges(groups, 1), 8)
    circuit.reset(0)
    plan = ql.plan(circuit, observables=["X" * 26], memory_limit=2**33, backend="cpu")
    assert plan.strategy == "direct"
    assert "reset" in str(plan)


def test_the_strategy_ignores_the_memory_limit():
    circuit = QuantumCircuit(30)
    for pair in combinations(range(30), 2):
        circuit.rxx(0.1, *pair)
    groups = [range(15), range(15, 30)]
    for own, strategy in ((circuit, "direct"), (bridged(groups, cz_bridges(groups, 3), 15), "cut_and_recombine")):
        plan = ql.plan(own, observables=["Z" * 30], memory_limit=2**50, backend="cpu")
        assert plan.strategy == strategy
        with pytest.raises(NotEnoughMemoryError):
            ql.plan(own, observables=["Z" * 30], memory_limit=plan.memory_bytes - 1, backend="cpu")


@pytest.mark.parametrize("precision", ["double", "single"])
def test_the_machine_changes_no_bit(precision, assert_same_bits_everywhere):
    groups = shuffled_groups([13, 12, 13], np.random.default_rng(2))
    circuit = bridged(groups, cz_bridges(groups, 1), 12)
    plan = assert_same_bits_everywhere(circuit, observables=["XZ" * 19, "Z" * 38], precision=precision)
    assert plan.strategy == "cut_and_recombine"
