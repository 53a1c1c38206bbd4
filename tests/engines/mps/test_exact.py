"""Without cuts, against Qiskit where it can follow, and against known answers where it cannot."""

import branch_oracle
import noise_oracle
import numpy as np
import pytest
from noisy_circuits import random_noisy
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector, library
from qiskit.quantum_info import (
    Clifford,
    Operator,
    SparsePauliOp,
    Statevector,
    partial_trace,
    random_clifford,
    random_statevector,
    random_unitary,
)
from qiskit_aer import noise
from sample_circuits import any_gates, random_dynamic, random_observables
from wide_circuits import brickwork, kicked, line, on, w_state

import qlockstep as ql
from qlockstep.bench.families import FAMILIES, GROUPS


def run(circuit, **request):
    return ql.run(circuit, **{"engine": "mps", "seed": 3} | request)


def assert_close(ours, theirs, tolerance=1e-11):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("family", [*GROUPS["standard"], *GROUPS["wide"], "adders", "heisenberg", "grover"])
def test_a_family_has_qiskits_state(family):
    circuit = FAMILIES[family].make(12, np.random.default_rng(1))
    result = run(circuit, statevector=True)
    assert_close(result.statevector, Statevector(circuit).data, 1e-10)
    assert result.discarded_weight == 0


@pytest.mark.parametrize("seed", range(8))
def test_every_view_of_the_state_after_any_gates(seed):
    rng = np.random.default_rng(seed)
    # Qubit 3 is idle.
    circuit = QuantumCircuit(8).compose(any_gates(7, 40, rng), [0, 1, 2, 4, 5, 6, 7])
    state, observables = Statevector(circuit), random_observables(8, rng)
    some, indices = rng.permutation(8)[: 1 + seed].tolist(), rng.integers(256, size=70).tolist()
    kept = sorted(some[:3])
    result = run(
        circuit, statevector=True, observables=observables, probabilities=some, density_matrix=kept, amplitudes=indices
    )
    assert_close(result.statevector, state.data)
    assert_close(result.amplitudes, state.data[indices])
    assert_close(result.probabilities, state.probabilities(some))
    assert_close(result.density_matrix, partial_trace(state, [q for q in range(8) if q not in kept]).data)
    assert_close(result.expectations, [state.expectation_value(SparsePauliOp(each)) for each in observables])


def test_gates_on_many_qubits_and_a_given_state():
    rng, circuit = np.random.default_rng(2), QuantumCircuit(9, global_phase=0.4)
    circuit.append(library.UnitaryGate(random_unitary(32, seed=1)), [7, 0, 4, 2, 8])
    circuit.append(library.DiagonalGate(np.exp(1j * rng.normal(size=64)).tolist()), [8, 1, 3, 5, 0, 6])
    circuit.append(
        library.UnitaryGate(random_unitary(4, seed=2)).control(2, ctrl_state=1, annotated=True), [4, 8, 6, 1]
    )
    circuit.append(library.GlobalPhaseGate(0.8).control(3, ctrl_state=2, annotated=True), [5, 0, 7])
    circuit.mcx([0, 8, 2, 6, 3], 4)
    circuit.cswap(3, 8, 0)
    start = random_statevector(2**9, seed=3)
    assert_close(run(circuit, statevector=True, initial_state=start).statevector, start.evolve(circuit).data)


def test_the_unitary_and_a_circuit_without_qubits_in_use():
    circuit = any_gates(3, 12, np.random.default_rng(0))
    assert_close(run(circuit, unitary=True).unitary, Operator(circuit).data)
    idle = run(QuantumCircuit(2, global_phase=1), statevector=True, shots=5, probabilities=[1], observables="ZI")
    assert_close(idle.statevector, [np.exp(1j), 0, 0, 0])
    assert (idle.counts, idle.probabilities.tolist(), idle.expectations.tolist()) == ({"00": 5}, [1, 0], [1])


@pytest.mark.parametrize("max_bond", [None, 32])
def test_equal_singular_values_and_low_ranks(max_bond):
    circuit = random_clifford(10, seed=4).to_circuit()
    result = run(circuit, observables=Clifford(circuit).to_labels(mode="S"), max_bond=max_bond, cutoff=1e-14)
    assert_close(result.expectations, np.ones(10))
    assert result.discarded_weight == 0


def test_a_wide_state_gives_every_output():
    circuit = w_state(150)
    observables = [on(150, "Z", 77), on(150, "XX", 3, 140), on(150, "YY", 149, 0), on(150, "Z" * 150, *range(150))]
    result = ql.run(
        circuit, shots=20_000, observables=observables, amplitudes=[1 << 149, 3], probabilities=[120, 5], seed=1
    )
    assert [region.engine for region in result.plan.regions] == ["mps"]
    assert_close(result.expectations, [1 - 2 / 150, 2 / 150, 2 / 150, -1])
    assert_close(result.amplitudes, [150**-0.5, 0])
    assert_close(result.probabilities, [148 / 150, 1 / 150, 1 / 150, 0])
    branch_oracle.assert_sampled_from(result.counts, {f"{1 << qubit:0150b}": 1 / 150 for qubit in range(150)})


