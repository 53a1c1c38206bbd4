import numpy as np
import pytest
from kernels.gate_oracle import random_state
from qiskit.quantum_info import Pauli, Statevector

from qlockstep.kernels import _native


@pytest.mark.parametrize("qubits", [1, 2, 5, 10, 11, 12, 15, 18])
def test_expectations_match_qiskit_on_any_number_of_threads(qubits):
    rng = np.random.default_rng(qubits)
    state = random_state(rng, qubits)
    x_masks = rng.choice([0, 1, *rng.integers(2**qubits, size=6)], 40).tolist()
    z_masks = rng.integers(2**qubits, size=40).tolist()
    labels = [
        "".join("IXZY"[(x >> q & 1) + 2 * (z >> q & 1)] for q in reversed(range(qubits)))
        for x, z in zip(x_masks, z_masks, strict=True)
    ]
    values = _native.pauli_expectations(state, x_masks, z_masks, 1)
    assert values == pytest.approx([Statevector(state).expectation_value(Pauli(label)) for label in labels], abs=1e-13)
    assert values.tobytes() == _native.pauli_expectations(state, x_masks, z_masks, 3).tobytes()
