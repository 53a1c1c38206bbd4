"""Expectations on the frames engine, against Qiskit's states and Stim's simulators."""

import itertools
import math
import tracemalloc

import noise_oracle
import numpy as np
import pytest
import stim
import stim_circuits
from noisy_circuits import model_with, random_misreading
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Clifford, Pauli, SparsePauliOp, StabilizerState, Statevector, random_clifford
from qiskit_aer import noise
from sample_circuits import qasm3

import qlockstep as ql
from qlockstep.engines.frames.means import job
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.interop.qiskit import Estimator


def all_labels(qubits):
    return ["".join(letters) for letters in itertools.product("IXYZ", repeat=qubits)]


def on_frames(circuit, observables, **request):
    return ql.run(circuit, observables=observables, engine="frames", **request).expectations


def engines(result):
    return {region.engine for region in result.plan.regions}


def ghz(qubits):
    circuit = QuantumCircuit(qubits)
    circuit.h(0)
    circuit.cx(range(qubits - 1), range(1, qubits))
    return circuit


def add_gates(circuit, rng, count):
    for _ in range(count):
        first, second = rng.choice(circuit.num_qubits, 2, replace=False).tolist()
        getattr(circuit, rng.choice(["h", "s", "sdg", "sx", "sxdg", "x", "y", "z"]))(first)
        getattr(circuit, rng.choice(["cx", "cy", "cz", "swap", "iswap", "ecr", "dcx"]))(first, second)


def scrambled(qubits, rng):
    circuit = QuantumCircuit(qubits)
    add_gates(circuit, rng, 4 * qubits)
    return circuit


def stabilizers(circuit):
    return [label[1:] for label in Clifford(circuit).to_labels(mode="S")]


def pauli_noise(width, rng, terms=6, strength=0.2):
    labels = ["".join(rng.choice(list("IXYZ"), width)) for _ in range(terms)]
    chances = strength * rng.dirichlet(np.ones(terms))
    return noise.pauli_error([*zip(labels, chances, strict=True), ("I" * width, 1 - strength)])


@pytest.mark.parametrize("qubits", [2, 30, 63, 64, 65, 257])
def test_wide_circuits_match_qiskits_stabilizer_state(qubits):
    rng = np.random.default_rng(qubits)
    circuit = scrambled(qubits, rng)
    state, generators = StabilizerState(circuit), [Pauli(label) for label in stabilizers(circuit)]
    paulis = [generators[first].dot(generators[second]) for first, second in rng.integers(qubits, size=(12, 2))]
    paulis += [generators[0], generators[-1], *map(Pauli, Clifford(circuit).to_labels(mode="D")[:3])]
    expected = [state.expectation_value(pauli) for pauli in paulis]
    assert on_frames(circuit, paulis).tolist() == expected
    assert {0, 1} <= set(map(abs, expected))


