"""Every instruction means what it means to Stim."""

import numpy as np
import pytest
import stim
from stim_circuits import (
    GATES,
    SIGMAS,
    certain_parities,
    random_circuit,
    random_instruction,
    sigmas_between,
    sigmas_from,
    with_certain_parities,
)

import qlockstep as ql

SHOTS = 20_000


def assert_agrees(circuit):
    ours, theirs = ql.frames.compile_sampler(circuit, seed=1), circuit.compile_sampler(seed=2)
    assert sigmas_between(ours.sample(SHOTS), theirs.sample(SHOTS)) < SIGMAS
    ours, theirs = ql.frames.compile_detector_sampler(circuit, seed=3), circuit.compile_detector_sampler(seed=4)
    assert sigmas_between(*(it.sample(SHOTS, append_observables=True) for it in (ours, theirs))) < SIGMAS


@pytest.mark.parametrize("name", GATES)
def test_each_instruction_between_noisy_ones(name):
    rng = np.random.default_rng(list(name.encode()))
    before = "PAULI_CHANNEL_1(0.01, 0.03, 0.08) 0 1 2\nM(0.2) 3 3\nE(0.3) X0"
    own = "\n".join(random_instruction(name, rng, [0, 1, 2], 2, noise) for noise in (0.1, 0.6))
    assert_agrees(with_certain_parities(stim.Circuit(f"{before}\n{own}")))


@pytest.mark.parametrize("seed", range(24))
def test_random_circuits(seed):
    rng = np.random.default_rng(seed)
    assert_agrees(with_certain_parities(random_circuit(rng, noise=(0.02, 0.1, 0.7)[seed % 3])))


@pytest.mark.parametrize("seed", range(20))
def test_without_noise_exactly_the_same_parities_are_certain(seed):
    circuit = random_circuit(np.random.default_rng(seed), length=80).without_noise()
    shots = circuit.num_measurements + 64
    ours, theirs = (
        ql.frames.compile_sampler(circuit, seed=1).sample(shots),
        circuit.compile_sampler(seed=1).sample(shots),
    )
    parities = certain_parities(theirs)
    assert np.array_equal(certain_parities(ours), parities)
    assert np.array_equal(certain_parities(np.vstack([ours, theirs])), parities)


@pytest.mark.parametrize(
    "name", [name for name, gate in GATES.items() if gate.is_unitary and not gate.takes_pauli_targets]
)
def test_a_gate_conjugates_each_pauli_as_its_tableau_says(name):
    tableau = GATES[name].tableau
    paulis = list(stim.PauliString.iter_all(len(tableau)))
    start = tuple(map(np.array, zip(*(pauli.to_numpy() for pauli in paulis), strict=True)))
    circuit = f"{name} {' '.join(map(str, range(len(tableau))))}"
    end = ql.frames.trajectories(circuit, len(paulis), initial_frames=start)
    assert np.array_equal(np.stack([end.x, end.z], axis=1), [tableau(pauli).to_numpy() for pauli in paulis])


def test_a_loop_equals_its_unrolled_form_when_rows_are_renamed_and_rings_wrap():
    qubits = " ".join(map(str, range(37)))
    body = f"X_ERROR(1) 3\nCXSWAP {qubits} 0\nSWAP 0 9 9 20\nM {qubits}\nCX rec[-40] 5\n"
    body += "".join(f"DETECTOR rec[-{back}] rec[-{back + 70}]\n" for back in range(1, 30))
    circuit = stim.Circuit(f"M {qubits} {qubits}\nREPEAT 7 {{\nH 40\nREPEAT 9 {{\n{body}}}\n}}")
    for form in (circuit, circuit.flattened()):
        assert np.array_equal(ql.frames.compile_sampler(form).sample(3), circuit.compile_sampler().sample(3))
        events = ql.frames.compile_detector_sampler(form).sample(3)
        assert np.array_equal(events, circuit.compile_detector_sampler().sample(3))
        assert 0.01 < events.mean() < 0.99


