from itertools import product

import numpy as np
import pytest
from mbqc_samples import angles_of, brickwork, distance, random_state, table_4, table_4_circuit, words_of
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, library
from qiskit.circuit.random import random_circuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford, Operator, SparsePauliOp, Statevector, random_unitary
from qiskit_aer.library import SaveStatevector, SetStatevector

import qlockstep as ql
from qlockstep.mbqc import compile_circuit, sample, simulate

HEADER = 'OPENQASM 3; include "stdgates.inc"; qubit[2] q; bit[2] c;'
STANDARD = [gate for gate in library.get_standard_gate_name_mapping().values() if isinstance(gate, Gate)]


def circuit_of(gate, qubits=None, width=None):
    circuit = QuantumCircuit(width or gate.num_qubits or 1)
    circuit.append(gate, range(gate.num_qubits) if qubits is None else qubits)
    return circuit


def error_of(circuit, seed=0):
    state = random_state(circuit.num_qubits, np.random.default_rng(seed))
    pattern = compile_circuit(circuit)
    return distance(simulate(pattern, seed=seed, initial_state=state).statevector, Statevector(state).evolve(circuit))


def test_the_published_circuit_gives_the_published_program():
    pattern = compile_circuit(table_4_circuit())
    assert (words_of(pattern), pattern.edges) == (words_of(table_4()), table_4().edges)
    np.testing.assert_allclose(angles_of(pattern), angles_of(table_4()), atol=1e-14)


@pytest.mark.parametrize("num_qubits", [1, 2, 3, 4, 6])
def test_random_circuits(num_qubits):
    for seed in range(8):
        assert error_of(random_circuit(num_qubits, 5, seed=seed), seed) < 1e-12


@pytest.mark.parametrize("scale", [1, 1e-6, 1e-11])
def test_every_standard_gate_even_at_tiny_angles(scale):
    for gate in STANDARD:
        if gate.params or scale == 1:
            circuit = circuit_of(gate)
            circuit.assign_parameters([scale * (0.7 + k) for k in range(circuit.num_parameters)], inplace=True)
            assert error_of(circuit) < 1e-13, gate.name


def is_clifford(circuit):
    try:
        Clifford.from_matrix(Operator(circuit).data)
    except QiskitError:
        return False
    return True


def has_only_quarter_turns(pattern):
    turns = np.array(angles_of(pattern)) / (np.pi / 2)
    return (turns == turns.round()).all()


@pytest.mark.parametrize("gate", [gate for gate in STANDARD if 0 < gate.num_qubits < 3], ids=lambda gate: gate.name)
def test_a_clifford_gate_gets_only_clifford_angles(gate):
    open_circuit = circuit_of(gate)
    for turns in product([-2, 1, 4] if len(gate.params) > 2 else range(-2, 5), repeat=open_circuit.num_parameters):
        circuit = open_circuit.assign_parameters(np.multiply(turns, np.pi / 2))
        if is_clifford(circuit):
            assert has_only_quarter_turns(compile_circuit(circuit)), turns
            assert error_of(circuit) < 1e-13


def test_a_run_of_clifford_gates_gets_only_clifford_angles():
    rng = np.random.default_rng(5)
    for _ in range(100):
        circuit = QuantumCircuit(1)
        for name in rng.choice(["rx", "ry", "rz"], 12):
            getattr(circuit, name)(rng.integers(-4, 5) * np.pi / 2, 0)
        assert has_only_quarter_turns(compile_circuit(circuit))
        assert error_of(circuit) < 1e-13


def nearly_a_cnot():
    circuit = QuantumCircuit(2)
    circuit.cx(0, 1), circuit.ryy(1e-7, 0, 1), circuit.rzz(1e-9, 0, 1)
    return library.UnitaryGate(Operator(circuit))


@pytest.mark.parametrize(
    "gate",
    [
        *(library.UnitaryGate(random_unitary(2**width, seed=width)) for width in (1, 2, 3, 4)),
        nearly_a_cnot(),
        library.UnitaryGate(np.eye(8)[[1, 2, 3, 4, 5, 6, 7, 0]]),
        library.UnitaryGate(random_unitary(4, seed=9)).control(2, ctrl_state=1, annotated=True),
        library.DiagonalGate(np.exp(1j * np.arange(8) ** 2)),
        library.RYYGate(0.4).control(2, annotated=True),
        library.PermutationGate([3, 0, 4, 1, 2]),
        library.QFTGate(5),
        library.MCXGate(4, ctrl_state=5),
    ],
    ids=lambda gate: f"{gate.name}-{gate.num_qubits}",
)
def test_larger_gates(gate):
    assert error_of(circuit_of(gate, range(gate.num_qubits)[::-1])) < 1e-12


def test_a_rotation_with_many_controls():
    circuit, state = QuantumCircuit(9), random_state(9, np.random.default_rng(1))
    circuit.append(library.RZGate(0.9).control(8, annotated=True), range(9))
    expected = state.copy()
    expected[[255, 511]] *= np.exp([-0.45j, 0.45j])
    assert distance(simulate(compile_circuit(circuit), 1, state).statevector, expected) < 1e-12


@pytest.mark.parametrize("scale", [1, 1e-11, 0])
def test_a_prepared_state_even_with_tiny_amplitudes(scale):
    state = random_state(3, np.random.default_rng(2)) * [1, scale, scale, scale, 1, scale, 1, 1]
    state /= np.linalg.norm(state)
    pattern = compile_circuit(circuit_of(library.StatePreparation(state)))
    assert distance(simulate(pattern, seed=2).statevector, state) < 1e-13


