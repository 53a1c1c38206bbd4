import cirq
import numpy as np
import pytest
import sympy
from fronts.cirq_circuits import QUBITS, channels, fixed_gates, mixed_simulator, scattered, turning_gates

import qlockstep as ql
from qlockstep.interop.cirq import Simulator

pytestmark = pytest.mark.fronts

A, M, N = sympy.symbols("a m n")
Q = cirq.LineQubit.range(4)
ORDER = [QUBITS[2], cirq.NamedQubit("idle"), QUBITS[0], QUBITS[3], QUBITS[1]]
OBSERVABLES = [cirq.X(QUBITS[0]) * cirq.Y(QUBITS[2]) - 0.5 * cirq.Z(QUBITS[1]) + 2, -cirq.Z(QUBITS[3])]
STARTS = [None, 0b10110, cirq.testing.random_superposition(32, random_state=1)]


@pytest.fixture
def circuit():
    rng = np.random.default_rng(1)
    return scattered(rng, [*turning_gates(rng, lambda: A * rng.normal()), *fixed_gates(rng)])


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.complex64, 1e-5), (np.complex128, 1e-12)])
def test_simulate_gives_cirqs_state(circuit, start, dtype, tolerance):
    # Cirq's splitting of states loses a global phase.
    theirs = cirq.Simulator(dtype=dtype, split_untangled_states=False)
    ours, expected = (it.simulate(circuit, {"a": 0.7}, ORDER, start) for it in (Simulator(dtype=dtype), theirs))
    assert ours.final_state_vector.dtype == dtype
    assert (ours.qubit_map, ours.params) == (expected.qubit_map, expected.params)
    np.testing.assert_allclose(ours.final_state_vector, expected.final_state_vector, atol=tolerance)


@pytest.mark.parametrize("start", STARTS)
def test_expectations_are_cirqs(circuit, start):
    ours, expected = (
        kind(dtype=np.complex128).simulate_expectation_values_sweep(
            circuit, OBSERVABLES, cirq.Linspace("a", 0, 1, 3), ORDER, start
        )
        for kind in (Simulator, cirq.Simulator)
    )
    np.testing.assert_allclose(ours, expected, atol=1e-12)


def test_noisy_expectations_are_those_of_cirqs_density_matrix():
    rng = np.random.default_rng(2)
    circuit = scattered(rng, [*fixed_gates(rng), *channels(rng)])
    ours, expected = (
        kind(dtype=np.complex128, noise=cirq.depolarize(0.01)).simulate_expectation_values(circuit, OBSERVABLES)
        for kind in (Simulator, mixed_simulator)
    )
    np.testing.assert_allclose(ours, expected, atol=1e-12)


def test_terminal_measurements_collapse_what_expectations_see():
    circuit, x = cirq.Circuit(cirq.H.on_each(Q[:2]), cirq.measure(Q[0])), [cirq.X(Q[0]), cirq.X(Q[1])]
    with pytest.raises(ValueError, match="permit_terminal_measurements"):
        Simulator().simulate_expectation_values(circuit, x)
    means = Simulator().simulate_expectation_values(circuit, x, permit_terminal_measurements=True)
    assert means == pytest.approx([0, 1], abs=1e-6)


SWAPPED = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0]])
CONDITIONS = [
    "m",
    cirq.KeyCondition(cirq.MeasurementKey("m"), 0),
    cirq.BitMaskKeyCondition("m", bitmask=2, target_value=2, equal_target=True),
    cirq.BitMaskKeyCondition("m", index=0, target_value=1),
    M > N,
    sympy.Xor(sympy.IndexedBase("m")[0], sympy.IndexedBase("n")[0]),
]


