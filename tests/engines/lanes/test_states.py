"""One small state as a flat program, through `run` and `sweep`."""

import os
from math import pi
from unittest.mock import patch

import numpy as np
import pytest
from paths import flat_jobs, lanes_off
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector, library
from qiskit.quantum_info import SparsePauliOp, Statevector, random_unitary
from sample_circuits import any_gates, layered, random_observables

import qlockstep as ql

CAPS = ("scalar", "neon", "avx2", "avx512")


@pytest.fixture(autouse=True)
def _only_flat_programs():
    with flat_jobs() as made:
        yield
    assert made == {"state"}


def bits(result):
    arrays = result.expectations, result.statevector, result.probabilities, result.amplitudes
    return result.counts, [None if array is None else array.tobytes() for array in arrays]


# Up to 3 qubits fit inside one word, and from 9 on the means are summed in tiles.
@pytest.mark.parametrize("qubits", [1, 2, 3, 4, 5, 8, 9, 12])
def test_random_gates_give_qiskits_state_and_the_same_bits_everywhere(qubits):
    for seed in range(12 if qubits < 8 else 2):
        rng = np.random.default_rng([qubits, seed])
        circuit, observables = any_gates(qubits, (5 + seed % 2 * 10) * qubits, rng), random_observables(qubits, rng)
        request = {"statevector": True, "observables": observables, "shots": 20, "seed": 1, "engine": "dense"}
        result, state = ql.run(circuit, **request), Statevector(circuit)
        np.testing.assert_allclose(result.statevector, state.data, rtol=0, atol=1e-13)
        expected = [state.expectation_value(SparsePauliOp(each)) for each in observables]
        np.testing.assert_allclose(result.expectations, expected, rtol=0, atol=1e-12)
        for threads, cap in enumerate(CAPS, 1):
            with patch.dict(os.environ, QLOCKSTEP_SIMD=cap):
                assert bits(ql.run(circuit, threads=threads, **request)) == bits(result), cap


@pytest.mark.parametrize("qubits", [1, 3, 5, 8, 9, 12])
def test_a_sweep_of_any_length_gives_the_bits_of_run(qubits):
    rng = np.random.default_rng(qubits)
    circuit = any_gates(qubits, 10 + 4 * qubits, rng, open_angles=ParameterVector("angle", 6))
    sets = rng.uniform(-7, 7, (19, circuit.num_parameters))
    sets[3] = 0
    request = {"observables": [*random_observables(qubits, rng)[-6:], "I" * qubits], "engine": "dense"}
    expected = [ql.run(circuit, parameters=values, **request).expectations.tobytes() for values in sets]
    compiled = ql.compile(circuit)
    assert [compiled.run(parameters=values, **request).expectations.tobytes() for values in sets] == expected
    for threads, cap in enumerate(CAPS, 1):
        with patch.dict(os.environ, QLOCKSTEP_SIMD=cap):
            for length in (1, 2, 3, 7, 8, 9, 19):
                swept = compiled.sweep(sets[-length:], threads=threads, **request)
                assert [result.expectations.tobytes() for result in swept] == expected[-length:], (cap, length)
                assert swept[-1].plan is swept[0].plan, "The sets did not run as one batch."


def test_threads_share_a_long_sweep_without_changing_it():
    compiled = ql.compile(library.efficient_su2(5, reps=2))
    sets = np.random.default_rng(0).uniform(-3, 3, (3001, 30))
    alone, shared = (compiled.sweep(sets, observables="XZIYZ", threads=threads) for threads in (1, 3))
    assert list(map(bits, alone)) == list(map(bits, shared))
    assert bits(shared[-1]) == bits(compiled.run(parameters=sets[-1], observables="XZIYZ"))


def test_single_precision_is_the_rounded_double():
    request = {"statevector": True, "observables": "XYZZX"}
    single, double = (ql.run(layered(5, 9), precision=precision, **request) for precision in ("single", "double"))
    assert single.statevector.tobytes() == double.statevector.astype(np.complex64).tobytes()
    assert single.expectations == double.expectations


def test_idle_qubits_do_not_count():
    circuit = QuantumCircuit(15).compose(layered(3, 3), [13, 2, 7])
    result = ql.run(circuit, statevector=True, probabilities=[7, 0, 13], amplitudes=[4, 1, 1 << 13])
    state = Statevector(circuit)
    np.testing.assert_allclose(result.statevector, state.data, rtol=0, atol=1e-15)
    np.testing.assert_allclose(result.probabilities, state.probabilities([7, 0, 13]), rtol=0, atol=1e-15)
    np.testing.assert_allclose(result.amplitudes, state.data[[4, 1, 1 << 13]], rtol=0, atol=1e-15)


@pytest.mark.parametrize("size", [1e-300, 1e-9, pi / 2, 1e3, 1e9, 1e13])
def test_sines_and_cosines_are_accurate_at_every_size(size):
    circuit = QuantumCircuit(1)
    circuit.ry(ParameterVector("angle", 1)[0], 0)
    angles = size * np.array([*range(-8, 9), *np.random.default_rng(0).uniform(-1, 1, 40)])
    means = [result.expectations for result in ql.compile(circuit).sweep(angles[:, None], observables=["Z", "X"])]
    np.testing.assert_allclose(means, np.transpose([np.cos(angles), np.sin(angles)]), rtol=0, atol=1e-15)


def test_ten_thousand_gates_are_as_accurate_as_in_tiles():
    rng, circuit = np.random.default_rng(0), QuantumCircuit(6)
    matrices = [random_unitary(4, seed=rng).data for _ in range(20)]
    forth = [(int(rng.integers(20)), rng.permutation(6)[:2].tolist()) for _ in range(5000)]
    gates = [[library.UnitaryGate(matrix), library.UnitaryGate(matrix.conj().T)] for matrix in matrices]
    for way, steps in enumerate([forth, forth[::-1]]):
        for which, pair in steps:
            circuit.append(gates[which][way], pair, copy=False)

    def error():
        return np.linalg.norm(ql.run(circuit, statevector=True).statevector - np.eye(64)[0])

    with lanes_off():
        in_tiles = error()
    assert error() < min(3 * in_tiles, 1e-11)
