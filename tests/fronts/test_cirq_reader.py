import pickle
import subprocess
import sys

import cirq
import numpy as np
import pytest
import sympy
from fronts.cirq_circuits import QUBITS, channels, fixed_gates, mixed_simulator, scattered, turning_gates

import qlockstep as ql

pytestmark = pytest.mark.fronts

A, B, M = sympy.symbols("a b m")
FORMULAS = [A, B, -A, 2 * A - B, A * B, sympy.sin(A), B / 3 + 0.25]
Q = cirq.LineQubit.range(3)
LOWEST_LAST = sorted(QUBITS, reverse=True)


def symbolic(seed):
    rng = np.random.default_rng(seed)
    return scattered(rng, turning_gates(rng, lambda: FORMULAS[rng.integers(len(FORMULAS))]))


@pytest.mark.parametrize("seed", range(8))
def test_gates_have_cirqs_unitary_with_its_phase(seed):
    rng = np.random.default_rng(seed)
    number = (lambda: rng.choice([1, -1, 0.5, -0.5, 0.25, -0.25, 0, 2])) if seed % 2 else rng.normal
    circuit = scattered(rng, [*turning_gates(rng, number), *fixed_gates(rng)])
    np.testing.assert_allclose(ql.run(circuit, unitary=True).unitary, circuit.unitary(LOWEST_LAST), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_symbols_give_the_resolved_circuit_and_the_same_bits_when_compiled(seed):
    circuit, sets = symbolic(seed), [[0.3, -1.7], [0.0, 1.0]]
    compiled = pickle.loads(pickle.dumps(ql.compile(circuit)))
    for (a, b), swept in zip(sets, compiled.sweep(sets, statevector=True), strict=True):
        expected = cirq.resolve_parameters(circuit, {A: a, B: b}).unitary(LOWEST_LAST)[:, 0]
        np.testing.assert_allclose(swept.statevector, expected, atol=1e-12)
        for parameters in ({A: a, "b": b}, cirq.ParamResolver({"b": b, "a": a})):
            assert ql.run(circuit, parameters=parameters, statevector=True).statevector.tobytes() == (
                swept.statevector.tobytes()
            )


@pytest.mark.parametrize("values", [[0.3, -1.7], [0.0, 0.0], [0.5, 1.0]])
@pytest.mark.parametrize("noise", [[], [cirq.amplitude_damp(0.2)(QUBITS[1])]], ids=["ideal", "noisy"])
def test_gradients_are_finite_differences_of_cirqs_simulator(values, noise):
    circuit, qubits = cirq.Circuit(noise) + symbolic(1) + cirq.Circuit(noise), sorted(QUBITS)
    observable = cirq.Y(qubits[0]) * cirq.X(qubits[2])
    sets = [{A: a, B: b} for a, b in values + 1e-6 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])]
    means = np.real(mixed_simulator(dtype=np.complex128).simulate_expectation_values_sweep(circuit, observable, sets))
    found = ql.run(circuit, parameters=values, observables="IXIY", gradients=True).gradients
    np.testing.assert_allclose(found.T, (means[:2] - means[2:]) / 2e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("operation", "words"),
    [
        (cirq.X.with_probability(A).on(Q[0]), "moment 0 .* has no gradient"),
        (cirq.X(Q[0]) ** sympy.floor(A), "has no derivative"),
        (cirq.X(Q[0]) ** sympy.sqrt(A), "cannot evaluate"),
    ],
)
def test_what_has_no_gradient_is_refused(operation, words):
    with pytest.raises(ql.QlockstepError, match=words):
        ql.run(cirq.Circuit(operation), parameters=[0.0], observables="Z", gradients=True)


def test_symbols_may_decide_more_than_angles():
    flips = cirq.CircuitOperation(cirq.FrozenCircuit(cirq.X(Q[0]) ** 0.5), repetitions=A)
    compiled = ql.compile(cirq.Circuit(flips, cirq.X.with_probability(B).on(Q[0])))
    means = [compiled.run(parameters=own, observables="Z").expectations[0] for own in ([2, 0.25], [4, 0.1])]
    assert means == pytest.approx([-0.5, 0.8])