@pytest.mark.parametrize("seed", range(6))
def test_angles_matrices_and_prepared_states_match_qiskits_statevector(seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(4)
    circuit.initialize(Statevector(random_clifford(3, seed=seed).to_circuit()), [3, 0, 2])
    for _ in range(4):
        first, second, third = rng.permutation(4)[:3].tolist()
        turns = rng.integers(-4, 5, 6) * math.pi / 2
        getattr(circuit, rng.choice(["rx", "ry", "rz", "p"]))(turns[0], first)
        getattr(circuit, rng.choice(["rxx", "ryy", "rzz", "rzx"]))(turns[1], first, second)
        circuit.u(*turns[2:5], third)
        circuit.cry(2 * turns[5], third, first, ctrl_state=0)
        circuit.append(UnitaryGate(random_clifford(2, seed=rng).to_matrix()), [second, third])
        circuit.append(random_clifford(3, seed=rng), [third, first, second])
    state, labels = Statevector(circuit), all_labels(4)
    assert on_frames(circuit, labels) == pytest.approx([state.expectation_value(Pauli(it)) for it in labels], abs=1e-12)


def noisy_dynamic(seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(4, 3)
    for _ in range(4):
        add_gates(circuit, rng, 3)
        width, (first, second, *_) = int(rng.integers(1, 4)), rng.permutation(4).tolist()
        circuit.append(pauli_noise(width, rng), rng.permutation(4)[:width].tolist())
        clbit, other, _ = (circuit.clbits[index] for index in rng.permutation(3))
        circuit.measure(first, clbit)
        if rng.random() < 0.6:
            circuit.append(noise.ReadoutError([[0.9, 0.1], [0.1, 0.9]]).to_instruction(), [], [clbit])
        for condition, qubit in (((clbit, int(rng.integers(2))), first), ((clbit, 1), second), ((other, 1), second)):
            with circuit.if_test(condition):
                getattr(circuit, rng.choice(list("xxyz")))(qubit)
        if rng.random() < 0.4:
            circuit.reset(int(rng.integers(4)))
    add_gates(circuit, rng, 2)
    circuit.measure([0, 1], [0, 1])
    circuit.append(random_misreading(1, rng).to_instruction(), [], [1])
    return circuit


@pytest.mark.parametrize("seed", range(16))
def test_noise_resets_and_feedback_match_qiskits_density_matrix(seed):
    circuit, labels = noisy_dynamic(seed), all_labels(4)
    np.testing.assert_allclose(on_frames(circuit, labels), noise_oracle.expectations(circuit, labels), 0, 1e-14)


def test_many_distinct_channels_match_qiskits_density_matrix():
    rng, circuit, labels = np.random.default_rng(1), QuantumCircuit(3), all_labels(3)
    for _ in range(60):
        add_gates(circuit, rng, 1)
        circuit.append(pauli_noise(2, rng, strength=0.01), rng.permutation(3)[:2].tolist())
    np.testing.assert_allclose(on_frames(circuit, labels), noise_oracle.expectations(circuit, labels), 0, 1e-13)


def test_a_product_has_the_same_bits_whatever_is_asked_beside_it(monkeypatch):
    rng, ideal, circuit = np.random.default_rng(2), scrambled(12, np.random.default_rng(2)), QuantumCircuit(12)
    for item in ideal.data:
        circuit.append(item)
        width = int(rng.choice([1, 2, 2, 3]))
        circuit.append(pauli_noise(width, rng, strength=0.01), rng.permutation(12)[:width].tolist())
        circuit.append(noise.depolarizing_error(0.01, len(item.qubits)), item.qubits)
    labels, compiled = stabilizers(ideal), ql.compile(circuit)
    together = compiled.run(observables=labels, engine="frames").expectations.tolist()
    assert len(set(together)) == 12
    assert [compiled.run(observables=label, engine="frames").expectations[0] for label in labels] == together
    monkeypatch.setattr(job, "_PRODUCTS_AT_ONCE", 5)
    assert on_frames(circuit, labels[::-1]).tolist() == together[::-1]


@pytest.mark.parametrize("qubits", [63, 64, 65, 500])
def test_a_noisy_ghz_state_gets_there_by_itself_with_its_shots(qubits):
    circuit, model = ghz(qubits), model_with("cx", noise.depolarizing_error(0.001, 2))
    model.add_all_qubit_quantum_error(noise.pauli_error([("Y", 0.1), ("I", 0.9)]), "measure")
    model.add_all_qubit_readout_error([[0.95, 0.05], [0.25, 0.75]])
    circuit.measure_all()
    labels = ["X" * qubits, "ZZ".ljust(qubits, "I"), "Z".ljust(qubits, "I")]
    result = ql.run(circuit, noise=model, observables=labels, shots=100, seed=1, trajectories=10)
    assert engines(result) == {"frames"}
    assert result.expectations == pytest.approx([0.999 ** (qubits - 1), 0.999, 0], rel=1e-12)
    assert result.standard_errors is None
    assert result.counts == ql.run(circuit, noise=model, shots=100, seed=1).counts


def test_teleporting_through_many_outcomes_makes_no_branches():
    hops, circuit = 40, QuantumCircuit(81, 2)
    circuit.sx(0)
    for source in range(0, 2 * hops, 2):
        circuit.h(source + 1)
        circuit.cx([source + 1, source], [source + 2, source + 1])
        circuit.h(source)
        circuit.measure([source, source + 1], [0, 1])
        for clbit, correct in ((1, circuit.x), (0, circuit.z)):
            with circuit.if_test((clbit, 1)):
                correct(source + 2)
    model, labels = noise.NoiseModel(), [letter.ljust(81, "I") for letter in "XYZ"]
    model.add_all_qubit_readout_error([[0.99, 0.01], [0.01, 0.99]])
    assert on_frames(circuit, labels).tolist() == [0, -1, 0]
    assert on_frames(circuit, labels, noise=model) == pytest.approx([0, -(0.98 ** (2 * hops)), 0])


def stim_product(label):
    return stim.PauliString(label[::-1])


@pytest.mark.parametrize("name", [name for name, gate in stim_circuits.GATES.items() if gate.is_unitary])
def test_each_gate_of_stim_matches_its_tableau_simulator(name):
    gate = stim_circuits.GATES[name]
    targets = "!X0*Y1*Z0*X0 Y0*Z1" if gate.takes_pauli_targets else "1 0 0 1 1 0" if gate.is_two_qubit_gate else "1"
    circuit, simulator = stim.Circuit(f"H 2 3\nCX 2 0 3 1\n{name} {targets}"), stim.TableauSimulator()
    simulator.do(circuit)
    expected = [simulator.peek_observable_expectation(stim_product(label)) for label in all_labels(4)]
    assert on_frames(circuit, all_labels(4)).tolist() == expected


@pytest.mark.parametrize("seed", range(30))
def test_stims_language_matches_its_samples(seed):
    """Random circuits forget most of their state, so feedback and noise get a larger share."""
    rng, shots, labels = np.random.default_rng(seed), 40_000, all_labels(3)[1:]
    often = ["CX", "CY", "CZ"] * 12 + ["MPP", "E", "ELSE_CORRELATED_ERROR", "HERALDED_PAULI_CHANNEL_1", "MPAD"] * 4
    circuit = stim_circuits.random_circuit(rng, (0, 1, 2), 14, 0.3, (*stim_circuits.GATES, *often))
    circuit.append("I", range(3))
    ones = []
    for label in labels:
        measured = circuit.copy()
        measured.append("MPP", stim.target_combined_paulis(stim_product(label)))
        ones.append(measured.compile_sampler(seed=seed).sample(shots)[:, -1].mean())
    assert stim_circuits.sigmas_from(ones, (1 - on_frames(circuit, labels)) / 2, shots) < stim_circuits.SIGMAS


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("H 0; M 0", "X", 1),
        ("H 0; M 0; MY 0; DETECTOR rec[-1]; OBSERVABLE_INCLUDE(0) Z0", "X", 1),
        ("H 0; M 0; I 0", "X", 0),
        ("H 0; M 0; CX rec[-1] 1", "IX", 0),
        ("H 0; M(0.1) !0; CX rec[-1] 1", "ZZ", -0.8),
        ("H 1; M 1; MPP X0*X1; I 0", "XI", 0),
        ("H 0; MR !0", "Z", 1),
        ("REPEAT 2 {; H 0; M 0; }", "X", 0),
        ("RY 0; REPEAT 1 {; M 0; }", "Y", 1),
        ("H 0; CX 0 1; MPP Y0*Y1; CX rec[-1] 2", "ZII", -1),
        ("H 0; CX 0 1; S 1; MPP X0*Y1; CX rec[-1] 2", "ZZZ", 1),
        ("MPAD 1 0; CX rec[-2] 0 sweep[0] 0", "IZ", -1),
        ("HERALDED_PAULI_CHANNEL_1(0.1, 0.2, 0, 0) 0 1; CX rec[-2] 0", "ZZ", 0.8 * 0.6),
        ("E(0.2) X0; H 0; ELSE_CORRELATED_ERROR(0.5) Z0; E(0.25) Y0", "X", -0.2 * 0.5),
        ("E(0.2) Z0; REPEAT 2 {; ELSE_CORRELATED_ERROR(0.5) X0; }", "Z", -0.2),
        ("X_ERROR(1) 0 0 0", "Z", -1),
        ("REPEAT 1000 {; DEPOLARIZE1(0.003) 0; }", "Z", 0.996**1000),
        ("REPEAT 3000 {; X_ERROR(0.4) 0; }", "Z", 0),
        ("X 0; REPEAT 1000000000000000 {; TICK; }", "Z", -1),
    ],
)
def test_a_stim_circuit_is_observed_before_its_final_measurements(text, label, expected):
    circuit = stim.Circuit(text.replace(";", "\n"))
    with np.errstate(all="raise"):
        for shots in (0, 3) if "TICK" not in text else (0,):
            assert ql.run(circuit, observables=label, shots=shots).expectations[0] == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize(
    ("body", "options", "cause"),
    [
        ("t q[1];", {}, "t on qubit 1 is not a Clifford gate"),
        ("if (c[0]) h q[2];", {}, "other than Pauli"),
        ("if (c == 3) x q[2];", {}, "parity"),
        ("while (c[0]) { h q[0]; c[0] = measure q[0]; }", {}, "loop"),
        ("x q[0];", {"noise": model_with("x", noise.amplitude_damping_error(0.1))}, "not a mixture of Paulis"),
        ("", {"statevector": True}, "statevector"),
        ("", {"density_matrix": True}, "density matrix"),
    ],
)
def test_what_frames_cannot_follow_is_refused(body, options, cause):
    with pytest.raises(RequestError, match=cause):
        on_frames(qasm3(f"h q; c[0] = measure q[0]; c[1] = measure q[1]; {body}", 3, 3), "ZZZ", **options)


