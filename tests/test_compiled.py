"""`compile` must give the bits of `run`, whatever it keeps between calls."""

import gc
import inspect
import math
import pickle
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stim
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Gate, Parameter, ParameterVector, PowerModifier, library
from qiskit.quantum_info import SparsePauliOp, Statevector

import qlockstep as ql
from qlockstep.readers import keep
from qlockstep.readers.reading import PLAIN
from qlockstep.runtime import kept_plans, sweep

A, B, C = ParameterVector("p", 3)


def every_standard_gate():
    circuit = QuantumCircuit(4, global_phase=A / 3 + 1)
    circuit.h(range(4))
    gates = [gate for gate in library.get_standard_gate_name_mapping().values() if gate.params and gate.name != "delay"]
    for index, gate in enumerate(gates):
        angles = [A, 0.7 * B - C, C * C, B.sin()]
        angles = (angles * 2)[index % 4 :][: len(gate.params)]
        circuit.append(gate.base_class(*angles), [(index + place) % 4 for place in range(gate.num_qubits)])
    return circuit


def nested_gates():
    inner = QuantumCircuit(2, global_phase=B)
    inner.rx(2 * A, 0)
    inner.rzz(B + C, 0, 1)
    circuit = QuantumCircuit(4)
    circuit.h(range(4))
    circuit.append(inner.to_gate(), [2, 0])
    circuit.append(inner.to_gate().inverse(), [1, 3])
    circuit.append(library.RYGate(A).control(3, ctrl_state=5, annotated=False), range(4))
    return circuit


def evolution(labels):
    circuit = QuantumCircuit(4)
    circuit.ry(A, range(4))
    circuit.append(library.PauliEvolutionGate(SparsePauliOp(labels, [0.3, -1.7, 0.9]), B * C), range(4))
    return circuit


def dynamic():
    circuit = QuantumCircuit(4, 2)
    circuit.rx(A, range(4))
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.cry(B, 1, 2)
    circuit.reset(1)
    with circuit.for_loop(range(2)):
        circuit.rxx(C, 1, 3)
    circuit.measure(3, 1)
    return circuit


def powered():
    circuit = QuantumCircuit(4)
    circuit.rx(A, 0)
    circuit.append(AnnotatedOperation(library.RXXGate(B + C), PowerModifier(0.3)), [0, 2])
    return circuit


def ansatz(qubits, layers=2, prefix="t"):
    return library.efficient_su2(qubits, reps=layers, entanglement="linear", parameter_prefix=prefix)


def side_by_side(*parts):
    circuit = QuantumCircuit(sum(part.num_qubits for part in parts))
    for index, part in enumerate(parts):
        start = sum(other.num_qubits for other in parts[:index])
        circuit.compose(part, range(start, start + part.num_qubits), inplace=True)
    return circuit


QASM3 = """OPENQASM 3; include "stdgates.inc"; input float a; input float b; input float c; qubit[4] q;
ry(a) q; ctrl @ rx(b * c) q[0], q[3];"""
# Each circuit, and whether it can be read with its angles left open.
CIRCUITS = {
    "standard": (every_standard_gate(), True),
    "nested": (nested_gates(), True),
    "commuting": (evolution(["XXYY", "ZZII", "IIII"]), True),
    "noncommuting": (evolution(["XXYY", "ZIII", "IIXI"]), False),
    "dynamic": (dynamic(), True),
    "powered": (powered(), False),
    "qasm3": (QASM3, False),
}
HAMILTONIAN = SparsePauliOp(["IIII", "XYZI", "ZZII", "IIXX"], [0.5, -1.25, 2.0, 0.75j])
SPECIAL_VALUES = [[0.0, 0.0, 0.0], [math.pi, -0.0, math.pi / 2], [-3.0, 1e-300, 5e-324], [1, 2, 3], [1e6, -40.0, 7.5]]


def bits(result):
    arrays = [None if array is None else array.tobytes() for array in (result.expectations, result.statevector)]
    regions = [(region.qubits, region.engine) for region in result.plan.regions]
    return arrays, result.counts and list(result.counts.items()), result.plan.strategy, regions


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize("name", CIRCUITS)
def test_run_gives_the_bits_of_the_plain_run(name, precision):
    circuit, has_template = CIRCUITS[name]
    assert (keep(circuit)(PLAIN).template is not None) == has_template
    compiled = ql.compile(circuit)
    requests = [{"shots": 50}, {"observables": [HAMILTONIAN, "ZIIZ"], "statevector": name != "dynamic"}]
    for seed, values in enumerate([*np.random.default_rng(1).uniform(-7, 7, (6, 3)), *SPECIAL_VALUES]):
        for request in requests:
            arguments = dict(parameters=values, seed=seed, precision=precision, **request)
            assert bits(compiled.run(**arguments)) == bits(ql.run(circuit, **arguments))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", CIRCUITS)
