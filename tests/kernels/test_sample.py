import numpy as np
import pytest
from kernels.gate_oracle import random_state

from qlockstep.kernels import _native


@pytest.mark.parametrize(("qubits", "mask"), [(1, 1), (6, 0b101101), (12, 2**12 - 1), (18, 0b110000011000000011)])
@pytest.mark.parametrize("shots", [200_001, 2_500_000])
def test_shots_follow_the_probabilities_on_any_number_of_threads(qubits, mask, shots):
    state = random_state(np.random.default_rng(qubits), qubits, np.complex64)
    indices, tallies = _native.sample(state, mask, shots, 1, 2, 1)
    assert tallies.sum() == shots
    assert np.array_equal(indices, np.unique(indices))
    assert np.array_equal([indices, tallies], _native.sample(state, mask, shots, 1, 2, 4))

    expected = shots * np.bincount(np.arange(state.size) & mask, abs(state) ** 2)
    seen = np.bincount(indices.astype(int), tallies, expected.size)
    cells = expected > 5
    chi_square = ((seen - expected)[cells] ** 2 / expected[cells]).sum()
    assert abs(chi_square - cells.sum()) < 5 * np.sqrt(2 * cells.sum())


def test_an_index_without_amplitude_is_never_drawn():
    state = np.zeros(2**14, np.complex64)
    state[[1023, 1024, 9000]] = 0.5, 0.5j, 0.7
    assert _native.sample(state, 2**14 - 1, 100_000, 3, 0, 2)[0].tolist() == [1023, 1024, 9000]


def test_neighbouring_seeds_and_places_are_independent():
    places = [0, _native.branch_place(0, 0), _native.branch_place(0, 1)]
    ones = [_native.count_ones(10_000, (1.5, 0.5), seed, place, 1) for seed in range(200) for place in places]
    scores = (np.array(ones) - 2500) / np.sqrt(10_000 * 0.25 * 0.75)
    assert abs(scores.mean()) < 0.2
    assert 0.85 < scores.std() < 1.15
    assert all(abs(np.mean(scores[lag:] * scores[:-lag])) < 0.2 for lag in (1, 2, 3))


def test_counts_add_up_under_their_keys():
    counts = {"1 01": 5}
    _native.add_counts(counts, "1 00", [(2, 40), (3, 0)], np.array([1, 2**40], np.uint64), np.array([2, 3], np.uint64))
    assert counts == {"1 01": 7, "1 10": 3}
