import jax
import numpy as np
import pennylane as qml
import pytest
import torch
from fronts.pennylane_circuits import (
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

jax.config.update("jax_enable_x64", True)
START = np.random.default_rng(1).normal(size=6)


def by_autograd(function, values):
    return qml.jacobian(function)(qml.numpy.array(values))


def by_torch(function, values):
    return torch.autograd.functional.jacobian(function, torch.tensor(values))


JACOBIANS = {
    "autograd": by_autograd,
    "torch": by_torch,
    "jax": lambda function, values: jax.jacobian(function)(values),
    "jit": lambda function, values: jax.jit(jax.jacobian(function))(values),
}


def stacked(circuit, name="qlockstep.qubit", **options):
    node = qml.QNode(circuit, qml.device(name), **options)
    return lambda values: qml.math.stack(result) if isinstance(result := node(values), tuple) else result


def differences(function, values):
    steps = 1e-5 * np.eye(len(values))
    return np.stack([(function(values + step) - function(values - step)) / 2e-5 for step in steps], axis=-1)


@pytest.mark.parametrize("start", [START, np.zeros(6), np.pi / 2 * np.arange(6)], ids=["random", "zero", "quarters"])
@pytest.mark.parametrize("seed", range(2))
def test_every_gate_has_default_qubits_gradient(seed, start):
    def circuit(values):
        rng = np.random.default_rng(seed)
        turning = turning_gates(rng, lambda: values[rng.integers(6)])
        apply_shuffled(rng, (gate for own in (turning, fixed_gates(rng)) for gate in own))
        return qml.expval(qml.X("a") @ qml.Y(0) + 0.5 * qml.Z(3)), qml.expval(hermitian(["b", -1]))

    expected = differences(stacked(circuit, "default.qubit"), start)
    assert_close(by_autograd(stacked(circuit, diff_method="adjoint"), start), expected, 1e-6)


def plain(values):
    qml.BasisState(np.array([1, 0]), ["a", 0])
    qml.RX(0.4, "a")
    qml.Rot(values[0], 2 * values[1], 0.3, "a")
    qml.IsingXY(values[2] * values[0], ["a", 0])
    qml.CRY(values[3], [0, "a"])
    return qml.expval(qml.Y("a")), qml.expval(qml.Hamiltonian(values[4:], [qml.Z("a") @ qml.X(0), qml.Z(0)]))


def single(values):
    qml.RY(values[1], 0)
    return qml.expval(qml.X(0))


def over_data(values):
    qml.AngleEmbedding(np.arange(6.0).reshape(3, 2), ["a", 0], "Y")
    return plain(values)


def over_states(values):
    qml.AmplitudeEmbedding(np.arange(12.0).reshape(3, 4), ["a", 0], normalize=True)
    return plain(values)


def over_trained(values):
    qml.RY(values[:3], 0)
    return plain(values)


def dynamic(values, postselect=None):
    qml.RY(values[0], 0)
    qml.CRX(values[1], [0, 1])
    qml.RY(values[2], 2)
    first, second = qml.measure(0, reset=True), qml.measure(2, postselect=postselect)
    qml.cond(first, qml.RY, qml.RX)(values[3], 0)
    qml.cond(first & second, qml.RX)(values[4], 1)
    qml.cond(first & ~first, qml.RX)(values[5], 1)
    return qml.expval(qml.Z(0) @ qml.Y(1)), qml.expval(qml.Z(1))


def postselected(values):
    qml.IsingXX(values[5], [1, 2])
    return dynamic(values, 1)


@pytest.mark.parametrize("circuit", [plain, single, over_data, over_states, over_trained, dynamic, postselected])
@pytest.mark.parametrize("device_vjp", [False, True])
@pytest.mark.parametrize("interface", JACOBIANS)
def test_each_interface(interface, device_vjp, circuit):
    expected = differences(stacked(circuit, "default.qubit"), START)
    found = JACOBIANS[interface](stacked(circuit, diff_method="adjoint", device_vjp=device_vjp), START)
    assert_close(found, expected, 1e-8)


@pytest.mark.parametrize("device_vjp", [False, True])
def test_vmap_under_jit(device_vjp):
    cost, rows = stacked(single, device_vjp=device_vjp), np.stack([START, 2 * START, -START])
    values, gradients = jax.jit(jax.vmap(jax.value_and_grad(cost)))(rows)
    assert_close((values, gradients), (np.sin(rows[:, 1]), np.outer(np.cos(rows[:, 1]), np.eye(6)[1])))


def test_forward_mode():
    expected = differences(stacked(plain, "default.qubit"), START)
    assert_close(jax.jacfwd(stacked(plain, diff_method="adjoint"))(START), expected, 1e-8)
    tape = qml.workflow.construct_tape(qml.QNode(plain, device := qml.device("qlockstep.qubit")))(START)
    tape.trainable_params = [3, 6]
    assert_close(device.compute_jvp(tape, (0.5, 1.0)), tuple(expected[:, 1] / 4 + expected[:, 3]), 1e-8)


def test_noisy_gradients_are_default_mixeds():
    def circuit(values):
        rng = np.random.default_rng(1)
        apply_shuffled(rng, (qml.IsingXY(values[q], WIRES[q : q + 2]) for q in range(4)), channels(rng))
        return qml.expval(qml.X("a") + qml.Z(0) @ qml.Z(3))

    expected = differences(stacked(circuit, "default.mixed"), START)
    assert_close(by_autograd(stacked(circuit, diff_method="adjoint"), START), expected, 1e-8)


def with_probabilities(values):
    qml.RY(values[0], 0)
    return qml.probs(wires=0)


def with_trained_channel(values):
    qml.BitFlip(values[0], 0)
    return qml.expval(qml.Z(0))


@pytest.mark.parametrize("circuit", [with_probabilities, with_trained_channel])
def test_what_has_no_adjoint_is_refused_or_left_to_pennylane(circuit):
    expected = differences(stacked(circuit, "default.mixed"), START)
    assert_close(by_autograd(stacked(circuit), START), expected, 1e-6)
    with pytest.raises(qml.exceptions.QuantumFunctionError, match="does not support adjoint"):
        by_autograd(stacked(circuit, diff_method="adjoint"), START)


def test_postselection_is_never_left_to_parameter_shifts():
    def circuit(values):
        qml.RY(values[0], 0)
        qml.CRY(1.0, [0, 1])
        qml.measure(1, postselect=0)
        return qml.probs(wires=0)

    assert_close(stacked(circuit)(qml.numpy.array(START)), stacked(circuit, "default.qubit")(START))
    with pytest.raises(ql.QlockstepError, match="finite-diff"):
        by_autograd(stacked(circuit), START)


def test_a_trained_matrix_on_a_tape_is_refused():
    tape = qml.tape.QuantumScript([qml.QubitUnitary(np.eye(2), 0)], [qml.expval(qml.Z(0))])
    with pytest.raises(ql.QlockstepError, match="parameters of QubitUnitary"):
        qml.device("qlockstep.qubit").compute_derivatives(tape)


def test_a_training_loop_compiles_once_and_runs_once_for_each_step(monkeypatch):
    compiled, compile_circuit = [], ql.compile
    monkeypatch.setattr(ql, "compile", lambda circuit: compiled.append(circuit) or compile_circuit(circuit))

    @qml.qnode(device := qml.device("qlockstep.qubit"))
    def cost(weights):
        qml.StronglyEntanglingLayers(weights, ["x", "y", "z"])
        return qml.expval(qml.Z("x") + qml.X("z"))

    weights, optimiser = qml.numpy.array(np.random.default_rng(2).normal(size=(3, 3, 3))), qml.AdamOptimizer(0.2)
    with qml.Tracker(device) as tracker:
        for _ in range(60):
            weights = optimiser.step(cost, weights)
    assert cost(weights) < -1.98
    assert (len(compiled), tracker.totals["executions"]) == (1, 60)


def test_a_torch_layer_learns_from_a_batch():
    def circuit(inputs, weights):
        qml.AngleEmbedding(inputs, range(2))
        qml.BasicEntanglerLayers(weights, range(2))
        return [qml.expval(qml.Z(wire)) for wire in range(2)]

    gradients = []
    for name in ("qlockstep.qubit", "default.qubit"):
        torch.manual_seed(1)
        layer = qml.qnn.TorchLayer(qml.QNode(circuit, qml.device(name)), {"weights": (2, 2)})
        layer(torch.rand(5, 2)).square().sum().backward()
        gradients.append(layer.weights.grad)
    assert_close(*gradients, 1e-5)