def test_a_sweep_gives_the_bits_of_its_runs(name, threads, monkeypatch):
    monkeypatch.setattr(sweep, "_LEAST_POOL_SECONDS", 0)
    monkeypatch.setattr(sweep, "_BATCH_NUMBERS", 1)
    circuit, _ = CIRCUITS[name]
    sets = [*np.random.default_rng(2).uniform(-7, 7, (5, 3)), *SPECIAL_VALUES]
    for request in ({"shots": 20}, {"observables": [HAMILTONIAN, "IIII"]}, {"observables": "IIII"}):
        shares = []
        results = ql.compile(circuit).sweep(sets, seed=5, threads=threads, progress=shares.append, **request)
        assert len({result.seed for result in results}) == len(sets)
        assert shares == sorted(shares)
        assert shares[-1] == 1
        for values, result in zip(sets, results, strict=True):
            assert bits(result) == bits(ql.run(circuit, parameters=values, seed=result.seed, **request))


@pytest.mark.parametrize("qubits", [1, 5, 14])
def test_a_batch_agrees_with_qiskit_beside_an_idle_qubit(qubits):
    rng = np.random.default_rng(qubits)
    circuit = side_by_side(QuantumCircuit(1), ansatz(qubits))
    circuit.measure_all()
    labels = ["".join(rng.choice(list("IXYZ"), qubits)) + rng.choice(["I", "Z"]) for _ in range(9)]
    energy = SparsePauliOp(labels, rng.normal(size=9))
    sets = rng.uniform(-3, 3, (4, circuit.num_parameters))
    for values, result in zip(sets, ql.compile(circuit).sweep(sets, observables=energy), strict=True):
        state = Statevector(circuit.remove_final_measurements(False).assign_parameters(values))
        assert result.expectations[0] == pytest.approx(state.expectation_value(energy).real, abs=1e-12)


def test_split_circuits_keep_their_strategy():
    groups, halves = side_by_side(ansatz(15, 1), ansatz(15, 1, "u")), side_by_side(ansatz(12, 3), ansatz(12, 3, "u"))
    halves.crz(Parameter("link"), 11, 12)
    halves.h(range(24))
    jobs = [(groups, {"shots": 9}, "factorized"), (halves, {"observables": "XZ" * 12}, "cut_and_recombine")]
    for circuit, request, strategy in jobs:
        compiled = ql.compile(circuit)
        for values in np.random.default_rng(3).uniform(-3, 3, (2, circuit.num_parameters)):
            result = compiled.run(parameters=values, seed=1, **request)
            assert result.plan.strategy == strategy
            assert bits(result) == bits(ql.run(circuit, parameters=values, seed=1, **request))


def test_the_engine_follows_the_values():
    circuit = QuantumCircuit(21)
    circuit.ry(A, range(21))
    circuit.cx(range(20), range(1, 21))
    compiled = ql.compile(circuit)
    for value, engine in [(0.3, "dense"), (math.pi / 2, "frames"), (0.4, "dense")]:
        result = compiled.run(parameters=[value], shots=10, seed=1)
        assert result.plan.regions[0].engine == engine
        assert bits(result) == bits(ql.run(circuit, parameters=[value], shots=10, seed=1))
    with pytest.raises(ql.QlockstepError, match=r"ry\(0.3\)"):
        compiled.run(parameters=[0.3], shots=10, engine="frames")


def test_later_changes_to_the_source_have_no_effect(tmp_path):
    file, circuit, noisy = tmp_path / "flip.qasm", QuantumCircuit(1), stim.Circuit("X 0\nM 0")
    file.write_text("OPENQASM 3; input float a; qubit q; U(a, 0, 0) q;")
    circuit.rx(A, 0)
    compiled = [(ql.compile(file), [math.pi]), (ql.compile(circuit), [math.pi]), (ql.compile(noisy), None)]
    file.unlink()
    circuit.x(0)
    noisy.append("M", [0])
    for kept, values in compiled:
        assert [result.counts for result in kept.sweep([values] * 2, shots=3)] == [{"1": 3}] * 2