@pytest.mark.parametrize("seed", range(3))
def test_channels_give_cirqs_density_matrix(seed):
    rng = np.random.default_rng(seed)
    circuit = scattered(rng, [*fixed_gates(rng), *channels(rng)])
    expected = mixed_simulator(dtype=np.complex128).simulate(circuit, qubit_order=LOWEST_LAST)
    np.testing.assert_allclose(
        ql.run(circuit, density_matrix=True).density_matrix, expected.final_density_matrix, atol=1e-12
    )


def test_each_measurement_is_a_register_of_the_keys():
    circuit = cirq.Circuit(cirq.X(Q[0]), cirq.measure(*Q, key="z"), cirq.measure(Q[1], key="a", invert_mask=(True,)))
    assert ql.run(circuit, shots=5).counts == {"1 001": 5}
    assert ql.run(circuit[:1] + cirq.I(Q[1]), shots=5).counts == {"01": 5}
    assert ql.run(circuit, statevector=True).statevector[1] == 1


def test_clifford_circuits_may_be_wide():
    line = cirq.LineQubit.range(80)
    circuit = cirq.Circuit(cirq.H(line[0]), map(cirq.CNOT, line, line[1:]), cirq.bit_flip(0.25)(line[0]))
    assert ql.run(circuit, observables="I" * 78 + "ZZ").expectations[0] == pytest.approx(0.5)


class Opaque(cirq.testing.SingleQubitGate):
    pass


class Endless(cirq.testing.SingleQubitGate):
    def _decompose_(self, qubits):
        return [self.on(*qubits)]


def repeated(operation, times):
    return cirq.CircuitOperation(cirq.FrozenCircuit(operation), repetitions=times)


@pytest.mark.parametrize(
    ("operation", "options", "words"),
    [
        (cirq.XPowGate(dimension=3).on(cirq.LineQid(5, 3)), {}, "has 3 levels"),
        (Opaque().on(Q[0]), {}, r"moment 1 \(.*no unitary"),
        (Endless().on(Q[0]), {}, "nested"),
        (cirq.X(Q[0]).with_classical_controls("m"), {}, "'m', which has no result"),
        (cirq.X(Q[0]) ** A, {}, "no value is given for the parameter a"),
        (cirq.X(Q[0]) ** (1 / A), {"parameters": [0.0]}, "finite"),
        (cirq.X(Q[0]) ** sympy.sqrt(A), {"parameters": [-1.0]}, "finite"),
        (cirq.KrausChannel.from_channel(cirq.bit_flip(0.1), key="k").on(Q[0]), {}, "Remove its key"),
        (cirq.MatrixGate(np.eye(2) * 2, unitary_check=False).on(Q[0]), {}, "not unitary"),
        (repeated(repeated(cirq.X(Q[0]), 10**6), 10**6), {}, "more than 10,000,000"),
        (repeated(cirq.measure(Q[0], key="m"), 1).replace(repeat_until=cirq.SympyCondition(M)), {}, "repeat_until"),
    ],
)
def test_refusals(operation, options, words):
    circuit = cirq.Circuit(cirq.H(Q[0]), operation)
    for run in (lambda **it: ql.run(circuit, **it), lambda **it: ql.compile(circuit).run(**it)):
        with pytest.raises(ql.QlockstepError, match=words):
            run(shots=1, **options)


def test_a_noise_model_of_qiskit_is_refused_with_the_way_out():
    from qiskit.providers.fake_provider import GenericBackendV2

    with pytest.raises(ql.QlockstepError, match="with_noise"):
        ql.run(cirq.Circuit(cirq.H(Q[0])), shots=1, noise=GenericBackendV2(2, seed=1))


def test_a_run_of_another_source_loads_neither_library():
    script = (
        "import sys, qlockstep as ql, qlockstep.interop.qiskit; ql.run('OPENQASM 2.0; qreg q[1];', shots=1); "
        "sys.exit(bool({'cirq', 'pennylane'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
