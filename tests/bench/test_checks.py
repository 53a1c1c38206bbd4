import numpy as np
import pytest
from qiskit.quantum_info import Statevector, hellinger_fidelity, random_statevector, state_fidelity

from qlockstep.bench import checks
from qlockstep.bench.adapters.base import counts_of_indices
from qlockstep.bench.sources import read_workload

WIDTH = 12
STATE = random_statevector(1 << WIDTH, seed=1).data


def sampled(state, shots, seed=0):
    return counts_of_indices(np.random.default_rng(seed).choice(len(state), shots, p=abs(state) ** 2), WIDTH)


@pytest.mark.parametrize(
    ("state", "precision", "status"),
    [
        (STATE * np.exp(2j), "double", "ok"),
        (STATE.astype(np.complex64), "single", "ok"),
        (STATE * (1 + 1e-4), "double", "wrong"),
        (Statevector(STATE).reverse_qargs().data, "single", "wrong"),
        (STATE.conj(), "single", "wrong"),
        (STATE[::2], "single", "wrong"),
        (STATE * 0, "single", "wrong"),
        (STATE * np.nan, "single", "wrong"),
    ],
)
def test_a_state_may_differ_by_rounding_and_a_global_phase(state, precision, status):
    assert checks.check_state(state, STATE, "truth", precision).status == status


def test_the_fidelities_are_those_of_the_definitions():
    other = Statevector((STATE + np.roll(STATE, 1)) / np.linalg.norm(STATE + np.roll(STATE, 1)))
    expected = state_fidelity(other, Statevector(STATE))
    found = [own.fidelity for own in checks.check_state(other.data, STATE, "truth", "double").fidelities]
    assert found == pytest.approx([expected, 1 - np.arccos(np.sqrt(expected))])
    counts = sampled(STATE, 5000)
    [hellinger] = checks.check_counts(counts, STATE, "truth").fidelities
    assert hellinger.fidelity == pytest.approx(hellinger_fidelity(counts, Statevector(STATE).probabilities_dict()))


@pytest.mark.parametrize("shots", [1, 30, 1000, 100_000])
def test_right_samples_pass(shots):
    assert {checks.check_counts(sampled(STATE, shots, seed), STATE, "truth").status for seed in range(10)} == {"ok"}


@pytest.mark.parametrize("state", [Statevector(STATE).reverse_qargs().data, np.full(len(STATE), len(STATE) ** -0.5)])
def test_wrong_samples_fail_though_few_outcomes_come_twice(state):
    assert checks.check_counts(sampled(state, 1000), STATE, "truth").status == "wrong"


def test_rates_show_lost_noise_and_lost_correlation():
    rng = np.random.default_rng(1)
    own, reference = (np.repeat(rng.random((16_000, 4)) < 0.02, 2, axis=1) for _ in range(2))
    samples = (own, own & False, rng.permuted(own, axis=0), own[:, 1:])
    assert [checks.check_rates(bits, reference, "truth").status for bits in samples] == ["ok", *["wrong"] * 3]


def test_probabilities_are_held_to_the_known_answer():
    known = read_workload("hong_ou_mandel:2").known()
    answers = ({"2 0": 0.5, "0 2": 0.5}, {"2 0": 0.25, "1 1": 0.5, "0 2": 0.25}, {"2 0": np.nan, "0 2": 0.5}, {})
    assert [checks.check_probabilities(own, known).status for own in answers] == ["ok", *["wrong"] * 3]
