from collections import Counter
from itertools import islice

import numpy as np
import pennylane as qml
import pytest
from fronts.pennylane_circuits import (
    FIXED,
    WIRES,
    apply_shuffled,
    assert_close,
    channels,
    fixed_gates,
    hermitian,
    turning_gates,
)

import qlockstep as ql

pytestmark = pytest.mark.fronts

SHOTS = 200_000


def on(name, function, *arguments, wires=WIRES, **options):
    device = qml.device(name, wires=wires, **({} if name == "default.mixed" else {"seed": 1}))
    return qml.QNode(function, device, **options)(*arguments)


def means():
    mixed = 0.5 * hermitian(["a", 3]) @ qml.X(0) + qml.Hadamard("b") - 0.2 * qml.Y(3) @ qml.Z(-1) + 0.3 * qml.I()
    return [
        *map(qml.expval, (qml.X("a") @ qml.Y(0), qml.Z("a"), mixed, qml.Projector([1, 0], [0, "b"]))),
        *map(qml.var, (qml.Y(3), hermitian([-1, "b"]), 0.5 * qml.X(0) + 0.5 * qml.Z(0) @ qml.Z(3))),
        qml.probs(wires=[0, "b", -1]),
        qml.probs(op=qml.X(3) @ qml.Y("b")),
    ]


def views():
    return [qml.density_matrix([0, "b"]), qml.purity(["a"]), qml.vn_entropy([3, 0]), qml.mutual_info(["a"], [0, "b"])]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("wires", [None, [*WIRES[::-1], "idle"]])
def test_gates_give_default_qubits_state_and_measurements(seed, wires):
    def circuit():
        rng = np.random.default_rng(seed)
        apply_shuffled(rng, (gate for own in (turning_gates(rng, rng.normal), fixed_gates(rng)) for gate in own))
        return qml.state(), qml.probs(), *means(), *views()

    assert_close(on("qlockstep.qubit", circuit, wires=wires), on("default.qubit", circuit, wires=wires))


@pytest.mark.parametrize("labels", [[2, 0, 1], [2, 0, 5], ["z", 1, 0]])
def test_without_device_wires_the_order_is_default_qubits(labels):
    def circuit():
        qml.ctrl(qml.QFT(labels[:0:-1]), labels[0], 0)
        qml.AngleEmbedding(np.arange(3.0), labels)
        return qml.state()

    assert_close(on("qlockstep.qubit", circuit, wires=None), on("default.qubit", circuit, wires=None))


@pytest.mark.parametrize("shots", [None, SHOTS])
def test_channels_give_default_mixeds_results(shots):
    def circuit(views):
        rng = np.random.default_rng(1)
        qml.QubitDensityMatrix(np.array([[0.6, 0.1j], [-0.1j, 0.4]]), "a")
        apply_shuffled(rng, islice(fixed_gates(rng), len(FIXED)), channels(rng))
        return *means(), *views()

    further = list if shots else views
    ours = on("qlockstep.qubit", circuit, further, shots=shots)
    assert_close(ours, on("default.mixed", circuit, further), 0.015 if shots else 1e-10)


STATES = np.random.default_rng(1).normal(size=(2, 32)) * np.exp(np.arange(32) * 1j)
STARTS = [
    lambda: qml.StatePrep(STATES[0], WIRES[::-1], normalize=True),
    lambda: qml.StatePrep(STATES[0, :4], ["a", "b"], normalize=True),
    lambda: qml.AmplitudeEmbedding(STATES, [0, 3, "a", -1, "b"], normalize=True),
    lambda: qml.BasisState(np.array([1, 0, 1]), [0, "b", 3]),
    lambda: qml.BasisEmbedding(2, ["a", 0]),
    lambda: (qml.X(0), qml.StatePrep(STATES[0, :4], ["a", "b"], normalize=True)),
]


@pytest.mark.parametrize("start", STARTS)
def test_prepared_states(start):
    def circuit():
        start()
        qml.CRX(0.3, ["a", 0])
        return qml.state()

    assert_close(on("qlockstep.qubit", circuit), on("default.qubit", circuit))


