"""Random lists of each kind of PennyLane's operations, on labels of several types."""

import numpy as np
import pennylane as qml
from scipy.stats import unitary_group

WIRES = ["b", 3, "a", 0, -1]
TURNING = [
    *(qml.RX, qml.RY, qml.RZ, qml.PhaseShift, qml.U1, qml.U2, qml.U3, qml.Rot, qml.CRX, qml.CRY, qml.CRZ, qml.CRot),
    *(qml.ControlledPhaseShift, qml.CPhaseShift01, qml.IsingXX, qml.IsingYY, qml.IsingZZ, qml.IsingXY, qml.PSWAP),
    *(qml.SingleExcitation, qml.SingleExcitationPlus, qml.DoubleExcitation, qml.OrbitalRotation, qml.FermionicSWAP),
]
FIXED = [
    *(qml.X, qml.Y, qml.Z, qml.Hadamard, qml.S, qml.T, qml.SX, qml.SWAP, qml.ISWAP, qml.SISWAP, qml.ECR),
    *(qml.CNOT, qml.CY, qml.CZ, qml.CH, qml.CSWAP, qml.Toffoli, qml.CCZ),
]


def some(rng, count):
    return [WIRES[index] for index in rng.permutation(len(WIRES))[:count]]


def modified(rng, operation):
    """At times inverted, and at times under a control."""
    operation = qml.adjoint(operation) if rng.random() < 0.3 else operation
    free = [wire for wire in some(rng, 5) if wire not in operation.wires][: rng.choice([0, 0, 1, 2])]
    return qml.ctrl(operation, free, rng.integers(2, size=len(free)).tolist()) if free else operation


def turning_gates(rng, angle):
    yield from (kind(*(angle() for _ in range(kind.num_params)), some(rng, kind.num_wires)) for kind in TURNING)
    yield from (qml.PauliRot(angle(), word, some(rng, len(word))) for word in ("XIY", "II", "ZYX", "YY", "IX"))
    yield qml.MultiRZ(angle(), some(rng, 3))
    yield qml.GlobalPhase(angle())
    yield qml.StronglyEntanglingLayers(qml.math.stack([angle() for _ in range(6)]).reshape(1, 2, 3), some(rng, 2))


def fixed_gates(rng):
    yield from (kind(some(rng, kind.num_wires)) for kind in FIXED)
    yield qml.QubitUnitary(unitary_group.rvs(4, random_state=rng), some(rng, 2))
    yield qml.DiagonalQubitUnitary(np.exp(1j * rng.normal(size=8)), some(rng, 3))
    yield qml.MultiControlledX(some(rng, 4), control_values=[1, 0, 1])
    yield qml.QFT(some(rng, 4))
    yield qml.evolve(qml.X("a") @ qml.Y(0) + qml.Z("a"), 0.4)


def channels(rng):
    kinds = (qml.BitFlip, qml.PhaseFlip, qml.DepolarizingChannel, qml.AmplitudeDamping, qml.PhaseDamping)
    yield from (kind(0.1, some(rng, 1)) for kind in kinds)
    yield qml.GeneralizedAmplitudeDamping(0.1, 0.3, some(rng, 1))
    yield qml.PauliError("XY", 0.2, some(rng, 2))
    yield qml.QubitChannel(list(unitary_group.rvs(8, random_state=rng)[:, :4].reshape(2, 4, 4)), some(rng, 2))


def apply_shuffled(rng, gates, further=()):
    with qml.QueuingManager.stop_recording():
        operations = [*(modified(rng, gate) for gate in gates), *further]
    for wire in WIRES:
        qml.RY(rng.normal(), wire)
    for index in rng.permutation(len(operations)):
        qml.apply(operations[index])


def hermitian(wires):
    rng = np.random.default_rng(len(wires))
    entries = rng.normal(size=(2, 1 << len(wires), 1 << len(wires)))
    return qml.Hermitian((entries[0] + entries[0].T + 1j * (entries[1] - entries[1].T)) / 4, wires)


def assert_close(found, expected, tolerance=1e-10):
    """With the same nesting and shapes."""
    if isinstance(expected, tuple | list):
        assert isinstance(found, tuple | list)
        for own, other in zip(found, expected, strict=True):
            assert_close(own, other, tolerance)
    else:
        found, expected = qml.math.unwrap([found, expected])
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(found, expected, atol=tolerance, rtol=0)
