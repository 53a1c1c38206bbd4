"""Gradients on the density engine against Qiskit's density matrices."""

from functools import cache

import numpy as np
import pytest
from gradient_circuits import by_differences, ladder, mixed, random_circuit, random_sums, some_values
from noisy_circuits import damping_model, random_channel
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import random_density_matrix

import qlockstep as ql
from qlockstep.engines.density.adjoint import states_backwards


def _channel(circuit, rng):
    width = min(int(rng.choice([1, 1, 2, 3])), circuit.num_qubits)
    circuit.append(random_channel(width, rng), rng.permutation(circuit.num_qubits)[:width].tolist())


def _feedback(circuit, rng):
    first, second = rng.permutation(circuit.num_qubits)[:2].tolist()
    match rng.integers(4):
        case 0:
            circuit.measure(first, 0)
            with circuit.if_test((circuit.clbits[0], int(rng.integers(2)))):
                circuit.cry(Parameter(f"if{len(circuit.data)}"), first, second)
        case 1:
            circuit.reset(first)
            circuit.h(first)


@pytest.mark.parametrize(("between", "qubits"), [(_channel, 1), (_channel, 2), (_channel, 4), (_feedback, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_random_circuits_match_differences(between, qubits, seed):
    circuit, observables = random_circuit(seed, qubits, 6, between), random_sums(seed, qubits, terms=2 + 4 * seed)
    values = some_values(circuit, seed) * (seed > 0)
    result = ql.run(circuit, parameters=values, observables=observables, gradients=True)
    np.testing.assert_allclose(result.expectations, mixed(circuit, observables)(values), rtol=0, atol=1e-12)
    np.testing.assert_allclose(result.gradients, by_differences(mixed(circuit, observables), values), rtol=0, atol=1e-8)


@pytest.mark.parametrize("start", [None, random_density_matrix(8, seed=0)], ids=["zero", "mixed"])
def test_a_noise_model_gives_exact_gradients_even_where_estimates_are_allowed(start):
    compiled, values = ql.compile(ladder(3, 2)), np.linspace(0, 2, 12)
    request = {"observables": ["ZZI", "XIY"], "noise": damping_model(0.1), "initial_state": start}
    result = compiled.run(parameters=values, gradients=True, trajectories=10, **request)
    expected = by_differences(lambda at: compiled.run(parameters=at, **request).expectations, values)
    np.testing.assert_allclose(result.gradients, expected, rtol=0, atol=1e-9)
    assert (result.standard_errors, result.plan.regions[0].engine) == (None, "density")


def test_memory_changes_no_bit_and_too_little_is_refused():
    circuit = ladder(8, 9)
    request = {"parameters": some_values(circuit), "observables": random_sums(0, 8, 1, 30), "noise": damping_model()}
    free = ql.run(circuit, gradients=True, **request)
    least, state_bytes = free.plan.memory_bytes, 8 * 4**8
    for copies in (0, 1, 3):
        limited = ql.run(circuit, gradients=True, memory_limit=least + copies * state_bytes, **request)
        assert limited.gradients.tobytes() == free.gradients.tobytes()
    with pytest.raises(ql.QlockstepError, match="two density matrices as large as that of 8 qubits"):
        ql.run(circuit, gradients=True, memory_limit=least - 1, **request)


@cache
def _fewest_steps(cuts, spare):
    if not (cuts and spare):
        return cuts * (cuts + 1) // 2
    return min(at + _fewest_steps(cuts - at, spare - 1) + _fewest_steps(at - 1, spare) for at in range(1, cuts + 1))


@pytest.mark.parametrize("spare", [0, 1, 2, 5, 70])
def test_the_copies_are_placed_so_that_the_least_is_recomputed(spare):
    steps = []

    def advance(state, cut):
        state.append(cut)
        steps.append(cut)

    for cuts in (1, 2, 7, 23, 60):
        steps.clear()
        states = list(states_backwards(cuts, list, advance, spare))
        assert states == [list(range(cut + 1)) for cut in reversed(range(cuts))]
        assert len(steps) == _fewest_steps(cuts, spare)


def test_a_wide_shallow_noisy_circuit_has_gradients():
    circuit = ladder(40, 2)
    request = {"observables": ["I" * 19 + "ZX" + "I" * 19], "noise": damping_model()}
    compiled, values, direction = ql.compile(circuit), some_values(circuit), some_values(circuit, 1)
    along = by_differences(
        lambda at: compiled.run(parameters=values + at * direction, **request).expectations, np.zeros(1), 1e-4
    )
    gradients = compiled.run(parameters=values, gradients=True, **request).gradients
    np.testing.assert_allclose(gradients @ direction, along[:, 0], rtol=0, atol=1e-9)


def test_a_while_loop_is_refused_and_the_advice_works():
    def repeating(loop):
        circuit = QuantumCircuit(1, 1)
        with loop(circuit):
            circuit.ry(Parameter("a"), 0)
            circuit.measure(0, 0)
            with circuit.if_test((0, 1)):
                circuit.break_loop()
        return circuit

    request = {"parameters": [1.0], "observables": "Z", "gradients": True}
    with pytest.raises(ql.QlockstepError, match="no while loop, so write a for loop with a break"):
        ql.run(repeating(lambda it: it.while_loop((0, 0))), **request)
    gradients = ql.run(repeating(lambda it: it.for_loop(range(3))), **request).gradients
    np.testing.assert_allclose(gradients, [[-6 * np.cos(0.5) ** 5 * np.sin(0.5)]], atol=1e-14)