@pytest.mark.parametrize("condition", CONDITIONS, ids=str)
def test_records_and_conditions_are_cirqs_for_each_input(condition):
    parity = cirq.FrozenCircuit(cirq.X(Q[2]), cirq.measure_single_paulistring(-cirq.Z(Q[2]) * cirq.Z(Q[3]), key="p"))
    flip = cirq.CircuitOperation(cirq.FrozenCircuit(cirq.X(Q[3]), cirq.X(Q[2]).with_classical_controls("n")))
    circuit = cirq.Circuit(
        [cirq.X(qubit) ** sympy.Symbol(f"x{qubit.x}") for qubit in Q[:3]],
        cirq.measure(Q[1], Q[0], key="m"),
        cirq.measure(Q[2], key="n", invert_mask=(True,)),
        cirq.measure(Q[0], Q[2], key="m", confusion_map={(1, 0): SWAPPED}, invert_mask=(True,)),
        flip.with_classical_controls(condition).with_tags("tag"),
        cirq.reset(Q[0]),
        cirq.CircuitOperation(parity, repetitions=2),
        cirq.CircuitOperation(parity, repetitions=2, use_repetition_ids=True),
        cirq.measure(*Q, key="end"),
    )
    sweep = cirq.Product(*(cirq.Points(f"x{index}", [0, 1]) for index in range(3)))
    assert Simulator().run_sweep(circuit, sweep, 3) == cirq.Simulator().run_sweep(circuit, sweep, 3)
    resolver = {"x0": 1, "x1": 0, "x2": 1}
    ours, expected = (kind().simulate(circuit, resolver) for kind in (Simulator, cirq.Simulator))
    np.testing.assert_equal(ours.measurements, expected.measurements)
    cirq.testing.assert_allclose_up_to_global_phase(ours.final_state_vector, expected.final_state_vector, atol=1e-6)


@pytest.mark.parametrize("noise", [None, cirq.amplitude_damp(0.05)])
def test_shots_follow_cirqs_distribution_in_random_order(noise):
    rng = np.random.default_rng(3)
    gates = scattered(rng, fixed_gates(rng))
    state = mixed_simulator(noise=noise).simulate(gates).final_density_matrix
    circuit = gates + cirq.Circuit(cirq.measure(*sorted(QUBITS), key="m"))
    result = Simulator(noise=noise, seed=1).run(circuit, repetitions=40_000)
    first_half = np.bincount(result.data["m"][:20_000], minlength=16) / 20_000
    np.testing.assert_allclose(first_half, state.diagonal().real, atol=0.012)
    assert result == Simulator(noise=noise, seed=1).run(circuit, repetitions=40_000)


def test_simulate_collapses_the_state_and_follows_loops():
    toss = cirq.FrozenCircuit(cirq.H(Q[2]), cirq.measure(Q[2], key="t"))
    loop = cirq.CircuitOperation(toss, repeat_until=cirq.KeyCondition(cirq.MeasurementKey("t")))
    circuit = cirq.Circuit(cirq.H(Q[0]), cirq.CNOT(*Q[:2]), cirq.measure(Q[0], key="m"), loop, cirq.X(Q[0]))
    simulator = Simulator(seed=4)
    results = [simulator.simulate(circuit) for _ in range(12)]
    assert {(it.measurements["m"][0], abs(it.final_state_vector).argmax()) for it in results} == {(0, 5), (1, 3)}


def test_no_repetitions_and_no_qubits():
    assert Simulator().run(cirq.Circuit(cirq.measure(*Q, key="m")), repetitions=0).records["m"].shape == (0, 1, 4)
    assert Simulator().simulate(cirq.Circuit()).final_state_vector.tolist() == [1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Simulator(dtype=float), "complex64"),
        (lambda: Simulator(thread=1), "no option thread"),
        (lambda: Simulator().run(cirq.Circuit(cirq.H(Q[0]))), "no measurements"),
        (lambda: Simulator().run(cirq.Circuit(cirq.measure(cirq.LineQid(0, 3)))), "3 levels"),
        (lambda: Simulator().simulate(cirq.Circuit(cirq.measure(cirq.LineQid(0, 3)))), "3 levels"),
        (lambda: Simulator().simulate(cirq.Circuit(cirq.X(Q[0]) ** A)), "symbols a were not specified"),
        (lambda: Simulator().simulate(cirq.Circuit(cirq.X(Q[0])), initial_state=2), "from 0 to"),
        (lambda: Simulator().simulate(cirq.Circuit(cirq.X(Q[0])), initial_state=np.ones(2) / 2), "initial_state"),
        (lambda: Simulator(memory_limit=10).simulate(cirq.Circuit(cirq.X(Q[0]))), "memory_limit"),
        (lambda: Simulator().simulate_expectation_values(cirq.Circuit(cirq.X(Q[0])), cirq.Z(Q[1])), "not in the"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ql.QlockstepError, match=words):
        call()
