import numpy as np
import pytest
from kernels.gate_oracle import random_state

from qlockstep.kernels import _native

SIZES = [1, 2, 10, 11, 12, 19]


@pytest.mark.parametrize("qubits", SIZES)
@pytest.mark.parametrize("reset", [False, True])
def test_weights_and_collapse(qubits, reset):
    rng = np.random.default_rng(qubits)
    for qubit in {0, qubits // 2, qubits - 1}:
        state = random_state(rng, qubits)
        halves = state.reshape(-1, 2, 2**qubit)
        weights = _native.outcome_weights(state, qubit, 1)
        assert weights == pytest.approx((abs(halves) ** 2).sum(axis=(0, 2)), abs=1e-13)
        assert weights == _native.outcome_weights(state, qubit, 3)

        expected = np.zeros_like(halves)
        expected[:, 0 if reset else 1] = halves[:, 1] / np.sqrt(weights[1])
        _native.collapse(state, qubit, 1, weights[1], reset, 3)
        assert abs(halves - expected).max() < 1e-15


@pytest.mark.parametrize("qubits", SIZES)
def test_prepare(qubits):
    rng = np.random.default_rng(qubits)
    prepared = rng.permutation(qubits)[: (qubits + 1) // 2].tolist()
    indices = np.arange(2**qubits)
    others = indices & ~sum(1 << qubit for qubit in prepared)
    state, amplitudes = random_state(rng, qubits) * (indices == others), random_state(rng, len(prepared))
    expected = state[others] * amplitudes[sum((indices >> qubit & 1) << i for i, qubit in enumerate(prepared))]
    _native.prepare(state, prepared, amplitudes, 3)
    assert abs(state - expected).max() < 1e-15


@pytest.mark.parametrize("mask", [0, 0b1, 0b110, 0b10011, 2**20 - 2, 2**20 - 1 - 2**9])
def test_spread(mask):
    state = _native.zero_state(20, True)
    packed = random_state(np.random.default_rng(mask), mask.bit_count(), np.complex64)
    state[: packed.size] = packed
    expected = np.zeros_like(state)
    expected[np.arange(state.size) & ~mask == 0] = packed
    _native.spread(state, mask, 3)
    assert np.array_equal(state, expected)