def test_a_wide_chain_agrees_with_its_light_cone():
    wide, cone = kicked(70, line(70), 5), kicked(12, line(12), 5)
    expected = Statevector(cone).expectation_value(on(12, "ZY", 5, 6))
    assert_close(run(wide, observables=on(70, "ZY", 41, 42)).expectations, [expected])


def test_a_gate_with_sixty_controls():
    circuit = QuantumCircuit(61)
    circuit.ry(1.0, 17)
    circuit.cx(17, [qubit for qubit in range(61) if qubit not in (17, 30)])
    circuit.mcx([qubit for qubit in range(61) if qubit != 30], 30)
    assert_close(run(circuit, amplitudes=[0, 2**61 - 1]).amplitudes, [np.cos(0.5), np.sin(0.5)])


@pytest.mark.parametrize("seed", range(4, 24))
def test_dynamic_circuits(seed):
    circuit = random_dynamic(seed)
    observables = random_observables(circuit.num_qubits, np.random.default_rng(seed))
    result = run(circuit, shots=2000, observables=observables)
    branch_oracle.assert_sampled_from(result.counts, branch_oracle.distribution(circuit))
    assert_close(result.expectations, branch_oracle.expectations(circuit, observables))


def test_a_state_is_teleported_along_a_wide_chain():
    circuit = QuantumCircuit(41, 3)
    circuit.ry(1.0, 0)
    for qubit in range(0, 40, 2):
        circuit.h(qubit + 1)
        circuit.cx([qubit + 1, qubit], [qubit + 2, qubit + 1])
        circuit.h(qubit)
        circuit.measure([qubit, qubit + 1], [0, 1])
        for clbit, pauli in ((1, circuit.x), (0, circuit.z)):
            with circuit.if_test((circuit.clbits[clbit], 1)):
                pauli(qubit + 2)
    circuit.ry(-1.0, 40)
    circuit.measure(40, 2)
    assert sorted(run(circuit, shots=40).counts) == ["000", "001", "010", "011"]
    estimate = run(circuit, observables=on(41, "Z", 40), trajectories=10)
    assert_close([estimate.expectations, estimate.standard_errors], [[1], [0]], 1e-9)


@pytest.mark.parametrize("seed", range(3, 11))
def test_noise_goes_by_trajectories(seed):
    circuit = random_noisy(seed, 4, 14, is_dynamic=seed % 2)
    observables = random_observables(4, np.random.default_rng(seed))
    result = run(circuit, shots=600, observables=observables, trajectories=300)
    assert noise_oracle.p_value(result.counts, noise_oracle.distribution(circuit)) > 1e-6
    errors = abs(result.expectations - noise_oracle.expectations(circuit, observables))
    assert (errors <= 5 * (0 if result.standard_errors is None else result.standard_errors) + 0.02).all()


def test_a_misreading_steers_a_condition():
    circuit = QuantumCircuit(2, 2)
    circuit.ry(1.0, 0)
    circuit.measure(0, 0)
    circuit.append(noise.ReadoutError([[0.9, 0.1], [0.3, 0.7]]), [], [0])
    with circuit.if_test((circuit.clbits[0], 1)):
        circuit.x(1)
    circuit.measure(1, 1)
    one = 0.1 * np.cos(0.5) ** 2 + 0.7 * np.sin(0.5) ** 2
    branch_oracle.assert_sampled_from(run(circuit, shots=50_000).counts, {"00": 1 - one, "11": one})


def test_wide_noise_decays_as_it_should():
    circuit, model = w_state(50), noise.NoiseModel()
    circuit.id(range(50))
    model.add_all_qubit_quantum_error(noise.amplitude_damping_error(0.01), "id")
    model.add_all_qubit_readout_error([[1, 0], [0.25, 0.75]])
    counts = ql.run(circuit, noise=model, shots=600, seed=1).counts
    by_ones = {str(ones): sum(tally for key, tally in counts.items() if key.count("1") == ones) for ones in (0, 1)}
    assert sum(by_ones.values()) == 600
    branch_oracle.assert_sampled_from(by_ones, {"0": 1 - 0.99 * 0.75, "1": 0.99 * 0.75})


def test_a_wide_sweep_has_the_bits_of_its_runs():
    angles, circuit = ParameterVector("angle", 2), QuantumCircuit(60)
    circuit.ry(angles[0], range(60))
    circuit.rzz(angles[1], range(59), range(1, 60))
    sets = [[0.3, 1.1], [2.0, -0.4]]
    for values, swept in zip(sets, ql.compile(circuit).sweep(sets, shots=50, seed=1), strict=True):
        assert swept.plan.regions[0].engine == "mps"
        assert swept.counts == ql.run(circuit, parameters=values, shots=50, seed=swept.seed).counts


@pytest.mark.parametrize("max_bond", [None, 100])
def test_large_bonds_have_the_same_bits_on_any_threads_and_words(max_bond, monkeypatch):
    def outputs(threads):
        result = run(brickwork(16, 8), shots=300, amplitudes=range(50), max_bond=max_bond, threads=threads)
        return result.counts, result.amplitudes.tobytes(), result.discarded_weight

    alone = outputs(1)
    monkeypatch.setenv("QLOCKSTEP_SIMD", "avx2")
    assert outputs(3) == alone
