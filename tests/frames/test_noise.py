"""Each channel has exactly its law, at every strength, and the tests would notice if it did not."""

import math

import numpy as np
import pymatching
import pytest
import stim
from stim_circuits import SIGMAS, memory, sigmas_between, sigmas_from, with_certain_parities

import qlockstep as ql

SHOTS = 200_000
UNEVEN = np.arange(1, 16) / 120
# For each channel, the shares of its probability among I, X, Y, Z, or among II to ZZ. None leaves the rest to I.
CHANNELS = {
    "X_ERROR": [None, 1, 0, 0],
    "Y_ERROR": [None, 0, 1, 0],
    "Z_ERROR": [None, 0, 0, 1],
    "DEPOLARIZE1": [None, *[1 / 3] * 3],
    "DEPOLARIZE2": [None, *[1 / 15] * 15],
    "HERALDED_ERASE": [0.25] * 4,
    "PAULI_CHANNEL_1": [None, 0.1, 0.3, 0.6],
    "PAULI_CHANNEL_1 without Z": [None, 0.5, 0.5, 0],
    "PAULI_CHANNEL_2": [None, *UNEVEN],
    "PAULI_CHANNEL_2 on one qubit": [None, *[(i in (4, 8, 12)) / 3 for i in range(1, 16)]],
    "PAULI_CHANNEL_2 of equal Paulis": [None, *[(i in (5, 10, 15)) / 3 for i in range(1, 16)]],
    "HERALDED_PAULI_CHANNEL_1": [0.1, 0.2, 0.3, 0.4],
}


def frames_after(circuit, width, shots, seed=1):
    return ql.frames.trajectories(circuit, shots, seed=seed, initial_frames=np.zeros((2, shots, width), bool))


def distance_from_law(channel, p, given_shares=None):
    """Over the joint law of the herald and the Pauli."""
    name, shares = channel.split()[0], CHANNELS[channel]
    is_heralded, width = shares[0] is not None, 1 + (len(shares) == 16)
    arguments = [p * share for share in given_shares or shares if share is not None] if "CHANNEL" in name else [p]
    circuit = stim.Circuit()
    circuit.append(name, range(width), arguments)
    end = frames_after(circuit, width, SHOTS)
    paulis = np.array([[0, 3], [1, 2]])[end.x.astype(int), end.z.astype(int)] @ [4, 1][-width:]
    if is_heralded:
        outcomes, law = paulis + 4 * end.flips[:, 0], [1 - p, 0, 0, 0, *(p * share for share in shares)]
    else:
        outcomes, law = paulis, [1 - p, *(p * share for share in shares[1:])]
    return sigmas_from(np.bincount(outcomes, minlength=len(law)) / SHOTS, law, SHOTS)


# Each side of each switch between ways of drawing.
@pytest.mark.parametrize("p", [0, 0.003, 0.24, 0.26, 0.37, 0.46, 0.5, 0.51, 0.93, 1])
@pytest.mark.parametrize("channel", CHANNELS)
def test_the_law_of_a_channel(channel, p):
    assert distance_from_law(channel, p) < SIGMAS


@pytest.mark.parametrize("p", [0.1, 0.6])
@pytest.mark.parametrize("channel", ["PAULI_CHANNEL_1", "PAULI_CHANNEL_2", "HERALDED_PAULI_CHANNEL_1"])
def test_permuted_weights_are_noticed(channel, p):
    *rest, before, between, last = CHANNELS[channel]
    assert distance_from_law(channel, p, [*rest, last, between, before]) > SIGMAS


def test_permuted_weights_are_noticed_beside_stim_too():
    right, permuted = (
        with_certain_parities(stim.Circuit(f"CZ 0 1\nPAULI_CHANNEL_1({weights}) 0\nSQRT_XX 0 1"))
        for weights in ("0.01, 0.04, 0.08", "0.04, 0.01, 0.08")
    )
    theirs = right.compile_detector_sampler(seed=1).sample(20_000)
    assert sigmas_between(ql.frames.compile_detector_sampler(right, seed=1).sample(20_000), theirs) < SIGMAS
    assert sigmas_between(ql.frames.compile_detector_sampler(permuted, seed=1).sample(20_000), theirs) > SIGMAS


@pytest.mark.parametrize("noise", ["X_ERROR(0.2)", "PAULI_CHANNEL_1(0.05, 0.15, 0.01)", "X_ERROR(0.6)"])
def test_hits_are_spread_evenly_and_independently_over_a_long_instruction(noise):
    qubits, shots, p = 4096 + 3001, 4096, 0.6 if "0.6" in noise else 0.2
    hits = frames_after(f"{noise} {' '.join(map(str, range(qubits)))}", qubits, shots).x
    assert sigmas_from(hits.mean(), p, hits.size) < SIGMAS
    assert sigmas_from(hits.mean(axis=0), p, shots) < SIGMAS
    assert sigmas_from(hits.mean(axis=1), p, qubits) < SIGMAS
    for distance in (1, 32, 1024):
        assert sigmas_from((hits[distance:] & hits[:-distance]).mean(), p * p, hits.size / 2) < SIGMAS
        assert sigmas_from((hits[:, distance:] & hits[:, :-distance]).mean(), p * p, hits.size / 2) < SIGMAS


@pytest.mark.parametrize(("name", "seen"), [("X_ERROR", 1), ("DEPOLARIZE1", 2 / 3), ("HERALDED_ERASE", 1 / 2)])
def test_qubits_with_rates_of_their_own_keep_their_rates(name, seen):
    rates = np.random.default_rng(1).permutation(np.geomspace(0.0005, 0.016, 200))
    circuit = "\n".join(f"{name}({p}) {qubit}" for qubit, p in enumerate(rates))
    hits = frames_after(circuit, len(rates), SHOTS).x
    assert sigmas_from(hits.mean(axis=0), seen * rates, SHOTS) < SIGMAS
    assert sigmas_from(hits.mean(), seen * rates.mean(), hits.size) < SIGMAS


def test_rare_hits_are_counted_right():
    qubits, turns, shots = " ".join(map(str, range(4000))), 250_000, 1024
    circuit = f"REPEAT {turns} {{\nX_ERROR(1e-10) {qubits}\nTICK\nX_ERROR(1e-10) {qubits}\n}}"
    hits, expected = frames_after(circuit, 4000, shots).x.sum(), 2e-10 * 4000 * turns * shots
    assert abs(hits - expected) < 4 * math.sqrt(expected)


@pytest.mark.parametrize("task", ["surface_code:rotated_memory_x", "repetition_code:memory"])
def test_logical_error_rates_after_decoding_agree_with_stim(task):
    circuit, shots = memory(task, distance=3, rounds=5, p=0.01), 100_000
    matching = pymatching.Matching.from_detector_error_model(circuit.detector_error_model(decompose_errors=True))
    failures = []
    for sampler in (ql.frames.compile_detector_sampler(circuit, seed=1), circuit.compile_detector_sampler(seed=1)):
        events, flips = sampler.sample(shots, separate_observables=True)
        failures.append(matching.decode_batch(events) != flips)
    assert failures[0].sum() > 300
    assert sigmas_between(*failures) < 4
