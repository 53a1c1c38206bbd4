"""Qiskit's noise on Clifford circuits."""

from unittest.mock import patch

import noise_oracle
import numpy as np
import pytest
from noisy_circuits import model_with, random_misreading
from qiskit import QuantumCircuit
from qiskit_aer import noise

import qlockstep as ql
from qlockstep.engines.registry import ENGINES


def noisy_clifford(seed):
    """It undoes its own gates, so that only errors give a 1."""
    rng, half = np.random.default_rng(seed), QuantumCircuit(4)
    for _ in range(5):
        getattr(half, rng.choice(["h", "s", "sx"]))(int(rng.integers(4)))
        half.cx(*rng.permutation(4)[:2].tolist())
    circuit = QuantumCircuit(4, 5)
    for item in half.compose(half.inverse()).data:
        circuit.append(item)
        width = int(rng.integers(1, 4))
        labels = ["".join(rng.choice(list("IXYZ"), width)) for _ in range(2)]
        error = noise.pauli_error([(labels[0], 0.01), (labels[1], 0.03), ("I" * width, 0.96)])
        circuit.append(error, rng.permutation(4)[:width].tolist())
    circuit.measure(0, 4)
    circuit.append(noise.ReadoutError([[0.8, 0.2], [0.2, 0.8]]).to_instruction(), [], [4])
    with circuit.if_test((4, 1)):
        circuit.x(1)
    circuit.measure(range(4), range(4))
    for clbit in rng.integers(5, size=5).tolist():
        circuit.append(random_misreading(1, rng).to_instruction(), [], [clbit])
    circuit.measure(2, 3)
    return circuit


@pytest.mark.parametrize("seed", range(8))
def test_pauli_and_readout_noise_match_qiskits_density_matrix(seed):
    circuit = noisy_clifford(seed)
    counts = ql.run(circuit, shots=100_000, engine="frames", seed=seed).counts
    assert noise_oracle.p_value(counts, noise_oracle.distribution(circuit)) > 1e-5


def test_a_wide_circuit_gets_there_by_itself():
    circuit, model = QuantumCircuit(300), model_with("measure", noise.pauli_error([("X", 0.1), ("I", 0.9)]))
    circuit.x(0)
    circuit.cx(range(149), range(1, 150))
    model.add_all_qubit_readout_error([[0.95, 0.05], [0.25, 0.75]])
    result = ql.run(circuit, noise=model, shots=2000, seed=1)
    ones = np.array([[digit == "1" for digit in key] for key in result.counts])
    assert result.plan.regions[0].engine == "frames"
    assert (ones[:, :150].mean(), ones[:, 150:].mean()) == pytest.approx((0.12, 0.68), abs=0.004)


def test_a_job_that_fits_nowhere_says_what_keeps_it_from_frames():
    circuit = QuantumCircuit(60, 1)
    circuit.h(0)
    circuit.cx(range(59), range(1, 60))
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    circuit.measure_all()
    request = {"noise": model_with("x", noise.depolarizing_error(0.1, 1)), "shots": 1}
    assert ql.run(circuit, **request).plan.regions[0].engine == "mps"
    others = [engine for engine in ENGINES if engine.name != "mps"]
    with (
        patch("qlockstep.planner.strategies.choice.ENGINES", others),
        pytest.raises(ql.QlockstepError, match="frames: a measurement controls noise"),
    ):
        ql.run(circuit, **request)


def test_other_noise_is_never_twirled():
    circuit = QuantumCircuit(1)
    circuit.x(0)
    with pytest.raises(ql.QlockstepError, match="not a mixture of Paulis"):
        ql.run(circuit, noise=model_with("x", noise.amplitude_damping_error(0.1)), shots=1, engine="frames")


def test_an_uneven_misreading_that_a_condition_sees_goes_to_another_engine():
    circuit = QuantumCircuit(2, 2)
    circuit.measure(0, 0)
    circuit.append(noise.ReadoutError([[0, 1], [0, 1]]).to_instruction(), [], [0])
    with circuit.if_test((0, 1)):
        circuit.x(1)
    circuit.measure(1, 1)
    with pytest.raises(ql.QlockstepError, match="misread"):
        ql.run(circuit, shots=1, engine="frames")
    assert ql.run(circuit, shots=9).counts == {"11": 9}
