"""Rare noise, which is drawn fault by fault, and shots with a fixed number of faults."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from stim_circuits import GATES, SIGMAS, memory, random_circuit, sigmas_between, sigmas_from, with_certain_parities

import qlockstep as ql

# Each site: its line, and each outcome's probability and the qubits or results that it flips.
SITES = [
    ("X_ERROR(0.02) 0", {(0,): 0.02}),
    ("Y_ERROR(0.6) 1", {(1,): 0.6}),
    ("Z_ERROR(0.1) 1", {(): 0.1}),
    ("PAULI_CHANNEL_1(0.1, 0.05, 0.2) 2", {(2,): 0.15, (): 0.2}),
    ("DEPOLARIZE2(0.15) 0 3", {(): 0.03, (0,): 0.04, (3,): 0.04, (0, 3): 0.04}),
    ("E(0.1) X0 X1\nELSE_CORRELATED_ERROR(0.3) X2 Y3", {(0, 1): 0.1, (2, 3): 0.27}),
    ("HERALDED_PAULI_CHANNEL_1(0.01, 0.07, 0, 0.02) 3", {(4,): 0.03, (3, 4): 0.07}),
    ("M 0 1 2\nM(0.004) 3", {(3,): 0.004}),
]
SMALL = "\n".join(line for line, _ in SITES) + "".join(f"\nDETECTOR rec[-{back}]" for back in (4, 3, 2, 1, 5))


def enumerated():
    """The probability of each number of faults and pattern of events."""
    joint = np.zeros((len(SITES) + 1, 32))
    choices = [[(None, 1 - sum(law.values())), *law.items()] for _, law in SITES]
    for choice in itertools.product(*choices):
        faults = [flips for flips, _ in choice if flips is not None]
        pattern = sum(1 << bit for bit, times in Counter(itertools.chain(*faults)).items() if times % 2)
        joint[len(faults), pattern] += math.prod(probability for _, probability in choice)
    return joint


def pattern_rates(rows, patterns):
    return np.bincount(rows[:, 0], minlength=patterns) / len(rows)


def test_fixed_faults_match_exact_enumeration():
    sampler, joint, shots = ql.frames.compile_detector_sampler(SMALL, seed=1), enumerated(), 200_000
    assert sampler.fault_probabilities() == pytest.approx(joint.sum(axis=1), rel=1e-12)
    for faults, row in enumerate(joint):
        rows = sampler.sample(shots, faults=faults, bit_packed=True)
        assert sigmas_from(pattern_rates(rows, 32), row / row.sum(), shots) < SIGMAS


def test_the_weighted_sum_over_faults_matches_plain_sampling():
    circuit, shots = memory(distance=5, rounds=5, p=0.003), 20_000
    sampler = ql.frames.compile_detector_sampler(circuit, seed=2)
    weights = sampler.fault_probabilities()
    assert weights[20:].sum() < 1e-7
    mask = np.arange(circuit.num_detectors) % 3 == 0

    def features(rows):
        kept = ~rows[:, :-1][:, mask].any(axis=1)
        return np.column_stack([rows, rows[:, 1:] & rows[:, :-1], kept, kept & rows[:, -1]]).mean(axis=0)

    rates = np.array([features(sampler.sample(shots, faults=k, append_observables=True)) for k in range(20)])
    plain = features(circuit.compile_detector_sampler(seed=2).sample(5 * shots, append_observables=True))
    variance = weights[:20] ** 2 @ (rates * (1 - rates)) / shots + plain * (1 - plain) / (5 * shots)
    assert np.all(abs(weights[:20] @ rates - plain) < SIGMAS * np.sqrt(variance) + 1 / shots)


@pytest.mark.parametrize("seed", range(8))
def test_mixing_fixed_faults_gives_stims_shots_for_every_instruction(seed):
    rng, shots = np.random.default_rng(seed), 30_000
    names = [name for name in GATES if name not in ("DETECTOR", "OBSERVABLE_INCLUDE")]
    circuit = with_certain_parities(random_circuit(rng, length=60, noise=0.1, names=names))
    sampler = ql.frames.compile_detector_sampler(circuit, seed=seed)
    counts = rng.multinomial(shots, sampler.fault_probabilities())
    ours = np.vstack([sampler.sample(count, faults=k) for k, count in enumerate(counts) if count])
    assert sigmas_between(ours, circuit.compile_detector_sampler(seed=seed).sample(shots)) < SIGMAS


def test_certain_and_very_unequal_faults():
    rates = [1e-200, 1e-12, 2e-12, 0.5, 1]
    text = "\n".join(f"M({rate}) 0\nDETECTOR rec[-1]" for rate in rates)
    sampler = ql.frames.compile_detector_sampler(text, seed=3)
    assert sampler.fault_probabilities() == pytest.approx([0, 0.5, 0.5, 1.5e-12, 1e-24, 1e-224], rel=1e-9, abs=0)
    assert sigmas_from(sampler.sample(9000, faults=3).mean(axis=0), [0, 1 / 3, 2 / 3, 1, 1], 9000) < SIGMAS
    assert sampler.sample(10, faults=5).all()
    for faults in (0, 6):
        with pytest.raises(ValueError, match=f"No shot has exactly {faults} faults"):
            sampler.count(10, faults=faults)


@pytest.mark.parametrize("sites", [1001, 20_000])
def test_the_most_faults_are_spread_evenly(sites):
    sampler = ql.frames.compile_detector_sampler(f"REPEAT {sites} {{\nM(0.0001) 0\nDETECTOR rec[-1]\n}}", seed=4)
    rows = sampler.sample(200, faults=1000)
    assert set(rows.sum(axis=1)) == {1000}
    assert (
        sigmas_from([part.mean() for part in np.array_split(rows, 7, axis=1)], 1000 / sites, 200 * sites / 7) < SIGMAS
    )


@pytest.mark.parametrize("faults", [-1, 1001, 1.5, True, "2"])
def test_a_bad_number_of_faults_is_refused(faults):
    with pytest.raises(ValueError, match="faults must be None or an integer from 0 to 1,000"):
        ql.frames.compile_detector_sampler(SMALL).sample(1, faults=faults)


def test_a_random_detector_stays_random_and_rules_out_fixed_faults():
    sampler = ql.frames.compile_detector_sampler(
        "X_ERROR(1e-6) 0\nH 1\nM 0 1\nDETECTOR rec[-2]\nDETECTOR rec[-1]", seed=5
    )
    assert sigmas_from(sampler.sample(10_000).mean(axis=0), [1e-6, 0.5], 10_000) < SIGMAS
    with pytest.raises(ValueError, match="Detector 1 is random"):
        sampler.count(10, faults=1)


def test_a_circuit_too_long_to_trace_is_refused_at_once():
    sampler = ql.frames.compile_detector_sampler("REPEAT 1000000000000 {\nX_ERROR(0.001) 0\n}")
    with pytest.raises(ValueError, match="fewer repetitions"):
        sampler.fault_probabilities()


TWO_QUBIT_LAWS = {
    "even": [0.2 / 15] * 15,
    "independent": [0.004 * (1 + index % 4) for index in range(15)],
    "subgroup": [0.03 * (index in (0, 3, 4)) * (1 + index / 4) for index in range(15)],
    # As independent faults these two would also occur together.
    "exclusive": [0.1 * (index in (0, 11)) for index in range(15)],
}


@pytest.mark.parametrize("law", TWO_QUBIT_LAWS.values(), ids=list(TWO_QUBIT_LAWS))
def test_a_channel_amid_many_gates_keeps_its_exact_law(law):
    """With so few faults for each gate, they are drawn without frames wherever that is exact."""
    checks = "MPP Z0*Z2 X0*X2 Z1*Z3 X1*X3"
    detectors = "".join(f"\nDETECTOR rec[-{back}] rec[-{back + 4}]" for back in (2, 1, 4, 3))
    text = f"{checks}\nREPEAT 2000 {{\nCX 0 1\n}}\nPAULI_CHANNEL_2({', '.join(map(str, law))}) 0 1\n{checks}{detectors}"
    bits, expected, shots = (0, 1, 3, 2), np.zeros(16), 2_000_000
    for index, probability in enumerate([1 - sum(law), *law]):
        expected[bits[index % 4] | bits[index // 4] << 2] = probability
    rows = ql.frames.compile_detector_sampler(text, seed=6).sample(shots, bit_packed=True)
    assert sigmas_from(pattern_rates(rows, 16), expected, shots) < SIGMAS


@pytest.mark.parametrize("task", ["surface_code:unrotated_memory_x", "color_code:memory_xyz", "repetition_code:memory"])
def test_rare_noise_fires_each_detector_at_its_exact_rate(task):
    circuit, shots = memory(task, distance=5, rounds=4, p=1e-4), 1_000_000
    signs = np.ones(circuit.num_detectors + 1)
    for error in circuit.detector_error_model().flattened():
        if error.type == "error":
            columns = [target.val if target.is_relative_detector_id() else -1 for target in error.targets_copy()]
            signs[columns] *= 1 - 2 * error.args_copy()[0]
    rows = ql.frames.compile_detector_sampler(circuit, seed=7).sample(shots, append_observables=True, bit_packed=True)
    hit = np.unpackbits(rows[rows.any(axis=1)], axis=1, count=len(signs), bitorder="little")
    assert sigmas_from(hit.sum(axis=0) / shots, (1 - signs) / 2, shots) < SIGMAS


@pytest.mark.parametrize("faults", [None, 3])
def test_the_bits_depend_on_no_simd_level_thread_count_split_or_layout(faults, monkeypatch):
    circuit = memory(distance=7, rounds=9, p=2e-4)
    expected = ql.frames.compile_detector_sampler(circuit, seed=8).sample(9000, append_observables=True, faults=faults)
    for threads, level in enumerate(("scalar", "avx2", "avx512"), 1):
        monkeypatch.setenv("QLOCKSTEP_SIMD", level)
        sampler = ql.frames.compile_detector_sampler(circuit, seed=8, threads=threads)
        parts = [np.hstack(sampler.sample(shots, separate_observables=True, faults=faults)) for shots in (1, 700, 2299)]
        packed = sampler.sample(6000, append_observables=True, bit_packed=True, faults=faults)
        parts.append(np.unpackbits(packed, axis=1, count=expected.shape[1], bitorder="little"))
        assert np.array_equal(np.vstack(parts), expected)
