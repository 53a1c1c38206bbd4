"""The compiler's savings, counted in steps and passes. test_run.py checks that they keep the answer."""

import numpy as np
import pytest
from kernels.gate_oracle import compiled, expected_state, kernel_state, random_gates, random_state

from qlockstep.circuit.gates import Gate, GateKind

K = GateKind


def cx(control, target):
    return Gate(K.X, (target,), (), (control,))


def test_classical_arithmetic_is_done_while_compiling():
    gates = [Gate(K.X, (0,)), Gate(K.X, (1,))] + [Gate(K.X, (q + 2,), (), (q, q + 1)) for q in range(8)] * 2
    assert compiled(gates, 10).multiply_adds == 0
    assert np.array_equal(kernel_state(gates, 10), expected_state(gates, 10))


def test_a_decomposed_toffoli_gate_needs_no_flip():
    t, tdg = (lambda q: Gate(K.T, (q,))), (lambda q: Gate(K.TDG, (q,)))
    gates = [cx(1, 2), tdg(2), cx(0, 2), t(2), cx(1, 2), tdg(2), cx(0, 2), t(1), t(2), cx(0, 1), t(0), tdg(1), cx(0, 1)]
    assert compiled(gates, 3, live=7).steps == 1
    start = random_state(np.random.default_rng(0), 3)
    assert np.allclose(kernel_state(gates, 3, start), start * [1, 1, 1, 1, 1, 1, 1, -1], atol=1e-15, rtol=0)


@pytest.mark.parametrize("seed", range(20))
def test_phases_between_two_hadamards_become_a_flip_just_where_they_are_one(seed):
    rng = np.random.default_rng(seed)
    gates = []
    for _ in range(12):
        target, *controls = rng.permutation(5)[: rng.integers(2, 6)].tolist()
        closed = rng.integers(len(controls) + 1)
        phase = Gate(
            rng.choice([K.Z, K.Z, K.Z, K.S]), (target,), (), tuple(controls[:closed]), tuple(controls[closed:])
        )
        between = random_gates(rng, 5, rng.integers(2), (K.T, K.X, K.H))
        gates += [Gate(K.H, (target,)), phase, *between, Gate(K.H, (target,))]
    for start in (None, random_state(rng, 5)):
        assert np.allclose(kernel_state(gates, 5, start), expected_state(gates, 5, start), atol=1e-14, rtol=0)


def test_a_toffoli_gate_between_hadamards_is_a_flip():
    gates = [Gate(K.H, (2,)), Gate(K.Z, (2,), (), (0,), (1,)), Gate(K.H, (2,))]
    assert compiled(gates * 9 + [cx(2, 0)] + gates, 3, live=7).multiply_adds <= 4 * 8


def test_a_long_run_on_one_pair_is_one_matrix():
    gates = random_gates(np.random.default_rng(1), 2, 200, (K.U, K.X, K.RXX))
    assert compiled([cx(0, 1), *gates], 2, live=3).steps <= 2


def test_swaps_cost_nothing_at_the_start_of_a_run():
    tilts = [Gate(K.RY, (q,), (0.1 + q / 10,)) for q in range(20)]
    swaps = [Gate(K.SWAP, (q, 19 - q)) for q in range(10)]
    assert compiled(tilts + swaps, 20).steps == compiled(tilts, 20).steps


def test_a_qubit_that_joins_last_halves_the_work_before_it():
    gates = random_gates(np.random.default_rng(2), 20, 2000, (K.U, K.X))
    late = [Gate(K.H, (20,)), *gates, cx(20, 0)]
    assert compiled(late, 21).multiply_adds < 1.1 * compiled(gates, 20).multiply_adds


def test_a_state_too_large_to_exist_can_be_compiled_for():
    assert compiled([Gate(K.H, (q,)) for q in range(50)], 50).live_after == 2**50 - 1


@pytest.mark.parametrize(
    "gate", [Gate(K.H, (3,)), cx(1, 1), Gate(K.SWAP, (0,)), Gate(K.MATRIX, (0, 1), np.eye(2, dtype=complex))]
)
def test_the_binding_refuses_a_malformed_gate(gate):
    with pytest.raises((ValueError, IndexError)):
        compiled([gate], 3)
