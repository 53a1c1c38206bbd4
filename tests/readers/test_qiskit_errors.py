import gc
import math
import pickle
from contextlib import nullcontext

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, CircuitInstruction, Gate, Instruction, Parameter, PowerModifier, library
from qiskit.circuit.classical import expr
from qiskit.quantum_info import Kraus, SparsePauliOp, random_unitary
from qiskit.quantum_info.operators.predicates import is_unitary_matrix
from readers.outputs import assert_close, statevector

import qlockstep as ql
from qlockstep.errors import CircuitError


def after_one_gate(operation):
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.h(0)
    circuit.append(operation, circuit.qubits)
    return circuit


def defined_as(*operations):
    gate = Gate("outer", operations[0].num_qubits, [])
    gate.definition = QuantumCircuit(gate.num_qubits)
    for operation in operations:
        gate.definition.append(operation, gate.definition.qubits)
    return gate


def nested(levels, copies):
    gate = library.HGate()
    for _ in range(levels):
        gate = defined_as(*[gate] * copies)
    return gate


def self_referential():
    gate = defined_as(library.HGate())
    gate.definition.append(gate, [0])
    return gate


class Doubling(Gate):
    def __init__(self, level):
        super().__init__("doubling", 1, [level])

    def _define(self):
        self.definition = QuantumCircuit(1)
        for _ in range(2 if self.params[0] else 0):
            self.definition.append(Doubling(self.params[0] - 1), [0])


def with_params(gate, params):
    gate.params = params
    return gate


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: library.RXGate(math.nan), "finite"),
        (lambda: library.CUGate(1, 2, 3, math.inf), "finite"),
        (lambda: library.MCPhaseGate(1e15, 3), "at most 1e"),
        (lambda: defined_as(defined_as(library.RZGate(math.nan))), "inside it, rz: an angle"),
        (lambda: library.UnitaryGate(np.diag([1, 1.001]), check_input=False), "not unitary"),
        (lambda: defined_as(library.UnitaryGate(np.diag([1, math.nan]), check_input=False)), "not unitary"),
        (lambda: with_params(library.DiagonalGate([1, 1]), [1, 0.5]), "not unitary"),
        (lambda: with_params(library.Initialize([1, 0, 0, 0]), [1, 1, 0, 0]), "norm"),
        (lambda: library.Initialize(2**60 + 1, 61), "label"),
        (lambda: Gate("mystery", 1, []), "no definition"),
        (lambda: Instruction("kraus", 1, 0, [np.eye(2) * 0.6, np.eye(2) * 0.7]), "does not preserve the trace"),
        (lambda: defined_as(Kraus([np.diag([1, 0]), np.diag([0, 1])]).to_instruction()), "not unitary"),
        (lambda: defined_as(library.Reset()), "not unitary"),
        (lambda: library.PauliEvolutionGate(SparsePauliOp(["X" * 11, "Z" * 11]), 1e8), "shorter time"),
        (lambda: AnnotatedOperation(library.QFTGate(5), PowerModifier(0.5)), "at most 4 qubits"),
        (lambda: AnnotatedOperation(library.QFTGate(5), PowerModifier(10**12)), "10,000,000"),
        (lambda: AnnotatedOperation(library.XGate(), PowerModifier(math.nan)), "finite"),
        (lambda: nested(60, 2), "10,000,000"),
        (lambda: Doubling(60), "10,000,000"),
        (lambda: nested(150, 1), "nested more than"),
        (self_referential, "refers to itself"),
    ],
)
def test_a_bad_instruction_is_named(make, reason):
    circuit = after_one_gate(make())
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.plan(circuit)
    assert str(caught.value).startswith(f"instruction 1 ({circuit.data[1].name}): ")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert gc.isenabled()


def test_nesting_up_to_the_limit_is_read():
    assert_close(statevector(after_one_gate(nested(100, 1))), [1, 0])


@pytest.mark.parametrize("counts", [[10**12], [10**4, 10**4]])
def test_loops_are_counted_before_they_are_unrolled(counts):
    body = QuantumCircuit(1)
    for count in counts:
        inner, body = body, QuantumCircuit(1)
        body.for_loop(range(count), None, inner, [0], [])
    with pytest.raises(CircuitError, match="10,000,000"):
        ql.plan(body)


@pytest.mark.parametrize("gate", [library.CXGate(), library.CCXGate()])
def test_repeated_qubits(gate):
    circuit = QuantumCircuit(1)
    circuit._append(CircuitInstruction(gate, circuit.qubits * gate.num_qubits))
    with pytest.raises(CircuitError, match="twice"):
        ql.plan(circuit)


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        (None, "no value is given for the parameter t"),
        ({"t": 1, "typo": 2}, "unknown parameter typo"),
        ([1, 2], "2 parameter values"),
        (1.0, "mapping or a sequence"),
        ([math.nan], "finite real"),
        ([1j], "finite real"),
        (["1"], "finite real"),
        ([10**400], "assign"),
        ([0], "assign|finite"),
    ],
)
def test_bad_parameters(parameters, reason):
    with pytest.raises(CircuitError, match=reason):
        ql.plan(after_one_gate(library.RXGate(1 / Parameter("t"))), parameters=parameters)


def test_a_parameter_hidden_in_a_definition_is_unbound():
    with pytest.raises(CircuitError, match="no value is given for t"):
        ql.plan(after_one_gate(defined_as(library.RXGate(Parameter("t")))))


def test_float_variables_are_refused():
    circuit = QuantumCircuit(1)
    circuit.add_var("x", expr.lift(0.5))
    with pytest.raises(CircuitError, match="Float"):
        ql.plan(circuit)


def test_a_break_outside_a_loop():
    circuit = QuantumCircuit(1)
    circuit.break_loop()
    with pytest.raises(CircuitError, match="outside any loop"):
        ql.plan(circuit)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_matrix_is_unitary_where_qiskit_says_so(width):
    rng, verdicts = np.random.default_rng(width), []
    for size in np.logspace(-10, -6, 30):
        matrix = random_unitary(2**width, seed=rng).data.copy()
        matrix[tuple(rng.integers(2**width, size=2))] += size * rng.choice([1, 1j])
        circuit = QuantumCircuit(width)
        circuit.unitary(np.eye(2**width), circuit.qubits)
        circuit.append(library.UnitaryGate(matrix, check_input=False), circuit.qubits)
        verdicts.append(is_unitary_matrix(matrix))
        with nullcontext() if verdicts[-1] else pytest.raises(CircuitError, match=r"instruction 1 .* not unitary"):
            ql.plan(circuit)
    assert set(verdicts) == {True, False}
