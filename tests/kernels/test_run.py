"""Compiled programs against the oracle, and against themselves on every word width and thread count."""

import itertools
import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
from kernels.gate_oracle import (
    UNITARY_KINDS,
    expected_state,
    kernel_state,
    random_gate,
    random_gates,
    random_state,
    random_unitary,
)

from qlockstep.circuit.gates import MAX_ANGLE, Gate, GateKind
from qlockstep.kernels import _native

K = GateKind
MIXES = {
    "all": UNITARY_KINDS,
    "rotations": (K.U, K.RY, K.RX, K.Z, K.RZZ, K.PHASE),
    "flips": (K.X, K.X, K.X, K.T, K.H, K.SWAP),
    "matrices": (K.MATRIX, K.U, K.DIAGONAL),
}


def check(gates, qubits, start=None):
    expected = expected_state(gates, qubits, start)
    for single, tolerance in ((False, 1e-12), (True, 2e-5)):
        state = kernel_state(gates, qubits, start, single)
        assert np.linalg.norm(state - expected) < tolerance
        for simd, threads in zip(_native.simd_levels(), (2, 3, 8), strict=False):
            assert kernel_state(gates, qubits, start, single, simd, threads).tobytes() == state.tobytes()


@pytest.mark.parametrize("kind", UNITARY_KINDS)
@pytest.mark.parametrize("controls", [0, 1, 2, 4])
def test_each_gate(kind, controls):
    rng = np.random.default_rng([kind, controls])
    for _ in range(12):
        check([random_gate(rng, 9, kind, controls)], 9, random_state(rng, 9))


@pytest.mark.parametrize("qubits", range(1, 18))
@pytest.mark.parametrize("mix", MIXES)
def test_random_circuits(qubits, mix):
    rng = np.random.default_rng([qubits, len(mix)])
    for _ in range(8 if qubits < 10 else 1):
        gates = random_gates(rng, qubits, 12 * qubits, MIXES[mix])
        check(gates, qubits)
        check(gates[:60], qubits, random_state(rng, qubits))


def test_many_passes_with_the_widest_tables():
    rng = np.random.default_rng(1)
    spread = [Gate(K.H, (qubit,)) for qubit in range(20)]
    check(spread + random_gates(rng, 20, 90), 20)


def test_matrices_on_every_mix_of_lanes_and_slots():
    rng = np.random.default_rng(2)
    start = random_state(rng, 8)
    for width in range(1, 6):
        for targets in itertools.combinations(range(7), width):
            check([Gate(K.MATRIX, tuple(rng.permutation(targets).tolist()), random_unitary(rng, width))], 8, start)


@pytest.mark.parametrize(("width", "qubits"), [(6, 10), (7, 7), (7, 15), (8, 8), (9, 11)])
def test_wide_matrices(width, qubits):
    rng = np.random.default_rng(width)
    wide = random_gate(rng, qubits, K.MATRIX, min(1, qubits - width), width)
    check([*random_gates(rng, qubits, 20), wide, *random_gates(rng, qubits, 20)], qubits, random_state(rng, qubits))


def test_a_matrix_wider_than_a_pass():
    rng = np.random.default_rng(3)
    matrix = np.kron(random_unitary(rng, 5), random_unitary(rng, 6))
    gates = [Gate(K.H, (3,)), Gate(K.X, (4,), (), (3,)), Gate(K.MATRIX, tuple(range(4, 15)), matrix)]
    for single, tolerance in ((False, 1e-12), (True, 2e-5)):
        assert np.linalg.norm(kernel_state(gates, 15, single=single) - expected_state(gates, 15)) < tolerance


@pytest.mark.parametrize(("width", "controls"), [(7, 0), (12, 0), (13, 1), (17, 0), (17, 1), (18, 0)])
def test_wide_diagonals(width, controls):
    rng = np.random.default_rng(width)
    gates = [random_gate(rng, 18, K.DIAGONAL, controls, width), *random_gates(rng, 18, 10, (K.RY,))]
    check(gates, 18, random_state(rng, 18))


@pytest.mark.parametrize("kind", [K.X, K.Z, K.U, K.SWAP, K.GLOBAL_PHASE])
def test_many_controls(kind):
    rng = np.random.default_rng(kind)
    check([random_gate(rng, 16, kind, controls) for controls in (9, 13, 14)], 16, random_state(rng, 16))


def test_deep_circuits_neither_overflow_nor_drift():
    """Real rotations need no table, so nothing but the range of a float asks for their cosines."""
    rng = np.random.default_rng(4)
    gates = []
    for _ in range(1500):
        target, control = rng.permutation(5)[:2].tolist()
        gates += [Gate(K.RY, (target,), (2.85,)), Gate(K.X, (target,), (), (control,))]
    check(gates, 5)


