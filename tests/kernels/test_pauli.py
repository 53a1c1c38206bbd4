import numpy as np
import pytest
from kernels.gate_oracle import random_state
from qiskit.quantum_info import Pauli, Statevector

from qlockstep.kernels import _native


@pytest.mark.parametrize("distinct_x_masks", [3, 60])
@pytest.mark.parametrize("qubits", [1, 2, 4, 5, 6, 12, 13, 14, 17])
def test_expectations_match_qiskit_with_the_same_bits_on_any_machine(qubits, distinct_x_masks):
    rng = np.random.default_rng(qubits)
    state = random_state(rng, qubits)
    x_masks = rng.choice([0, 1, *rng.integers(2**qubits, size=distinct_x_masks)], 40).tolist()
    z_masks = rng.integers(2**qubits, size=40).tolist()
    labels = [
        "".join("IXZY"[(x >> q & 1) + 2 * (z >> q & 1)] for q in reversed(range(qubits)))
        for x, z in zip(x_masks, z_masks, strict=True)
    ]
    expected = [Statevector(state).expectation_value(Pauli(label)) for label in labels]
    for amplitudes, tolerance in ((state, 1e-13), (state.astype(np.complex64), 1e-6)):
        values = _native.pauli_expectations(amplitudes, x_masks, z_masks, 1, "scalar")
        assert values == pytest.approx(expected, abs=tolerance)
        for simd in _native.simd_levels():
            assert values.tobytes() == _native.pauli_expectations(amplitudes, x_masks, z_masks, 3, simd).tobytes()


def test_more_products_than_one_pass_takes():
    rng = np.random.default_rng(0)
    state, index = random_state(rng, 7), np.arange(2**7)
    x_masks, z_masks = (masks.ravel().tolist() for masks in np.meshgrid(index, index))
    values = _native.pauli_expectations(state, x_masks, z_masks, 2)
    # The squares of all Pauli expectations of a pure state add up to the dimension.
    assert values @ values == pytest.approx(2**7)
    for term in rng.integers(len(values), size=20):
        assert values[term] == pytest.approx(_native.pauli_expectations(state, [x_masks[term]], [z_masks[term]], 1)[0])
