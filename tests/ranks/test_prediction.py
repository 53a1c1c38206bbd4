"""`plan(ranks=)`, which needs no MPI. test_same_bits.py holds it against real runs."""

import numpy as np
import pytest
import rank_circuits
from qiskit import QuantumCircuit
from sample_circuits import layered

import qlockstep as ql
from qlockstep.bench.families.gates import random_grid
from qlockstep.engines.tiles.split.layout import Layout
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.hardware.cores import shared_cores


def test_a_state_that_fits_no_machine_is_predicted():
    plan = ql.plan(random_grid(40, np.random.default_rng(0)), shots=1000, ranks=1024)
    assert 16 << 30 < plan.memory_bytes < 1.15 * (16 << 30) + 300e6
    assert 0 < plan.sent_bytes < plan.exchanges * (16 << 30)
    assert f"ranks=1024 exchanges={plan.exchanges} " in str(plan)
    with pytest.raises(NotEnoughMemoryError, match="16 GiB for each of 1,024 slices of 40 qubits"):
        ql.plan(layered(40, 2), shots=1000, ranks=1024, memory_limit=8 << 30, engine="dense")


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_random_grid_sends_under_twelve_slices(precision):
    plan = ql.plan(random_grid(26, np.random.default_rng(1)), statevector=True, precision=precision, ranks=8)
    assert plan.sent_bytes < 12 * (8 if precision == "single" else 16) << 23


def test_diagonal_gates_and_controls_on_rank_qubits_send_nothing():
    circuit = layered(17, 2)
    wider = QuantumCircuit(19).compose(circuit)
    for qubit in range(17):
        wider.cry(0.4, 17 + qubit % 2, qubit, ctrl_state=0)
        wider.rzz(0.3, 18 - qubit % 2, qubit)
    plan = ql.plan(wider, shots=10, ranks=4)
    assert (plan.regions[0].ranks, plan.exchanges) == (4, 0)


def test_a_branching_circuit_says_that_one_branch_is_counted():
    plan = ql.plan(rank_circuits.until_zero(20), shots=10, engine="dense", ranks=4)
    assert plan.exchanges > 0
    assert "one branch" in str(plan)


@pytest.mark.parametrize("ranks", [0, 3, 1000, 2.0, "4", True, 2**31])
def test_bad_numbers_of_ranks(ranks):
    with pytest.raises(RequestError, match="ranks must be"):
        ql.plan(layered(2, 1), ranks=ranks)


@pytest.mark.parametrize("seed", range(20))
def test_any_order_is_restored_in_two_exchanges(seed):
    rng = np.random.default_rng(seed)
    rank_bits = int(rng.integers(1, 13))
    layout = Layout(16 + rank_bits, rank_bits)
    layout.qubits[4:], layout.live = rng.permutation(layout.qubits[4:]).tolist(), -1
    held = layout.qubits.copy()
    swaps = list(layout.restore_ranks())
    for inner, bit in (pair for swap in swaps for pair in swap.pairs):
        held[inner], held[16 + bit] = held[16 + bit], held[inner]
    assert [held[position] for position in layout.restore_slice()] + held[16:] == list(range(16 + rank_bits))
    assert len(swaps) <= 2


def test_ranks_divide_the_cores_that_they_have_in_common(tmp_path):
    all_eight, halves = set(range(8)), [{0, 1, 2, 3}, {4, 5, 6, 7}]
    assert shared_cores(all_eight, [all_eight] * 4, tmp_path) == 2
    assert shared_cores(all_eight, [all_eight] * 16, tmp_path) == 1
    assert shared_cores(halves[0], halves, tmp_path) == 4
    assert shared_cores(halves[0], halves * 2, tmp_path) == 2
