import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.neural_networks import EstimatorQNN

from qlockstep.interop.qiskit import Estimator, EstimatorGradient

pytestmark = pytest.mark.fronts


@pytest.mark.parametrize("input_gradients", [False, True])
def test_a_network_gives_what_it_does_on_qiskits_estimator(input_gradients):
    features, ansatz, rng = zz_feature_map(3, reps=1), real_amplitudes(3, reps=1), np.random.default_rng(1)
    shared = {
        "circuit": features.compose(ansatz),
        "observables": [SparsePauliOp("ZZI"), SparsePauliOp(["XIY", "IIZ"], [0.5, 2])],
        "input_params": features.parameters,
        "weight_params": ansatz.parameters,
        "input_gradients": input_gradients,
        "default_precision": 0,
    }
    ours = EstimatorQNN(estimator=Estimator(), gradient=EstimatorGradient(), **shared)
    theirs = EstimatorQNN(estimator=StatevectorEstimator(), **shared)
    inputs, weights = rng.normal(size=(4, 3)), rng.normal(size=6)
    np.testing.assert_allclose(ours.forward(inputs, weights), theirs.forward(inputs, weights), atol=1e-12)
    for found, expected in zip(ours.backward(inputs, weights), theirs.backward(inputs, weights), strict=True):
        assert found is expected is None or np.allclose(found, expected, atol=1e-10)
