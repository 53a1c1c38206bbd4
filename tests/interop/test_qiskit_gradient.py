import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import efficient_su2, real_amplitudes
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import noise
from qiskit_aer.primitives import EstimatorV2
from qiskit_algorithms import VQE
from qiskit_algorithms.gradients import ParamShiftEstimatorGradient
from qiskit_algorithms.optimizers import L_BFGS_B

import qlockstep as ql
from qlockstep.interop.qiskit import Estimator, EstimatorGradient

ISING = SparsePauliOp(["ZZI", "IZZ", "XII", "IXI", "IIX"], [-1, -1, 0.7, 0.7, 0.7])
ANSATZ = real_amplitudes(3, reps=1)


def test_gradients_and_their_order_are_those_of_parameter_shifts():
    a, b = Parameter("a"), Parameter("b")
    shared = QuantumCircuit(3)
    shared.ry(2 * a - b, 0), shared.rx(a * b, 1), shared.rzz(a, 0, 1), shared.ry(b, 2)
    ansatz, rng = efficient_su2(3, reps=1), np.random.default_rng(1)
    circuits = [ansatz, shared, ansatz, ansatz, shared]
    arguments = (
        circuits,
        [ISING, ISING, SparsePauliOp("XYZ"), ISING, ISING],
        [rng.normal(size=circuit.num_parameters) for circuit in circuits],
        [None, [b, a], ansatz.parameters[3:], [ansatz.parameters[5]], None],
    )
    ours = EstimatorGradient().run(*arguments).result()
    expected = ParamShiftEstimatorGradient(StatevectorEstimator()).run(*arguments).result()
    for gradient, own in zip(ours.gradients, expected.gradients, strict=True):
        np.testing.assert_allclose(gradient, own, atol=1e-12)
    assert [it["parameters"] for it in ours.metadata] == [list(it["parameters"]) for it in expected.metadata]


def test_noisy_gradients_are_aers_by_parameter_shifts():
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.amplitude_damping_error(0.1), "ry")
    aer = EstimatorV2(options={"backend_options": {"noise_model": model, "method": "density_matrix"}})
    values = [np.random.default_rng(2).normal(size=ANSATZ.num_parameters)]
    ours, expected = (
        gradient.run(ANSATZ, ISING, values).result().gradients
        for gradient in (EstimatorGradient(noise_model=model), ParamShiftEstimatorGradient(aer))
    )
    np.testing.assert_allclose(ours, expected, atol=1e-10)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Of how qiskit-algorithms calls SciPy.
def test_vqe_descends_to_the_ground_state():
    ansatz = real_amplitudes(3, reps=3)
    start = np.random.default_rng(1).uniform(-1, 1, ansatz.num_parameters)
    vqe = VQE(Estimator(), ansatz, L_BFGS_B(), gradient=EstimatorGradient(), initial_point=start)
    result = vqe.compute_minimum_eigenvalue(ISING)
    assert result.eigenvalue == pytest.approx(np.linalg.eigvalsh(ISING.to_matrix())[0], abs=1e-5)
    assert result.optimizer_result.nfev < 3 * result.optimizer_result.nit


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (([ANSATZ] * 2, [ISING], [[0.0] * 6]), {}, "1 and 2 entries"),
        (([ANSATZ], [ISING], [[0.0] * 5]), {}, "circuit 0: .* 6 parameters"),
        (([ANSATZ], [ISING], [[[0.0] * 6] * 2]), {}, "one set of values"),
        (([ANSATZ], [SparsePauliOp("Z")], [[0.0] * 6]), {}, "on 1 qubits"),
        (([ANSATZ], [ISING], [[0.0] * 6], [[Parameter("other")]]), {}, "no parameter other"),
        (([ANSATZ], [ISING], [[0.0] * 6]), {"precision": 0.1}, "exact"),
    ],
)
def test_refusals(arguments, options, words):
    with pytest.raises(ValueError, match=words) as caught:
        EstimatorGradient().run(*arguments, **options)
    assert isinstance(caught.value, ql.QlockstepError)