def test_a_preparation_is_qiskit_s_unitary_where_that_is_exact():
    gate = library.StatePreparation(random_state(3, np.random.default_rng(2)))
    assert error_of(circuit_of(gate, [3, 0, 1], width=4)) < 1e-12


def test_twenty_rows_and_two_hundred_rounds():
    circuit = brickwork(20, 20)
    pattern = compile_circuit(circuit)
    assert len(pattern.rounds) == 200
    assert distance(simulate(pattern, seed=3).statevector, ql.run(circuit, statevector=True).statevector) < 1e-12


def test_the_norm_does_not_drift_over_many_rounds():
    circuit = QuantumCircuit(8)
    for _ in range(400):
        circuit.h(0), circuit.cx(0, 1)
    assert error_of(circuit) < 1e-12


@pytest.mark.parametrize(
    ("body", "num_rounds"),
    [
        ("", 2),
        ("h q; t q; sx q; barrier q; rz(0.3) q;", 4),
        ("h q; h q; cx q[0], q[1]; cx q[0], q[1];", 2),
        ("cz q[0], q[1]; c = measure q;", 14),
        ("cx q[1], q[0]; swap q[1], q[0];", 12),
        ("t q; cx q[1], q[0]; swap q[1], q[0];", 16),
        ("h q; cx q[0], q[1]; t q; cx q[1], q[0]; cx q[1], q[0]; tdg q; cx q[0], q[1]; h q;", 2),
    ],
)
def test_runs_merge_and_pairs_cancel(body, num_rounds):
    assert len(compile_circuit(HEADER + body).rounds) == num_rounds


def test_runs_survive_the_pairs_that_cancel_after_them():
    rng = np.random.default_rng(4)
    for seed in range(20):
        circuit = QuantumCircuit(3)
        for kind in rng.choice(["cx", "swap", "h", "t"], 30, p=[0.5, 0.2, 0.2, 0.1]):
            getattr(circuit, kind)(*rng.permutation(3).tolist()[: 2 if kind in ("cx", "swap") else 1])
        assert error_of(circuit, seed) < 1e-12


def test_routing_beats_swapping_there_and_back():
    circuit = QuantumCircuit(8)
    for _ in range(10):
        circuit.rx(0.3, 0), circuit.ry(0.3, 7), circuit.cx(0, 7)
    assert len(compile_circuit(circuit).rounds) <= 10 * 10 + 2 * 6 * 18
    assert error_of(circuit) < 1e-12


def test_hardware_starts_from_plus_states():
    pattern = compile_circuit(table_4_circuit(), for_hardware=True)
    assert distance(simulate(pattern, 1, "++").statevector, Statevector(table_4_circuit())) < 1e-12


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ("def read(qubit a) -> bit { return measure a; } c[1] = read(q[0]); c[0] = read(q[1]);", "10"),
        ("c = measure q; c[{1, 0}] = c;", "10"),
        ("c[0] = measure q[0]; c[1] = c[0]; c[0] = measure q[1];", "10"),
        ("c[0] = measure q[0]; c[0] = c[1];", "00"),
    ],
)
def test_copied_outcomes_show_where_they_end(body, key):
    text = HEADER + "x q[0];" + body
    assert sample(compile_circuit(text), 10, seed=1) == ql.run(text, shots=10).counts == {key: 10}


def test_parameters_are_bound():
    circuit = circuit_of(library.RYGate(Parameter("a")))
    assert compile_circuit(circuit, parameters={"a": 0.5}) == compile_circuit(circuit.assign_parameters([0.5]))


@pytest.mark.parametrize(
    ("circuit", "cause"),
    [
        (HEADER + "c[1] = measure q[1]; h q[1];", "qubit 1 after it is measured"),
        (HEADER + "h q; reset q[0];", "resets qubit 0 after it is used"),
        (HEADER + "c[0] = measure q[0]; if (c[0]) x q[1];", "'if'"),
        (HEADER + "c[0] = measure q[0]; c[1] = !c[0];", "'store'"),
        (QuantumCircuit(1025), "1,024 rows"),
        (QuantumCircuit(), "0 qubits"),
        ("qubit[1000] q; for int i in [0:400] { ctrl @ U(1, 2, 3) q[0], q[1]; }", "2,000 rounds"),
        (circuit_of(library.UnitaryGate(np.eye(256)[::-1])), "matrix on 8 qubits"),
    ],
    ids=range(8),
)
def test_what_no_pattern_can_hold_is_refused(circuit, cause):
    with pytest.raises(ql.QlockstepError, match=cause):
        compile_circuit(circuit)


def hopping(width):
    terms = [(letters, [qubit, qubit + 1], 0.5) for qubit in range(width - 1) for letters in ("XX", "YZ")]
    return circuit_of(library.PauliEvolutionGate(SparsePauliOp.from_sparse_list(terms, width), 0.7))


def test_an_evolution_is_exact_as_far_as_a_matrix_fits():
    state = simulate(compile_circuit(hopping(6)), seed=1).statevector
    assert distance(state, Statevector(ql.run(hopping(6), statevector=True).statevector)) < 1e-10
    with pytest.raises(ql.QlockstepError, match="decompose the circuit"):
        compile_circuit(hopping(8))
    assert error_of(hopping(8).decompose()) < 1e-12


@pytest.mark.parametrize(
    ("instruction", "advice"),
    [(SaveStatevector(1), "Remove the save instruction"), (SetStatevector([0, 1]), "Use StatePreparation")],
)
def test_aers_instructions_are_refused_as_what_they_are(instruction, advice):
    with pytest.raises(ql.QlockstepError, match=advice):
        compile_circuit(circuit_of(instruction))
