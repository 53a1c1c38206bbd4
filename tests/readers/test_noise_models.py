"""Each rule of a noise model, against Aer's own simulation."""

import pickle
import sys
import warnings
from functools import partial

import aer_oracle
import numpy as np
import pytest
import stim
from noisy_circuits import chain, damping_model, model_with, random_job, random_kraus
from qiskit import QuantumCircuit, qasm2, qasm3, transpile
from qiskit.circuit import Delay, Instruction, Measure, Parameter, Reset, library
from qiskit.circuit.random import random_circuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import DensityMatrix, Operator, SuperOp
from qiskit_aer import AerSimulator, noise

import qlockstep as ql

FLIP = noise.pauli_error([("X", 1)])
assert_close = partial(np.testing.assert_allclose, rtol=0, atol=1e-12)


def matrix_of(source, model):
    return ql.run(source, noise=model, density_matrix=True).density_matrix


def built(build, qubits=2):
    circuit = QuantumCircuit(qubits, qubits)
    build(circuit)
    return circuit


@pytest.mark.parametrize("seed", range(10))
def test_random_models_act_as_in_aer(seed):
    circuit, model = random_job(seed)
    assert_close(matrix_of(circuit, model), aer_oracle.density_matrix(circuit, model), atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("export", [qasm2.dumps, qasm3.dumps])
def test_exported_text_gets_the_same_errors(seed, export):
    circuit, model = random_job(seed)
    assert_close(matrix_of(export(circuit), model), matrix_of(circuit, model), atol=1e-9)


RULES = {
    "a label hides the name": (lambda it: it.append(library.IGate(label="a"), [0]), ("id", FLIP)),
    "a label has its own": (lambda it: it.append(library.IGate(label="a"), [0]), ("a", FLIP)),
    "a unitary by name": (lambda it: it.unitary(np.eye(2), 1), ("unitary", FLIP)),
    "a unitary by label": (lambda it: it.unitary(np.eye(2), 1, label="a"), ("a", FLIP)),
    "a diagonal": (lambda it: it.append(library.DiagonalGate([1, 1]), [0]), ("diagonal", FLIP)),
    "a narrow error": (lambda it: it.unitary(np.eye(4), [1, 0]), ("unitary", FLIP)),
    "the order of qubits": (lambda it: it.cz(1, 0), ("cz", noise.pauli_error([("IX", 1)]))),
    "the order of a pair": (lambda it: it.cz(1, 0), ("cz", noise.pauli_error([("IX", 1)]), [0, 1])),
    "open controls": (lambda it: it.cz(0, 1, ctrl_state=0), ("cz", noise.pauli_error([("XI", 1)]))),
    "the flips of open controls": (lambda it: it.cx(0, 1, ctrl_state=0), ("x", noise.reset_error(1))),
    "before a measurement": (lambda it: it.measure(0, 1), ("measure", FLIP)),
    "a measurement's label": (lambda it: it.append(Measure(label="a"), [0], [1]), ("measure", FLIP, [0])),
    "after a reset": (lambda it: it.append(Reset(label="a"), [0]), ("reset", FLIP)),
    "a delay": (lambda it: it.delay(5, 1), ("delay", FLIP)),
    "no barrier": (lambda it: it.barrier(), ("barrier", FLIP)),
    "initialize": (lambda it: it.initialize([1, 0], 0), ("initialize", FLIP)),
    "initialize is no reset": (lambda it: (it.x(0), it.initialize([1, 0], 0)), ("reset", FLIP)),
    "initialize after a noisy reset": (lambda it: (it.reset(0), it.initialize([1, 0], 0)), ("reset", FLIP)),
    "a channel has no errors": (lambda it: it.append(FLIP, [0]), ("x", FLIP)),
}


@pytest.mark.filterwarnings("ignore:No gate error")
@pytest.mark.parametrize("engine", ["density", "trajectories"])
@pytest.mark.parametrize("rule", RULES)
def test_a_rule_is_aers(rule, engine):
    circuit, model = built(RULES[rule][0]), model_with(*RULES[rule][1])
    measured = [0] if "measurement" in rule else [0, 1]
    circuit.measure(measured, measured)
    assert ql.run(circuit, noise=model, shots=5, engine=engine).counts == aer_oracle.counts(circuit, model, 5)


def test_a_condition_sees_the_misread_bit_and_its_gates_have_errors():
    circuit, model = QuantumCircuit(3, 2), model_with("z", FLIP, [2])
    model.add_readout_error([[0, 1], [0, 1]], [1])
    circuit.measure(1, 0)
    with circuit.if_test((0, 1)):
        circuit.z(2)
    circuit.measure(2, 1)
    assert ql.run(circuit, noise=model, shots=5).counts == aer_oracle.counts(circuit, model, 5) == {"11": 5}


@pytest.mark.parametrize("export", [lambda circuit: circuit, qasm2.dumps, qasm3.dumps])
def test_a_custom_gate_has_its_own_errors_and_not_those_of_its_body(export):
    body = QuantumCircuit(1, name="twice")
    body.z([0, 0, 0])
    circuit, model = built(lambda it: it.append(body.to_gate(), [1])), model_with("z", FLIP)
    circuit.z(0)
    assert ql.run(export(circuit), noise=model, shots=1).counts == {"01": 1}
    model.add_all_qubit_quantum_error(FLIP, "twice")
    assert ql.run(export(circuit), noise=model, shots=1).counts == {"11": 1}


@pytest.mark.parametrize("export", [lambda circuit: circuit, qasm2.dumps, qasm3.dumps])
def test_open_controls_have_the_same_errors_in_every_language(export):
    circuit, rng = chain(3, 1), np.random.default_rng(1)
    circuit.cx(2, 1, ctrl_state=0)
    model = model_with("cx", noise.QuantumError(random_kraus(2, rng)))
    model.add_all_qubit_quantum_error(random_kraus(1, rng), "x")
    assert_close(matrix_of(export(circuit), model), aer_oracle.density_matrix(circuit, model), atol=1e-9)


def test_a_gate_that_aer_lacks_has_the_errors_of_its_name_despite_a_label():
    circuit = built(lambda it: it.append(library.XXPlusYYGate(0.3), [0, 1]))
    assert ql.run(circuit, noise=model_with("xx_plus_yy", FLIP.tensor(FLIP)), shots=1).counts == {"11": 1}


@pytest.mark.parametrize("export", [lambda circuit: circuit, qasm2.dumps, qasm3.dumps])
def test_waiting_after_a_final_measurement_leaves_it_final(export):
    device, circuit = GenericBackendV2(2, seed=1), QuantumCircuit(2, 2)
    circuit.sx(0)
    circuit.cx(0, 1)
    circuit.delay(9000, 1)
    expected = aer_oracle.density_matrix(circuit, noise.NoiseModel.from_backend(device))
    circuit.measure([0, 1], [0, 1])
    circuit.delay(5000, 0)
    circuit.id(1)
    assert_close(matrix_of(export(circuit), device), expected, atol=1e-7)


def test_waiting_after_a_measurement_that_is_read_has_its_errors():
    circuit = built(lambda it: (it.measure(0, 0), it.id(0)))
    with circuit.if_test((0, 1)):
        circuit.x(1)
    assert ql.run(circuit, noise=model_with("id", FLIP), observables="IZ").expectations == [-1]


def test_a_simulator_without_a_model_has_no_noise():
    simulator = AerSimulator.from_backend(GenericBackendV2(2, seed=1), noise_model=None)
    assert ql.run(built(lambda it: it.x(0)), noise=simulator, observables="IZ").expectations == [-1]


def test_only_counts_see_the_errors_of_final_measurements():
    model = model_with("measure", FLIP, [0])
    model.add_readout_error([[0, 1], [1, 0]], [1])
    for circuit in (QuantumCircuit(2), built(lambda it: it.measure([0, 1], [0, 1]))):
        result = ql.run(circuit, noise=model, shots=3, observables=["IZ", "ZI"])
        assert (result.counts, result.expectations.tolist()) == ({"11": 3}, [1, 1])
        assert ql.run(circuit, noise=model, statevector=True).statevector.tolist() == [1, 0, 0, 0]


def test_a_coherent_error_leaves_a_statevector():
    turn = library.RXGate(0.2).to_matrix()
    state = ql.run(
        built(lambda it: it.x(0), 1), noise=model_with("x", noise.coherent_unitary_error(turn)), statevector=True
    )
    assert_close(state.statevector, turn[:, 1])


@pytest.mark.parametrize("seed", range(3))
def test_a_backend_gives_what_aer_makes_of_it(seed, monkeypatch):
    device = GenericBackendV2(4, seed=seed)
    device.target["x"][0,].error = 0.9
    circuit = transpile(random_circuit(4, 4, 2, seed=seed), device, scheduling_method="alap", seed_transpiler=1)
    circuit.x(0)
    circuit.reset(2)
    circuit.delay(20, 1, "us")
    model = noise.NoiseModel.from_backend(device)
    expected = aer_oracle.density_matrix(circuit, model)
    assert_close(matrix_of(circuit, model), expected, atol=1e-7)
    assert_close(matrix_of(circuit, AerSimulator(noise_model=model)), expected, atol=1e-7)
    measured = circuit.measure_all(inplace=False)
    counts = ql.run(measured, noise=model, shots=10_000, seed=1).counts
    for name in [name for name in sys.modules if name.startswith("qiskit_aer")]:
        monkeypatch.setitem(sys.modules, name, None)
    assert_close(matrix_of(circuit, device), expected, atol=1e-7)
    assert ql.run(measured, noise=device, shots=10_000, seed=1).counts == pytest.approx(counts, abs=2)


def test_a_warm_device_relaxes_towards_its_own_population():
    device, circuit = GenericBackendV2(2, seed=1), built(lambda it: it.delay(1, 0, "ms"))
    model = noise.NoiseModel.from_backend(device, temperature=100)
    assert matrix_of(circuit, model)[1, 1].real > 0.01
    assert_close(matrix_of(circuit, model), aer_oracle.density_matrix(circuit, model), atol=1e-7)


def test_a_circuit_for_a_wide_device_costs_only_its_own_qubits():
    device = GenericBackendV2(127, coupling_map=[[qubit, qubit + 1] for qubit in range(126)], seed=1)
    circuit = transpile(chain(3, 3).measure_all(inplace=False), device, scheduling_method="alap", seed_transpiler=1)
    assert [len(region.qubits) for region in ql.run(circuit, noise=device, shots=10).plan.regions] == [3]


def test_channels_may_stand_in_a_sub_circuit():
    rng, inner = np.random.default_rng(1), QuantumCircuit(2)
    inner.h(0)
    inner.append(random_kraus(2, rng), [1, 0])
    inner.append(SuperOp(random_kraus(1, rng)), [1])
    inner.append(noise.PauliError(["XI", "II"], [0.3, 0.7]), [0, 1])
    circuit = QuantumCircuit(3)
    circuit.append(inner.to_instruction(), [2, 0])
    assert_close(ql.run(circuit, density_matrix=True).density_matrix, DensityMatrix(circuit).data)


def test_an_error_may_be_made_of_any_gates():
    custom = QuantumCircuit(2)
    custom.cry(0.4, 1, 0)
    custom.append(library.ECRGate(), [1, 0])
    error = noise.QuantumError([(custom.to_gate(), 0.25), ([(Reset(), [1]), (library.HGate(), [1])], 0.75)])
    expected = DensityMatrix(chain(2, 1)).evolve(error.to_quantumchannel())
    assert_close(matrix_of(chain(2, 1), model_with("cx", error)), expected.data)


def test_a_compiled_circuit_follows_each_model_and_each_edit():
    circuit = chain(2, 2)
    circuit.ry(Parameter("angle"), 0)
    compiled = pickle.loads(pickle.dumps(ql.compile(circuit)))
    model, lindblad = damping_model(), noise.PauliLindbladError(["XI"], [0.1])
    edits = [
        lambda: None,
        lambda: model.add_quantum_error(lindblad, "cx", [0, 1], warnings=False),
        lambda: lindblad.rates.__imul__(3),
        lambda: model.add_readout_error([[0.5, 0.5], [0, 1]], [0], warnings=False),
        model.reset,
    ]
    seen = set()
    for edit in edits:
        edit()
        request = {"noise": model, "parameters": [0.7], "shots": 1000, "observables": "ZZ", "seed": 1}
        kept, fresh = compiled.run(**request), ql.run(circuit, **request)
        assert (kept.counts, kept.expectations) == (fresh.counts, fresh.expectations)
        seen.add(str(kept.counts))
    assert len(seen) == len(edits)


def test_a_model_that_matches_no_gate_gives_a_warning_at_the_callers_line():
    circuit = built(lambda it: (it.h(0), it.swap(0, 1)))
    with pytest.warns(UserWarning, match="errors for cx, ry, and the circuit has h, swap. Transpile") as caught:
        ql.run(circuit, noise=damping_model(), shots=1)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="on other qubits"):
        ql.run(circuit, noise=model_with("h", FLIP, [1]), shots=1)
    with warnings.catch_warnings(action="error"):
        ql.run(transpile(circuit, basis_gates=["ry", "rx", "cx"]), noise=damping_model(), shots=1)
        ql.run(built(lambda it: it.measure(0, 0)), noise=damping_model(), shots=1)


