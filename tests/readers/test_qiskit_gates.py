"""Unitary Qiskit circuits, against Qiskit's Operator, global phase included."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    ControlledGate,
    ControlModifier,
    Gate,
    InverseModifier,
    Parameter,
    ParameterVector,
    PowerModifier,
    library,
)
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import (
    Operator,
    SparseObservable,
    SparsePauliOp,
    Statevector,
    random_clifford,
    random_statevector,
    random_unitary,
)
from readers.outputs import assert_close, statevector, unitary
from scipy.linalg import expm

import qlockstep as ql

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")

STANDARD = {name: gate for name, gate in library.get_standard_gate_name_mapping().items() if isinstance(gate, Gate)}


def standard_gate(name):
    angles = np.random.default_rng(list(name.encode())).uniform(-7, 7, len(STANDARD[name].params))
    return STANDARD[name].base_class(*angles)


def on_shuffled_qubits(operation):
    circuit = QuantumCircuit(operation.num_qubits + 1, global_phase=0.4)
    circuit.append(operation, np.random.default_rng(5).permutation(circuit.num_qubits)[1:].tolist())
    return circuit


def check(operation, reference=None):
    expected = Operator(on_shuffled_qubits(operation if reference is None else reference))
    assert_close(unitary(on_shuffled_qubits(operation)), expected)


def custom_gate(seed=1, width=2):
    body = random_circuit(width, 3, max_operands=2, seed=seed)
    body.global_phase = 0.9
    return body.to_gate()


@pytest.mark.parametrize("name", STANDARD)
def test_standard_gate_plain_inverted_and_controlled(name):
    gate = standard_gate(name)
    check(gate)
    check(AnnotatedOperation(gate, [ControlModifier(1, 0), InverseModifier(), ControlModifier(2, 2)]))
    if 0 < gate.num_qubits <= 3:
        for count, state in [(1, 0), (1, 1), (2, 1)]:
            reference = AnnotatedOperation(gate, ControlModifier(count, state))
            check(gate.control(count, ctrl_state=state, annotated=False), reference)


@pytest.mark.parametrize("name", [name for name, gate in STANDARD.items() if gate.num_qubits])
def test_powers_of_a_standard_gate(name):
    for exponent in (0, 3, -2, 0.5, -1.3):
        check(AnnotatedOperation(standard_gate(name), PowerModifier(exponent)))


@pytest.mark.parametrize("seed", range(8))
def test_random_circuits(seed):
    circuit = random_circuit(5, 8, seed=seed)
    assert_close(unitary(circuit), Operator(circuit))


@pytest.mark.parametrize(
    "make",
    [
        custom_gate,
        lambda: random_circuit(3, 3, seed=2).to_instruction(),
        lambda: custom_gate().control(2, ctrl_state=1, annotated=False),
        lambda: custom_gate().control(1, annotated=False).control(1, ctrl_state=0, annotated=False).inverse(),
        lambda: AnnotatedOperation(custom_gate(), [PowerModifier(0.3), ControlModifier(1), PowerModifier(-2)]),
        lambda: AnnotatedOperation(custom_gate(3, 3), PowerModifier(0.5)),
        lambda: AnnotatedOperation(library.PermutationGate([1, 2, 0]), PowerModifier(0.5)),
        lambda: AnnotatedOperation(library.RZGate(2 * np.pi), PowerModifier(0.5)),
        lambda: AnnotatedOperation(library.PhaseGate(-np.pi), PowerModifier(0.5)),
        lambda: library.CUGate(1, 2, 3, 4, ctrl_state=0),
        lambda: library.CUGate(1, 2, 3, 4).control(1, annotated=False).control(1, annotated=False),
        lambda: library.MCXGate(5, ctrl_state=9),
        lambda: library.C3XGate(ctrl_state=2),
        lambda: library.C4XGate(),
        lambda: library.MCPhaseGate(0.7, 4, ctrl_state=6),
        lambda: library.MCMTGate(library.RYGate(0.3), 2, 3, ctrl_state=1),
        lambda: library.MCMTGate(library.HGate(), 2, 1),
        lambda: library.UnitaryGate(random_unitary(8, seed=1)),
        lambda: library.UnitaryGate(np.asfortranarray(random_unitary(4, seed=1).data)).inverse(annotated=True),
        lambda: library.UnitaryGate(random_unitary(2, seed=1)).control(2, ctrl_state=2, annotated=False),
        lambda: library.DiagonalGate(np.exp(1j * np.arange(8))),
        lambda: AnnotatedOperation(library.DiagonalGate(np.exp(1j * np.arange(4))), PowerModifier(-0.5)),
        lambda: library.PermutationGate([3, 0, 1, 2, 5, 4]),
        lambda: random_clifford(3, seed=4),
        lambda: library.PauliGate("XIYZ"),
        lambda: library.QFTGate(4),
        lambda: library.LinearFunction([[1, 1], [0, 1]]),
        lambda: library.UCRYGate([0.1, 0.2, 0.3, 0.4]),
        lambda: library.HamiltonianGate(np.array([[1, 2], [2, 3]]), 0.3),
        lambda: library.StatePreparation(random_statevector(4, seed=1)).inverse(),
    ],
)
def test_library_operations(make):
    check(make())


@pytest.mark.skipif(not hasattr(library, "MCXVChain"), reason="this Qiskit has no MCX variants with ancillas")
def test_variants_with_ancillas_act_on_them_as_defined():
    check(library.MCXVChain(3))
    check(library.MCXVChain(3, dirty_ancillas=True, relative_phase=True))
    check(library.MCXRecursive(5))
    check(library.MCXGrayCode(5, ctrl_state=3))


def test_huge_integer_powers_stay_accurate():
    third = QuantumCircuit(3)
    third.swap(0, 1)
    third.swap(1, 2)
    check(AnnotatedOperation(third.to_gate(), PowerModifier(10**12)), third.to_gate())
    check(AnnotatedOperation(library.TGate(), PowerModifier(-(10**12) - 1)), library.TdgGate())
    check(AnnotatedOperation(library.RXGate(2**-40), PowerModifier(2**46)), library.RXGate(64))


@pytest.mark.parametrize("name", ["x", "cx", "swap", "unitary", "mcx", "barrier", "reset", "diagonal"])
def test_a_gate_is_known_by_its_definition_not_its_name(name):
    gate = Gate(name, 2, [])
    gate.definition = custom_gate().definition
    check(gate, custom_gate())


def test_subclasses_and_hand_made_controlled_gates_follow_their_definitions():
    class NotReallyMCX(library.MCXGate):
        def _define(self):
            self.definition = custom_gate(width=6).definition

    check(NotReallyMCX(5), custom_gate(width=6))
    check(ControlledGate("cx", 2, [], definition=custom_gate().definition, base_gate=library.XGate()), custom_gate())


def test_a_gate_with_only_a_matrix():
    class Scramble(Gate):
        def __array__(self, dtype=None, copy=None):
            return random_unitary(4, seed=3).data

    check(Scramble("scramble", 2, []))


@pytest.mark.parametrize(
    "operator",
    [
        SparsePauliOp(["XYZ", "YXZ", "III", "IIZ", "ZZI"], [0.3, -0.7, 1.1, 0.2, 0.5]),
        SparsePauliOp(["YYI", "IYI", "IIX"], [0.3, -0.7, 0.4]),
        SparsePauliOp(["XII", "ZZI", "IYY"], [0.3, -0.7, 0.4]),
        SparseObservable.from_list([("1+Y", 0.8)]),
    ],
)
def test_pauli_evolution_is_exact(operator):
    as_paulis = SparsePauliOp.from_sparse_observable(operator) if isinstance(operator, SparseObservable) else operator
    check(library.PauliEvolutionGate(operator, 1.7), library.UnitaryGate(expm(-1.7j * as_paulis.to_matrix())))


def test_gates_form_one_run_across_barriers_boxes_and_loops():
    circuit, plain = QuantumCircuit(2), QuantumCircuit(2)
    circuit.barrier()
    circuit.delay(5, 0)
    with circuit.box():
        circuit.h(1)
    with circuit.for_loop(range(1, 4)) as angle:
        circuit.crx(angle / 2, 1, 0)
        with circuit.for_loop(range(2)):
            circuit.append(custom_gate(), [1, 0])
    plain.h(1)
    for angle in range(1, 4):
        plain.crx(angle / 2, 1, 0)
        plain.append(custom_gate().repeat(2), [1, 0])
    assert_close(unitary(circuit), Operator(plain))
    assert [region.passes for region in ql.plan(circuit).regions] == [ql.plan(plain).regions[0].passes]


def test_every_way_to_give_parameters():
    vector, alpha = ParameterVector("v", 3), Parameter("alpha")
    inner = QuantumCircuit(1, global_phase=alpha)
    inner.rx(vector[0] * 2, 0)
    circuit = QuantumCircuit(2, global_phase=vector[1])
    circuit.append(inner.to_gate().control(1, annotated=False), [1, 0])
    circuit.append(inner.to_gate().control(1, annotated=True), [0, 1])
    circuit.append(library.CUGate(1, 2, vector[0], alpha).control(0), [0, 1])
    circuit.append(library.CUGate(1, 2, vector[0], alpha, ctrl_state=0), [0, 1])
    expected = Operator(circuit.assign_parameters([0.5, 1, 2]))
    for parameters in (
        [0.5, 1, 2],
        np.array([0.5, 1, 2]),
        {alpha: 0.5, vector: [1, 2, 3]},
        {"alpha": 0.5, "v": [1, 2]},
        {"alpha": 0.5, "v[0]": 1, vector[1]: np.float32(2)},
    ):
        assert_close(unitary(circuit, parameters), expected)
    assert circuit.num_parameters == 3


def test_parameters_reach_a_cu_gate_under_more_controls():
    theta, gamma = Parameter("a"), Parameter("b")
    gate = library.CUGate(theta, 2, 3, gamma).control(1, annotated=False)
    expected = Operator(on_shuffled_qubits(library.CUGate(1, 2, 3, 4).control(1, annotated=True)))
    assert_close(unitary(on_shuffled_qubits(gate), [1, 4]), expected)


@pytest.mark.parametrize("method", ["initialize", "prepare_state"])
@pytest.mark.parametrize(
    ("state", "qubits"),
    [
        (random_statevector(8, seed=1), [3, 0, 2]),
        (random_statevector(2, seed=1), [2]),
        ("+-l", [0, 3, 2]),
        ("r01", [0, 3, 2]),
        (6, [2, 0, 3]),
    ],
)
def test_state_preparation_on_fresh_qubits(method, state, qubits):
    circuit = QuantumCircuit(4)
    circuit.h(1)
    circuit.barrier()
    getattr(circuit, method)(state, qubits)
    assert_close(statevector(circuit), Statevector(circuit))


def test_used_qubits_are_reset_by_initialize_but_not_by_prepare_state():
    state = random_statevector(4, seed=2)
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.prepare_state(state)
    assert_close(unitary(circuit), Operator(circuit))
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.initialize(state)
    assert_close(statevector(circuit), state)


def test_a_matrix_is_copied():
    matrix = np.eye(2, dtype=complex)
    circuit = QuantumCircuit(1)
    circuit.h(0)
    circuit.append(library.UnitaryGate(matrix), [0])
    compiled = ql.compile(circuit)
    matrix[0, 0] = 5
    assert_close(compiled.run(statevector=True).statevector, Statevector.from_label("+"))