def test_wide_observables_that_are_no_pauli_sums():
    matrix = (qml.X(0) @ qml.X(7) + qml.Z(3)).sparse_matrix(range(8))

    def circuit():
        qml.BasicEntanglerLayers(np.random.default_rng(1).normal(size=(2, 8)), range(8))
        sparse = qml.SparseHamiltonian(matrix, range(8))
        others = (sparse + qml.Y(2), qml.Projector([0, 1] * 4, range(8)), qml.prod(*map(qml.Hadamard, range(8))))
        return qml.expval(sparse), *map(qml.expval, others), qml.var(hermitian(range(7)))

    assert_close(on("qlockstep.qubit", circuit, wires=8), on("default.qubit", circuit, wires=8))


@pytest.mark.parametrize("shots", [None, SHOTS, (SHOTS, SHOTS // 2)])
@pytest.mark.parametrize("batch", [1, 3])
def test_broadcasting(shots, batch):
    def circuit(angles):
        qml.AngleEmbedding(angles, WIRES)
        qml.Rot(0.1, angles[:, 0], 0.3, "a")
        qml.CNOT(["a", 0])
        return means()

    angles = np.random.default_rng(batch).normal(size=(batch, 5))
    ours, expected = on("qlockstep.qubit", circuit, angles, shots=shots), on("default.qubit", circuit, angles)
    expected = [np.reshape(it, (batch, *np.shape(it)[1:])) for it in expected]
    assert_close(ours, [expected] * 2 if isinstance(shots, tuple) else expected, 0.02 if shots else 1e-10)


def dynamic(postselect):
    qml.BasicEntanglerLayers(np.array([[0.9, 1.7, 2.1, 0.6]]), range(4))
    first, second = qml.measure(0, reset=True), qml.measure(1, postselect=postselect)
    qml.cond(first, qml.RY, qml.RX)(0.7, 0)
    qml.cond(first + second == 1, qml.StronglyEntanglingLayers)(np.ones((1, 2, 3)), [2, 3])
    qml.cond(first & ~first, qml.RX)(0.2, 3)
    third = qml.measure(2)
    qml.CRY(0.4, [3, 1])
    of_wires = qml.expval(qml.Z(0) @ qml.Y(3)), qml.var(qml.X(1)), qml.probs(wires=[3, 1])
    return *of_wires, qml.expval(2 * first - third), qml.var(third), qml.probs(op=[third, first]), qml.expval(second)


@pytest.mark.parametrize("postselect", [None, 0, 1])
@pytest.mark.parametrize("options", [{}, {"shots": SHOTS}, {"shots": SHOTS, "postselect_mode": "fill-shots"}])
def test_mid_circuit_measurements(postselect, options):
    ours = on("qlockstep.qubit", dynamic, postselect, wires=4, **options)
    assert_close(ours, on("default.qubit", dynamic, postselect, wires=None), 0.02 if options else 1e-10)


@pytest.mark.parametrize("shots", [None, SHOTS])
def test_a_measurement_collapses_a_wire_that_is_only_observed_afterwards(shots):
    def circuit():
        qml.Hadamard(0)
        qml.measure(0)
        return qml.expval(qml.X(0))

    assert on("qlockstep.qubit", circuit, shots=shots) == pytest.approx(0, abs=0.01)


def test_many_outcomes_need_no_further_wires():
    def circuit():
        for _ in range(60):
            qml.RX(0.2, 0)
            qml.cond(qml.measure(0, reset=True), qml.X)(1)
        return qml.expval(qml.Z(1))

    assert on("qlockstep.qubit", circuit, wires=2) == pytest.approx(np.cos(0.2) ** 60)


def test_postselection_discards_shots_or_draws_more():
    def circuit(angle):
        qml.RY(angle, 0)
        qml.CNOT([0, 3])
        return qml.counts(qml.measure(0, postselect=1)), qml.sample(wires=[3, "a"]), qml.expval(qml.Z(3))

    counts, samples, mean = on("qlockstep.qubit", circuit, np.pi / 3, shots=4000)
    assert (counts, mean) == ({1: len(samples)}, -1)
    assert 900 < len(samples) < 1100
    assert on("qlockstep.qubit", circuit, 0.01, shots=50, postselect_mode="fill-shots")[1].tolist() == [[1, 0]] * 50
    counts, samples, mean = on("qlockstep.qubit", circuit, 0.0, shots=10)
    assert (counts, len(samples), np.isnan(mean)) == ({}, 0, True)
    with pytest.raises(ql.QlockstepError, match="too rare"):
        on("qlockstep.qubit", circuit, 0.0, shots=10, postselect_mode="fill-shots")


def test_a_postselected_density_matrix_and_a_deferred_projector():
    def circuit():
        qml.BasicEntanglerLayers(np.array([[0.9, 1.7, 2.1]]), range(3))
        qml.cond(outcome := qml.measure(0, postselect=1), qml.Hadamard)(2)
        return qml.density_matrix([2, 1]), qml.expval(outcome)

    expected = on("default.qubit", circuit, wires=None)
    assert_close(on("qlockstep.qubit", circuit, wires=3), expected)
    assert_close(qml.defer_measurements(qml.QNode(circuit, qml.device("qlockstep.qubit")))(), expected)


def test_samples_that_commute_come_from_the_same_shots_and_a_seed_repeats_them():
    def circuit():
        qml.Hadamard("a")
        qml.CNOT(["a", 0])
        return (
            qml.sample(wires=["a", 3]),
            qml.sample(qml.Z(0)),
            qml.counts(wires=[0]),
            qml.sample(qml.X(0) @ qml.X("a")),
        )

    bits, signs, counts, parities = on("qlockstep.qubit", circuit, shots=200)
    assert (1 - 2 * bits[:, 0] == signs).all()
    assert (parities == 1).all()
    assert counts == Counter(map(str, bits[:, 0]))
    assert 70 < np.count_nonzero(np.diff(signs)) < 130
    assert (bits == on("qlockstep.qubit", circuit, shots=200)[0]).all()


def test_classical_shadows():
    def circuit():
        qml.Hadamard("a")
        qml.CNOT(["a", 0])
        return qml.shadow_expval(qml.Y("a") @ qml.Y(0), seed=1)

    assert on("qlockstep.qubit", circuit, shots=5000) == pytest.approx(-1, abs=0.15)


def test_dynamic_wires():
    def circuit():
        qml.Hadamard(0)
        with qml.allocate(1, restored=False) as spare:
            qml.CNOT([0, spare[0]])
        return qml.expval(qml.X(0)), qml.probs(wires=0)

    assert_close(on("qlockstep.qubit", circuit, wires=None), (0, np.array([0.5, 0.5])))


def test_a_local_cost_on_a_hundred_wires():
    def circuit():
        for wire in range(100):
            qml.RY(0.3, wire)
        for wire in [*range(0, 99, 2), *range(1, 99, 2)]:
            qml.CZ([wire, wire + 1])
        return qml.expval(qml.X(50))

    assert on("qlockstep.qubit", circuit, wires=100) == pytest.approx(np.sin(0.3) * np.cos(0.3) ** 2)


class Opaque(qml.operation.Operation):
    pass


@pytest.mark.parametrize(
    ("circuit", "options", "words"),
    [
        (lambda: (Opaque(0), qml.probs())[1], {}, "Opaque.* not supported with qlockstep.qubit"),
        (lambda: (qml.QubitUnitary(2 * np.eye(2), 0), qml.probs())[1], {}, "QubitUnitary is not unitary"),
        (lambda: (qml.RX(0.1j, 0), qml.probs())[1], {}, "not real"),
        (lambda: (qml.RX(np.zeros(0), 0), qml.probs())[1], {}, "one or more numbers"),
        (lambda: (qml.RX(np.nan, 0), qml.probs())[1], {}, "finite"),
        (lambda: (qml.BitFlip(0.1, 0), qml.state())[1], {}, "qml.density_matrix"),
        (qml.state, {"shots": 5}, "not accepted with finite shots"),
        (qml.sample, {}, "Try it with shots"),
        (lambda: qml.expval(qml.SparseHamiltonian(qml.X(0).sparse_matrix(), 0)), {"shots": 5}, "eigenvectors"),
        (qml.state, {"wires": 50}, "needs"),
    ],
)
def test_refusals(circuit, options, words):
    with pytest.raises(ql.QlockstepError, match=words):
        on("qlockstep.qubit", circuit, **options)


def test_options_reach_the_run_and_unknown_ones_are_refused():
    assert qml.QNode(qml.state, qml.device("qlockstep.qubit", wires=2, precision="single"))().dtype == np.complex64
    with pytest.raises(qml.exceptions.DeviceError, match="no option thread"):
        qml.device("qlockstep.qubit", thread=1)