def test_only_what_the_state_sees_must_be_pauli_noise():
    circuit, model = QuantumCircuit(2, 1), model_with("measure", noise.amplitude_damping_error(0.3))
    circuit.x(0)
    circuit.measure(0, 0)
    assert on_frames(circuit, "IZ", noise=model) == [-1]
    with pytest.raises(RequestError, match="not a mixture of Paulis"):
        on_frames(circuit, "IZ", noise=model, shots=1)
    circuit.append(noise.ReadoutError([[1, 0], [0.2, 0.8]]).to_instruction(), [], [0])
    with circuit.if_test((0, 1)):
        circuit.x(1)
    with pytest.raises(RequestError, match="misread more often"):
        on_frames(circuit, "ZI")
    assert ql.run(circuit, observables="ZI").expectations == pytest.approx([-0.6])


def ansatz(qubits):
    circuit = QuantumCircuit(qubits)
    for qubit, angle in enumerate(ParameterVector("angle", qubits)):
        circuit.ry(angle, qubit)
    circuit.cx(range(qubits - 1), range(1, qubits))
    return circuit


def swept_like_runs(circuit, sets, **request):
    """The engines of each set."""
    results = ql.compile(circuit).sweep(sets, seed=1, **request)
    for values, swept in zip(sets, results, strict=True):
        plain = ql.run(circuit.assign_parameters(values), seed=swept.seed, **request)
        assert (swept.expectations.tobytes(), swept.counts) == (plain.expectations.tobytes(), plain.counts)
        assert engines(swept) == engines(plain)
    return list(map(engines, results))