def test_changes_inside_operations_have_no_effect():
    empty, flip, operator = Gate("empty", 1, []), QuantumCircuit(1), SparsePauliOp("XX")
    empty.definition = QuantumCircuit(1)
    flip.x(0)
    circuit = QuantumCircuit(2, 1)
    circuit.ry(A, 0)
    circuit.append(empty, [0])
    circuit.append(library.PauliEvolutionGate(operator, 0.4), [0, 1])
    with circuit.if_test((0, 0)):
        circuit.append(flip.to_gate(), [1])
    circuit.measure(1, 0)
    # Shots at an angle of 0 read the circuit again.
    arguments = {"parameters": [0.0], "shots": 5, "observables": ["ZI", "IZ"], "seed": 1}
    compiled, expected = ql.compile(circuit), bits(ql.run(circuit, **arguments))
    empty.definition.h(0)
    operator.coeffs[0] = 3
    circuit.data[3].operation.blocks[0].data[0].operation.definition.h(0)
    assert bits(compiled.run(**arguments)) == expected != bits(ql.run(circuit, **arguments))


def test_custom_gates_in_control_flow_keep_their_parameters():
    def custom(angle):
        turn = QuantumCircuit(1)
        turn.ry(angle, 0)
        return turn.to_gate()

    circuit = QuantumCircuit(1, 1)
    with circuit.if_test((0, 0)):
        circuit.append(custom(A), [0])
    with circuit.for_loop(range(3)) as counter, circuit.if_test((0, 0)):
        circuit.append(custom(counter * B), [0])
    compiled = ql.compile(circuit)
    for a, b in [(0.1, 0.2), (0.7, -0.4), (0.0, 1.0)]:
        plain = ql.run(circuit, parameters=[a, b], observables="Z")
        assert plain.expectations[0] == pytest.approx(math.cos(a + 3 * b))
        assert bits(compiled.run(parameters=[a, b], observables="Z")) == bits(plain)


@pytest.mark.parametrize("listed", [[], [A]])
def test_a_parameter_that_its_gate_does_not_list_gets_no_value(listed):
    gate, circuit = Gate("hiding", 1, listed), QuantumCircuit(1)
    gate.definition = QuantumCircuit(1)
    gate.definition.rx(A * B, 0)
    circuit.ry(A + B, 0)
    circuit.append(gate, [0])
    with pytest.raises(ql.QlockstepError, match="no value is given"):
        ql.run(circuit, parameters=[1.0, 2.0], observables="Z")
    with pytest.raises(ql.QlockstepError, match="no value is given"):
        ql.compile(circuit).run(parameters=[1.0, 2.0], observables="Z")


def test_metadata_that_cannot_be_copied_is_left_alone():
    circuit = ansatz(2)
    request = {"parameters": [0.5] * circuit.num_parameters, "observables": "ZX"}
    expected = ql.run(circuit, **request).expectations
    circuit.metadata = {"lock": threading.Lock()}
    assert ql.compile(circuit).run(**request).expectations == expected


def test_values_may_come_from_iterators():
    def in_one_array():
        values = np.zeros(1)
        for values[0] in range(3):
            yield values

    circuit = QuantumCircuit(1)
    circuit.rx(A, 0)
    compiled = ql.compile(circuit)
    assert compiled.run(parameters=map(float, "0"), shots=2).counts == {"0": 2}
    for sets in (in_one_array(), [map(float, digit) for digit in "012"]):
        means = [result.expectations[0] for result in compiled.sweep(sets, observables="Z")]
        assert means == pytest.approx(np.cos(range(3)))


def test_an_observable_that_changes_in_place_is_noticed():
    compiled, energy = ql.compile("OPENQASM 2.0; qreg q[1]; U(pi, 0, 0) q;"), SparsePauliOp(["Z"], [2.0])
    assert compiled.run(observables=energy).expectations[0] == -2
    energy.coeffs[0] = 3
    assert compiled.run(observables=energy).expectations[0] == -3


@pytest.mark.parametrize("values", [None, [1.0], [1.0, math.nan, 2.0], [1e15, 1.0, 1.0], [10**400, 1, 1], {"z": 1}])
def test_bad_values_get_the_error_of_the_plain_run(values):
    circuit = every_standard_gate()
    with pytest.raises(ql.QlockstepError) as plain:
        ql.run(circuit, parameters=values, observables="ZZZZ")
    with pytest.raises(ql.QlockstepError) as kept:
        ql.compile(circuit).run(parameters=values, observables="ZZZZ")
    assert str(kept.value) == str(plain.value)
    with pytest.raises(ql.QlockstepError, match="parameter set 2: "):
        ql.compile(circuit).sweep([[1.0, 2.0, 3.0]] * 2 + [values], observables="ZZZZ")