def test_a_loop_takes_no_memory_for_its_turns():
    circuit = "REPEAT 1000000 {\nREPEAT 1000000 {\nX_ERROR(0.1) 0\nMR 0\nOBSERVABLE_INCLUDE(0) rec[-1]\n}\n}"
    assert ql.frames.compile_detector_sampler(circuit).sample(0, append_observables=True).shape == (0, 1)
    idle = "REPEAT 9000000000000000000 {\nTICK\n}\nX 0\nM 0"
    assert ql.frames.compile_sampler(idle).sample(1).tolist() == [[True]]


def test_a_detector_that_is_random_without_noise_stays_random():
    circuit = "H 0\nCX 0 1\nREPEAT 3 {\nM 2\nDETECTOR rec[-1]\n}\nM 0 1\nDETECTOR rec[-1]\nDETECTOR rec[-1] rec[-2]"
    events = ql.frames.compile_detector_sampler(circuit, seed=1).sample(SHOTS)
    assert sigmas_from(events.mean(axis=0), [0, 0, 0, 0.5, 0], SHOTS) < SIGMAS
    only_observable = ql.frames.compile_detector_sampler("M 0\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) X0", seed=1)
    only_observable.sample(SHOTS)
    assert sigmas_from(only_observable.sample(SHOTS, separate_observables=True)[1].mean(), 0.5, SHOTS) < SIGMAS


def odd(p, times):
    return (1 - (1 - 2 * p) ** times) / 2


# Faults that simulators have had: the circuit, and its rates of measurements, detectors and observables.
FAULTS = {
    "an observable that reads only the last turns of a loop": (
        "REPEAT 4 {\nREPEAT 5 {\nX_ERROR(0.05) 1\nM 1\n}\n}\nOBSERVABLE_INCLUDE(0) rec[-1] rec[-7]",
        [odd(0.05, turn) for turn in range(1, 21)],
        [],
        [odd(0.05, 6)],
    ),
    "products counted by their factors": (
        "RX 0\nRY 1\nZ_ERROR(0.2) 0\nMPP X0*Y1*Z2 !Y1*Z2 X0*X0\nDETECTOR rec[-3]\nDETECTOR rec[-2]",
        [0.2, 1, 0],
        [0.2, 0],
        [],
    ),
    "a herald on the place of its target, or with permuted weights": (
        "RY 7\nHERALDED_PAULI_CHANNEL_1(0.01, 0.02, 0.04, 0.08) 7 3\nMY 7\nM 3 0 1\nDETECTOR rec[-6] rec[-4]",
        [0.15, 0.15, 0.1, 0.06, 0, 0],
        [0.05],
        [],
    ),
    "empty annotations, and observables out of order": (
        "M(0.4) 0\nM(0.1) 0\nDETECTOR\nDETECTOR rec[-2] rec[-2]\nOBSERVABLE_INCLUDE(3) rec[-2]\nOBSERVABLE_INCLUDE(2)\n"
        "OBSERVABLE_INCLUDE(0) rec[-1]",
        [0.4, 0.1],
        [0, 0],
        [0.1, 0, 0, 0.4],
    ),
    "a repeated target of a measurement with reset": ("X_ERROR(0.3) 0\nMR 0 0\nDETECTOR rec[-1]", [0.3, 0], [0], []),
    "a chain of errors that goes on after other instructions": (
        "E(0.2) X0\nM 0\nREPEAT 2 {\nELSE_CORRELATED_ERROR(0.5) X1\n}\nM 1\nDETECTOR rec[-1] rec[-2]",
        [0.2, 0.6],
        [0.8],
        [],
    ),
}


@pytest.mark.parametrize(("circuit", "measurements", "detectors", "observables"), FAULTS.values(), ids=FAULTS)
def test_known_faults(circuit, measurements, detectors, observables):
    results = ql.frames.compile_sampler(circuit, seed=1).sample(SHOTS)
    events = ql.frames.compile_detector_sampler(circuit, seed=1).sample(SHOTS, append_observables=True)
    assert (
        sigmas_from(np.hstack([results, events]).mean(axis=0), measurements + detectors + observables, SHOTS) < SIGMAS
    )