def test_each_set_of_a_sweep_gets_the_engine_and_the_bits_of_its_run():
    circuit, turns, model = ansatz(10), [math.pi / 2] * 10, model_with("cx", noise.depolarizing_error(0.01, 2))
    circuit.cx(range(9, 0, -1), range(8, -1, -1))
    sets, labels = [[0.3] * 10, turns, [*turns[1:], 0.3], turns], [letter * 10 for letter in "XYZ"]
    assert swept_like_runs(circuit, sets, observables=labels, noise=model) == [{"density"}, {"frames"}] * 2
    sets = [[math.pi / 2] * 20, [0.3] * 20, [0.0] * 20]
    assert swept_like_runs(ansatz(20), sets, observables="X" * 20, shots=5) == [{"frames"}, {"dense"}, {"frames"}]


def test_one_group_of_a_sweep_may_be_clifford_alone():
    circuit = QuantumCircuit(21).compose(ansatz(20), range(20))
    circuit.rx(0.4, 20)
    sets = [[0.3] * 20, [math.pi / 2] * 20]
    assert swept_like_runs(circuit, sets, observables="Z" + "X" * 20)[1] == {"dense", "frames"}


@pytest.mark.parametrize(("tilt", "values"), [(0, [0.3, -0.3]), (math.pi, [0.3, 0.3]), (math.pi / 2, [0, math.pi])])
def test_two_open_angles_of_one_gate_may_be_clifford_together(tilt, values):
    circuit = ghz(20)
    circuit.u(tilt, Parameter("a"), Parameter("b"), 0)
    assert swept_like_runs(circuit, [[0.1, 0.7], values], observables="X" * 20)[1] == {"frames"}