@pytest.mark.parametrize("sets", [3.0, {"a": [1.0]}, "12", np.float64(2), None])
def test_a_sweep_needs_a_sequence(sets):
    with pytest.raises(ql.QlockstepError, match="must be a sequence"):
        ql.compile(QASM3).sweep(sets, shots=1)


@pytest.mark.parametrize("threads", [1, 2])
def test_errors_of_planning_and_running_name_their_set(threads, monkeypatch):
    monkeypatch.setattr(sweep, "_LEAST_POOL_SECONDS", 0)
    circuit = QuantumCircuit(1)
    circuit.rx(A, 0)
    circuit.reset(0)
    circuit.h(0)
    endless = QuantumCircuit(1, 1)
    endless.rx(A, 0)
    endless.measure(0, 0)
    with endless.while_loop((0, 1)):
        endless.z(0)
    jobs = [(circuit, {"shots": 1, "engine": "frames"}), (circuit, {"statevector": True}), (endless, {"shots": 50})]
    for source, request in jobs:
        with pytest.raises(ql.QlockstepError, match="parameter set 2"):
            ql.compile(source).sweep([[0.0], [0.0], [2.0]], threads=threads, seed=1, **request)


def test_a_set_may_need_more_memory_than_the_first(monkeypatch):
    monkeypatch.setattr(sweep, "_LEAST_POOL_SECONDS", 0)
    circuit = QuantumCircuit(17)
    for _ in range(12):
        circuit.ry(A, range(17))
        circuit.cx(range(16), range(1, 17))
    sets, request = [[0.0], [0.3], [0.0]], {"shots": 100, "threads": 3}
    limit = ql.plan(circuit, parameters=[0.3], **request).memory_bytes
    results = ql.compile(circuit).sweep(sets, memory_limit=limit, **request)
    assert [result.plan.regions[0].engine for result in results] == ["frames", "dense", "frames"]
    assert bits(results[1]) == bits(ql.run(circuit, parameters=[0.3], seed=results[1].seed, **request))
    with pytest.raises(ql.QlockstepError, match="parameter set 1"):
        ql.compile(circuit).sweep(sets, memory_limit=limit - 1, **request)


def test_threads_and_pickles_share_a_compiled_circuit():
    compiled, sets = ql.compile(dynamic()), np.random.default_rng(4).uniform(-3, 3, (3 * kept_plans.MAX_KINDS, 3))

    def run_with(runner):
        return lambda index: bits(runner.run(parameters=sets[index], shots=1 + index // 2, seed=index))

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(run_with(compiled), range(len(sets))))
    assert together == list(map(run_with(pickle.loads(pickle.dumps(compiled))), range(len(sets))))


def test_memory_stays_flat_over_many_calls_and_kinds():
    compiled = ql.compile(ansatz(3, 1))

    def held_after(calls):
        for call in calls:
            compiled.run(parameters=[0.1 * call] * 12, observables=SparsePauliOp("XYZ", 1 + call // 2))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -held_after(range(100)) + held_after(range(100, 500)) < 50_000
    finally:
        tracemalloc.stop()


def test_an_exception_from_progress_ends_a_sweep(monkeypatch):
    monkeypatch.setattr(sweep, "_LEAST_POOL_SECONDS", 0)

    def interrupt(share):
        raise KeyboardInterrupt

    for request in ({"shots": 5}, {"observables": "ZZZZ"}):
        with pytest.raises(KeyboardInterrupt):
            ql.compile(nested_gates()).sweep(np.ones((50, 3)), threads=2, progress=interrupt, **request)


def test_run_takes_every_keyword_of_the_plain_run(tmp_path):
    assert (
        list(inspect.signature(ql.CompiledCircuit.run).parameters)[1:] == list(inspect.signature(ql.run).parameters)[1:]
    )
    compiled = ql.compile(nested_gates())
    assert compiled.run(parameters=[1, 2, 3], save_state=tmp_path / "state.npy").statevector is None
    expected = compiled.run(parameters=[1, 2, 3], statevector=True).statevector
    assert np.load(tmp_path / "state.npy").tobytes() == expected.tobytes()