def test_a_circuit_that_is_compiled_in_parts():
    gates = random_gates(np.random.default_rng(9), 3, 50)
    unitary = np.column_stack([expected_state(gates, 3, start) for start in np.eye(8)])
    assert np.linalg.norm(kernel_state(gates * 700, 3) - np.linalg.matrix_power(unitary, 700)[:, 0]) < 1e-11


def test_long_runs_of_diagonals():
    rng = np.random.default_rng(5)
    check([random_gate(rng, 13, K.DIAGONAL, 0, 4) for _ in range(2500)], 13, random_state(rng, 13))


def test_a_nearly_unitary_matrix_is_applied_as_given():
    rng = np.random.default_rng(6)
    matrix = random_unitary(rng, 1) + 1e-9 * rng.normal(size=(2, 2))
    check([Gate(K.MATRIX, (1,), matrix)], 3, random_state(rng, 3))


def test_sine_and_cosine_at_any_allowed_angle():
    rng = np.random.default_rng(7)
    for angle in rng.choice([-1, 1], 500) * 10 ** rng.uniform(-9, np.log10(MAX_ANGLE), 500):
        state = kernel_state([Gate(K.GLOBAL_PHASE, (), (float(angle),))], 1)
        assert abs(state[0] - np.exp(1j * angle)) < 3e-16


def test_no_negative_zero_comes_out():
    gates = [Gate(K.H, (0,)), Gate(K.Z, (0,)), Gate(K.Y, (8,)), Gate(K.GLOBAL_PHASE, (), (3.0,))]
    parts = kernel_state(gates, 9).view(float)
    assert not np.signbit(parts[parts == 0]).any()


def test_an_error_in_the_progress_callback_stops_the_run():
    rng = np.random.default_rng(8)
    program = _native.compile_gates(random_gates(rng, 20, 100) * 2000, range(20), 20, 0, False)

    def stop(done):
        raise InterruptedError(done)

    with pytest.raises(InterruptedError) as stopped:
        _native.run_program(program, _native.zero_state(20, False), "scalar", 2, stop)
    assert 0 <= stopped.value.args[0] < 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own():
    gates = [Gate(K.H, (qubit,)) for qubit in range(19)]
    expected = kernel_state(gates, 19, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_child = pool.apply_async(kernel_state, (gates, 19), {"threads": 2}).get(60)
    assert np.array_equal(in_child, expected)


def test_python_exits_cleanly_while_a_daemon_thread_runs():
    script = """
import threading, time
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.kernels import _native
program = _native.compile_gates([Gate(GateKind.H, (q,)) for q in range(18)], range(18), 18, 0, True)
def run():
    while True:
        _native.run_program(program, _native.zero_state(18, True), _native.simd_levels()[-1], 2, None)
threading.Thread(target=run, daemon=True).start()
time.sleep(0.1)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == 0


def awkward_array(rng, kind, width):
    """Singular, sparse, or with rows of norm 1 that are not orthogonal."""
    shape = (2**width,) * (2 if kind == K.MATRIX else 1)
    entries = (rng.normal(size=shape) + 1j * rng.normal(size=shape)) * (rng.random(shape) < rng.choice([0.3, 0.6, 1]))
    match rng.integers(4) if kind == K.MATRIX else 0:
        case 1:
            return np.diag(entries[0])
        case 2:
            return np.ascontiguousarray(random_unitary(rng, width)[rng.integers(2**width, size=2**width)])
        case 3:
            return np.ascontiguousarray(np.diag(entries[0])[::-1])
    return entries


@pytest.mark.parametrize("seed", range(40))
def test_matrices_and_diagonals_need_not_be_unitary(seed):
    rng = np.random.default_rng(seed)
    qubits = (1, 2, 3, 6, 15)[seed % 5]
    for start in (None, random_state(rng, qubits)):
        gates, state = [], expected_state([], qubits, start)
        while len(gates) < (20 if qubits > 6 else 60):
            (gate,) = random_gates(rng, qubits, 1, (K.MATRIX, K.DIAGONAL, K.U, K.X, K.RZZ, K.H))
            if gate.kind in (K.MATRIX, K.DIAGONAL):
                gate = gate._replace(values=awkward_array(rng, gate.kind, len(gate.targets)))
            after = expected_state([gate], qubits, state)
            # The tolerances are for a norm near 1.
            if 0.5 < np.linalg.norm(after) < 2:
                gates, state = [*gates, gate], after
        check(gates, qubits, start)


@pytest.mark.parametrize("scale", [1, 1e-18])
@pytest.mark.parametrize("entries", list(itertools.product([0, 0.5], repeat=4)), ids=str)
def test_each_pattern_of_zeros_at_any_scale(entries, scale):
    small = Gate(K.MATRIX, (0,), scale * np.array(entries, complex).reshape(2, 2))
    gates = [small, Gate(K.DIAGONAL, (0,), np.full(2, 1 / scale, complex))]
    check(gates, 2)
    check([Gate(K.H, (0,)), *gates, Gate(K.X, (1,), (), (0,))], 2, random_state(np.random.default_rng(0), 2))