def test_a_joint_readout_error_gives_a_warning():
    model = noise.NoiseModel()
    model.add_readout_error([[0, 0, 0, 1]] * 4, [0, 1])
    circuit = built(lambda it: it.measure([0, 1], [0, 1]))
    with pytest.warns(UserWarning, match="never acts"):
        assert ql.run(circuit, noise=model, shots=3).counts == aer_oracle.counts(circuit, model, 3)


def with_own_pass():
    model = noise.NoiseModel()
    model._custom_noise_passes.append(noise.LocalNoisePass(lambda *_: FLIP))
    return model


def without_dt():
    model = noise.NoiseModel()
    model._custom_noise_passes.append(noise.RelaxationNoisePass([1.0], [1.0], op_types=Delay))
    return model


@pytest.mark.parametrize(
    ("operation", "model", "words"),
    [
        (library.XGate(), FLIP, "not a QuantumError. Add a single error to a NoiseModel"),
        (library.XGate(), {"errors": []}, "not a dict"),
        (library.XGate(), with_own_pass(), "Run that pass"),
        (Delay(3), without_dt(), r"instruction 0 \(delay\).*length is not known"),
        (library.UnitaryGate(np.eye(2)), model_with("unitary", FLIP.tensor(FLIP)), "has 2 qubits, not 1"),
        (library.XGate(), model_with("x", noise.PauliError(["X", "I"], [0.5, 0.4])), "error for 'x'.*add up to 0.9"),
        (noise.PauliLindbladError(["X"], [-0.1]), None, "rate is -0.1"),
        (Instruction("kraus", 1, 0, [np.diag([1, 0.9])]), None, "does not preserve the trace"),
        (Instruction("kraus", 1, 0, [np.eye(4)]), None, "matrices of size 2"),
        (Instruction("kraus", 1, 0, [np.diag([1, np.nan])]), None, "not a number"),
        (Instruction("kraus", 6, 0, [np.eye(64)]), None, "at most 5 qubits"),
        (Instruction("superop", 1, 0, [Operator(library.SwapGate()).data]), None, "not completely positive"),
        (Instruction("roerror", 0, 1, [[0.5, 0.4], [0, 1]]), None, "add up to 1"),
    ],
)
def test_bad_noise_is_named(operation, model, words):
    operation = operation.to_instruction() if hasattr(operation, "to_instruction") else operation
    circuit = built(lambda it: it.append(operation, range(operation.num_qubits), range(operation.num_clbits)), 6)
    with pytest.raises(ql.QlockstepError, match=words):
        ql.run(circuit, noise=model, shots=1)


def test_a_stim_circuit_takes_no_model():
    with pytest.raises(ql.QlockstepError, match="Stim's language"):
        ql.run(stim.Circuit("M 0"), noise=damping_model(), shots=1)
