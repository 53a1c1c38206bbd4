"""Algorithms from qiskit-algorithms, with nothing changed but the primitive."""

import numpy as np
import pytest
from qiskit.circuit.library import efficient_su2, real_amplitudes
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_algorithms import QAOA, VQE
from qiskit_algorithms.gradients import ParamShiftEstimatorGradient
from qiskit_algorithms.optimizers import COBYLA, SLSQP

from qlockstep.interop.qiskit import Estimator, Sampler

# Qiskit's own warnings about the circuit classes that qiskit-algorithms uses.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::scipy.sparse.SparseEfficiencyWarning")

ISING = SparsePauliOp(["ZZI", "IZZ", "XII", "IXI", "IIX"], [-1, -1, 0.7, 0.7, 0.7])


def test_vqe_finds_the_ground_state():
    ansatz = real_amplitudes(3, reps=2)
    start = np.random.default_rng(1).uniform(-1, 1, ansatz.num_parameters)
    result = VQE(Estimator(), ansatz, SLSQP(), initial_point=start).compute_minimum_eigenvalue(
        ISING, aux_operators=[SparsePauliOp("XXX")]
    )
    energies, states = np.linalg.eigh(ISING.to_matrix())
    assert result.eigenvalue == pytest.approx(energies[0], abs=1e-3)
    assert result.aux_operators_evaluated[0][0] == pytest.approx((states[:, 0] @ states[::-1, 0]).real, abs=1e-2)


def test_parameter_shift_gradients_agree_with_qiskit():
    ansatz = efficient_su2(3, reps=1)
    values = np.random.default_rng(2).normal(size=ansatz.num_parameters)
    ours, theirs = (
        ParamShiftEstimatorGradient(estimator).run([ansatz], [ISING], [values]).result().gradients
        for estimator in (Estimator(), StatevectorEstimator())
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_qaoa_finds_the_largest_cut_of_a_ring():
    ring = SparsePauliOp.from_sparse_list([("ZZ", [node, (node + 1) % 6], 1) for node in range(6)], 6)
    qaoa = QAOA(Sampler(seed=3, default_shots=4096), COBYLA(maxiter=60), reps=2, initial_point=np.full(4, 0.5))
    result = qaoa.compute_minimum_eigenvalue(ring)
    assert max(result.eigenstate, key=result.eigenstate.get) in ("010101", "101010")
    assert result.eigenvalue < -3  # One layer reaches -3 at best, and two reach -4.
