"""The samplers on circuits with non-Clifford gates."""

import os
import signal
import threading
from collections import Counter
from io import BytesIO
from math import comb, cos, pi, sin
from unittest.mock import patch

import numpy as np
import pytest
import stim
from noise_oracle import p_value
from rotation_circuits import Oracle, distillation, over_rotated, random_lines
from stim_circuits import SIGMAS, memory, sigmas_between, sigmas_from

import qlockstep as ql
from qlockstep.engines.near_clifford import reference
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.frames import compile_detector_sampler, compile_sampler

SHOTS = 60_000


def numbers(rows):
    return rows @ (1 << np.arange(rows.shape[1]))


def chance_of(rows, keys, probabilities):
    expected = Counter()
    for key, probability in zip(keys.tolist(), probabilities, strict=True):
        expected[key] += probability
    return p_value(Counter(numbers(rows).tolist()), expected)


def events_of(lines):
    """Each record's detectors and observables, against their values without noise where those are certain."""
    ideal = Oracle(lines, noisy=False)
    return ideal.parities() ^ (ideal.records() @ ideal.parities() > 1 - 1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_random_circuits_have_the_whole_distribution_of_the_oracle(seed):
    text, lines = random_lines(np.random.default_rng(seed))
    probabilities = Oracle(lines).records()
    records = compile_sampler(text, seed=seed).sample(SHOTS)
    assert chance_of(records, np.arange(len(probabilities)), probabilities) > 1e-6
    sampler = compile_detector_sampler(text, seed=seed)
    if sampler.peak_active_qubits:
        assert (
            chance_of(sampler.sample(SHOTS, append_observables=True), numbers(events_of(lines)), probabilities) > 1e-6
        )


def test_the_comparison_fails_when_s_stands_for_t():
    exact = np.array([cos(pi / 8) ** 2, sin(pi / 8) ** 2])
    right, wrong = (compile_sampler(f"H 0 \n {gate} 0 \n MX 0", seed=1).sample(SHOTS) for gate in "TS")
    assert chance_of(right, np.arange(2), exact) > 1e-6 > chance_of(wrong, np.arange(2), exact)


def test_distillation_has_the_rates_of_its_code():
    p, shots = 0.03, 2_000_000
    tally = compile_detector_sampler(distillation(p), seed=1).count(shots, postselect=True)
    damping = 1 - 2 * p
    kept = (1 + 15 * damping**8) / 16
    errors = (1 - 15 * damping**7 + 15 * damping**8 - damping**15) / 32
    assert sigmas_from([tally.kept / shots, tally.errors / shots], [kept, errors], shots) < SIGMAS


def test_a_fixed_number_of_faults_finds_the_35_triples_that_pass():
    sampler = compile_detector_sampler(distillation(1e-6), seed=1)
    binomial = [comb(15, k) * 1e-6**k * (1 - 1e-6) ** (15 - k) for k in range(16)]
    np.testing.assert_allclose(sampler.fault_probabilities(), binomial, rtol=1e-12)
    tallies = [sampler.count(SHOTS, postselect=True, faults=faults) for faults in range(4)]
    assert [(tally.kept, tally.errors) for tally in tallies[:3]] == [(SHOTS, 0), (0, 0), (0, 0)]
    assert tallies[3].kept == tallies[3].errors
    assert sigmas_from(tallies[3].errors / SHOTS, 35 / comb(15, 3), SHOTS) < SIGMAS
    with pytest.raises(ql.QlockstepError, match="No shot has exactly 16"):
        sampler.count(1, faults=16)


@pytest.mark.parametrize("seed", range(4))
def test_shots_with_fixed_faults_add_up_to_the_whole_distribution(seed):
    text, lines = random_lines(rng := np.random.default_rng(100 + seed), length=36, noise=0.4)
    sampler = compile_detector_sampler(text, seed=seed)
    shares = enumerate(rng.multinomial(SHOTS, sampler.fault_probabilities()).tolist())
    rows = np.vstack([sampler.sample(shots, append_observables=True, faults=k) for k, shots in shares if shots])
    assert chance_of(rows, numbers(events_of(lines)), Oracle(lines).records()) > 1e-6


@pytest.mark.parametrize("chance", [1e-4, 0.2, 0.3, 0.9, 1])
def test_noise_has_its_rate(chance):
    text = f"H 9 \n T 9 \n MX 9 \n X_ERROR({chance}) 0 1 2 \n M 0 1 2"
    flips = compile_sampler(text, seed=1).sample(500_000)[:, 1:]
    assert sigmas_from([*flips.mean(axis=0), flips.all(axis=1).mean()], [*[chance] * 3, chance**3], 500_000) < SIGMAS


def test_a_long_code_beside_one_rotation_has_stims_rates():
    """Its shots take many words."""
    code = memory(distance=5, rounds=12, p=0.005)
    sampler = compile_detector_sampler(f"{code} \n R_X(0.5001) 99 \n M 99 \n OBSERVABLE_INCLUDE(1) rec[-1]", seed=1)
    ours = sampler.sample(20_000, append_observables=True)
    assert (
        sigmas_between(ours[:, :-1], code.compile_detector_sampler(seed=1).sample(20_000, append_observables=True)) < 6
    )
    assert sigmas_from(ours[:, -1].mean(), 0.5, 20_000) < SIGMAS


def test_detectors_are_the_parities_of_the_measurements_under_coherent_noise():
    """The two samplers order and merge the rotations differently."""
    text = over_rotated(3, 5, half_turns=0.08, chance=0.02)
    twin = stim.Circuit("\n".join(line for line in text.splitlines() if "R_Z" not in line))
    records = compile_sampler(text, seed=1).sample(SHOTS)
    converted = twin.compile_m2d_converter().convert(measurements=records, append_observables=True)
    assert sigmas_between(compile_detector_sampler(text, seed=2).sample(SHOTS, append_observables=True), converted) < 6


@pytest.mark.parametrize(
    ("gates", "rate"),
    [
        ("X 0 \n T 0", 0),
        ("H 0 \n T 0 0 0 0 \n H 0", 0),
        ("X 1 2 \n CCX 1 2 0", 0),
        ("X 1 2 \n CCX 1 2 0 \n X_ERROR(0.25) 0", 0.25),
        ("R_X(0.75) 0", sin(0.375 * pi) ** 2),
        ("R_X(0.99999) 0", 1),
        ("H 0 \n T 0", 0.5),
    ],
)
def test_a_detector_is_reported_against_its_noiseless_value_only_where_that_is_certain(gates, rate):
    events = compile_detector_sampler(f"{gates} \n M 0 \n DETECTOR rec[-1]", seed=1).sample(SHOTS)
    assert sigmas_from(events.mean(), rate, SHOTS) < SIGMAS


def test_a_value_that_only_shots_vouch_for_gives_a_warning():
    with patch.object(reference, "_MOST_STEPS", 1), pytest.warns(UserWarning, match="would take too long"):
        sampler = compile_detector_sampler("X 1 2 \n CCX 1 2 0 \n M 0 \n DETECTOR rec[-1]")
    assert not sampler.sample(100).any()


def test_pauli_targets_of_an_observable_are_a_measurement():
    text = "H 0 \n T 0 \n CX 0 1 \n OBSERVABLE_INCLUDE(0) X0 X1 \n OBSERVABLE_INCLUDE(1) Z0 Z1"
    flips = compile_detector_sampler(text, seed=1).count(SHOTS).flips
    assert sigmas_from(flips / SHOTS, [sin(pi / 8) ** 2, 0], SHOTS) < SIGMAS
    with pytest.raises(ql.QlockstepError, match="observable 0 do not commute"):
        compile_detector_sampler(text + "\n OBSERVABLE_INCLUDE(2) Z0")


CIRCUITS = {
    "distillation": distillation(0.05),
    "coherent": over_rotated(3, 12),
    "wide": over_rotated(5, 2, chance=0.01) + "\n" + over_rotated(5, 2),
    "random": random_lines(np.random.default_rng(3), length=60)[0],
}
every_circuit = pytest.mark.parametrize("text", CIRCUITS.values(), ids=CIRCUITS)


@every_circuit
def test_the_shots_are_the_same_on_every_level_and_thread_count_and_however_they_are_split(text):
    whole = compile_detector_sampler(text, seed=7, threads=1).sample(1100, append_observables=True)
    for cap, threads in (("scalar", 1), ("neon", 2), ("avx2", 3), ("avx512", 4)):
        with patch.dict(os.environ, QLOCKSTEP_SIMD=cap):
            sampler = compile_detector_sampler(text, seed=7, threads=threads)
        sizes = (300, 1, 0, 2, 700, 97) if threads > 2 else (20,)
        parts = np.vstack([sampler.sample(shots, append_observables=True) for shots in sizes])
        assert np.array_equal(parts, whole[: len(parts)])
    assert not np.array_equal(compile_detector_sampler(text, seed=8).sample(1100, append_observables=True), whole)


@every_circuit
@pytest.mark.parametrize("faults", [None, 1])
def test_count_tallies_the_very_shots_of_sample(text, faults):
    """One sampler takes all the masks, so each meets what the others left of the tree of outcomes."""
    counting, sampling = (compile_detector_sampler(text, seed=7) for _ in range(2))
    detectors = sampling.sample(0).shape[1]
    for share in (1, 0.1, 0, 0.5, 1):
        mask = np.random.default_rng(1).random(detectors) < share
        events, flips = sampling.sample(700, separate_observables=True, faults=faults)
        kept = flips[~(events & mask).any(axis=1)]
        expected = ql.frames.Tally(700, len(kept), kept.sum(axis=0), kept.any(axis=1).sum())
        assert counting.count(700, postselect=mask, faults=faults) == expected


def test_no_shot_depends_on_what_was_sampled_before_it():
    """The long run fills its memory of outcomes."""
    text = over_rotated(3, 12, half_turns=0.1, chance=0.01)
    whole = compile_detector_sampler(text, seed=7, threads=1).sample(130_000, bit_packed=True)
    skipping = compile_detector_sampler(text, seed=7, threads=2)
    skipping.count(120_000, postselect=True)
    assert np.array_equal(skipping.sample(10_000, bit_packed=True), whole[120_000:])


def test_packed_rows_and_files_hold_the_same_shots():
    def sampler():
        return compile_detector_sampler(CIRCUITS["coherent"], seed=7)

    rows, file = sampler().sample(1500, append_observables=True), BytesIO()
    packed = np.packbits(rows, axis=1, bitorder="little")
    assert np.array_equal(sampler().sample(1500, append_observables=True, bit_packed=True), packed)
    assert np.array_equal(sampler().sample(1500, prepend_observables=True), np.roll(rows, 1, axis=1))
    sampler().sample_write(1500, filepath=file, format="b8", append_observables=True)
    assert file.getvalue() == packed.tobytes()


def entangled_magic(qubits):
    """Two layers of rotations that do not commute, with a scrambler between, keep every qubit active."""
    every = " ".join(map(str, range(qubits)))
    pairs = np.random.default_rng(1).permuted(np.tile(np.arange(qubits), (8 * qubits, 1)), axis=1)[:, :2]
    scrambler = "".join(f"CX {first} {second} \n C_XYZ {first} \n" for first, second in pairs)
    return f"R_X(0.3) {every} \n" + f"{scrambler} T {every} \n" * 4 + f"{scrambler} M {every}"


def test_only_rotations_that_can_reach_an_output_are_active():
    assert compile_sampler(entangled_magic(10)).peak_active_qubits == 10
    assert compile_detector_sampler(entangled_magic(10) + "\n MPAD 1 \n DETECTOR rec[-1]").peak_active_qubits == 0
    assert compile_detector_sampler(over_rotated(3, 200)).peak_active_qubits < 10
    assert (
        compile_sampler("R_Z(0.5) 0 \n U3(0.5, 1, -1.5) 0 \n M 0", skip_reference_sample=True).peak_active_qubits == 0
    )


def test_a_state_that_cannot_fit_is_refused_with_its_peak_and_place():
    with pytest.raises(
        NotEnoughMemoryError, match=r"peak of 38 active qubits, at the rotation by 0.\d+ pi .* on line \d"
    ):
        compile_sampler(entangled_magic(38))
    with pytest.raises(ql.QlockstepError, match=r"peak of 60 active qubits, .* in turn 1, fits no machine"):
        compile_sampler(f"REPEAT 1 {{\n {entangled_magic(60)} \n}}")
    with pytest.raises(ql.QlockstepError, match="unroll to 20,000,000,000 operations"):
        compile_sampler("REPEAT 10000000000 {\n T 0 \n MX 0 \n}")


def test_a_state_too_wide_for_lanes_runs_a_shot_at_a_time():
    every = " ".join(map(str, range(21)))
    sampler = compile_sampler(entangled_magic(21) + f"\n M {every}", seed=1)
    (row,) = sampler.sample(1)
    assert sampler.peak_active_qubits == 21
    assert np.array_equal(row[:21], row[21:])


def test_a_long_count_reports_progress_and_stops_on_ctrl_c():
    sampler, shares = compile_detector_sampler(CIRCUITS["wide"], seed=1), []

    def interrupt(share):
        shares.append(share)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            sampler.count(10**11, progress=interrupt)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert 0 <= shares[0] < 1
    assert np.array_equal(sampler.sample(50), compile_detector_sampler(CIRCUITS["wide"], seed=1).sample(50))


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda text: compile_sampler(text, backend="cuda"), "CPU only"),
        (lambda text: compile_sampler(text, skip_reference_sample=True), "no flips of a reference"),
        (lambda text: ql.frames.trajectories(text, 1), "only `run` and the samplers"),
        (ql.frames.compile_m2d_converter, "only `run` and the samplers"),
    ],
)
def test_what_needs_clifford_gates_refuses_others(call, complaint):
    with pytest.raises(ql.QlockstepError, match=complaint):
        call("H 0 \n T 0 \n MX 0")