@pytest.mark.parametrize("error", [None, noise.depolarizing_error(0.01, 2)])
def test_a_small_sweep_is_read_once_at_clifford_angles_too(error, monkeypatch):
    circuit = ansatz(3)
    circuit.u(0.3, *circuit.parameters[:2], 0)
    circuit.u(0, 0, circuit.parameters[0], 1)
    request = {"observables": "ZZZ", "noise": error and model_with("cx", error)}
    compiled, expected = ql.compile(circuit), ql.run(circuit, parameters=[0.0] * 3, **request).expectations
    monkeypatch.setattr(QuantumCircuit, "assign_parameters", None)
    assert [result.expectations for result in compiled.sweep([[0.0] * 3] * 2, **request)] == [expected] * 2


def test_the_estimator_takes_wide_circuits_at_clifford_angles():
    circuit, sets = ansatz(70), np.random.default_rng(3).integers(4, size=(3, 70)) * math.pi / 2
    energy = SparsePauliOp(stabilizers(circuit.assign_parameters(sets[0])), np.arange(70))
    states = [StabilizerState(circuit.assign_parameters(values)) for values in sets]
    expected = [sum(weight * state.expectation_value(Pauli(it)) for it, weight in energy.to_list()) for state in states]
    assert Estimator().run([(circuit, energy, sets)]).result()[0].data.evs.tolist() == expected


@pytest.mark.parametrize("shots", [0, 5000])
def test_progress_rises_and_can_stop_the_walk(shots):
    circuit, shares = stim.Circuit("REPEAT 300 {\nH " + "0 " * 100 + "\n}\nM 0"), []
    ql.run(circuit, observables="Z", shots=shots, progress=shares.append)
    assert shares == sorted(shares)
    assert len({share for share in shares if 0 < share < 1}) >= 3

    def interrupt(share):
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ql.run(stim.Circuit("REPEAT 1000000000000 {\nH 0\n}"), observables="Z", progress=interrupt)


def test_the_planned_memory_is_the_least_limit_and_covers_the_run():
    rng, model = np.random.default_rng(4), model_with("cx", noise.depolarizing_error(0.01, 2))
    labels = list(map("".join, rng.choice(list("IXYZ"), (2000, 300))))
    compiled, request = ql.compile(ghz(300)), {"observables": SparsePauliOp(labels), "noise": model}
    needed, held = compiled.run(**request).plan.memory_bytes, []

    def measure(_):
        held.append(tracemalloc.get_traced_memory()[1])

    tracemalloc.start()
    try:
        compiled.run(**request, progress=measure)
    finally:
        tracemalloc.stop()
    assert needed / 4 < max(held) <= needed
    assert compiled.run(**request, memory_limit=needed).plan.memory_bytes == needed
    with pytest.raises(NotEnoughMemoryError, match="2,000 Pauli terms on 300 qubits"):
        compiled.run(**request, memory_limit=needed - 1)
