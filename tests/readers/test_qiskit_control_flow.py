import operator

import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Clbit
from qiskit.circuit.classical import expr, types
from qiskit.providers.basic_provider import BasicSimulator
from readers.outputs import assert_distribution, only_key

from qlockstep.errors import CircuitError


def register_layouts():
    a, b, loose = ClassicalRegister(2, "a"), ClassicalRegister(3, "b"), [Clbit(), Clbit()]
    overlap = ClassicalRegister(bits=[a[0], b[1]], name="overlap")
    return [(a,), (a, b), (loose,), (a, loose), (loose, a, b), (a, b, overlap), (a, ClassicalRegister(0, "none"), b)]


@pytest.mark.parametrize("layout", register_layouts())
def test_keys_are_those_of_get_counts_and_lose_no_clbit(layout):
    for clbit in QuantumCircuit(QuantumRegister(1), *layout).clbits:
        circuit = QuantumCircuit(QuantumRegister(1), *layout)
        circuit.x(0)
        circuit.measure(0, clbit)
        (qiskit_key,) = BasicSimulator().run(circuit, shots=1).result().get_counts()
        key = only_key(circuit)
        drops_clbits = len(qiskit_key.replace(" ", "")) < circuit.num_clbits
        assert (key.rpartition(" ")[0] if drops_clbits else key) == qiskit_key
        assert key.count("1") == 1


def test_if_else_with_bodies_on_their_own_bits():
    flip, idle = QuantumCircuit(1, 1), QuantumCircuit(1, 1)
    flip.x(0)
    flip.measure(0, 0)
    circuit = QuantumCircuit(2, 3)
    circuit.h(0)
    circuit.measure(0, 0)
    circuit.if_else((circuit.clbits[0], False), flip, idle, [1], [2])
    assert_distribution(circuit, {"001": 0.5, "100": 0.5})


def test_a_condition_on_a_register_wider_than_a_word():
    circuit = QuantumCircuit(1, 130)
    circuit.x(0)
    circuit.measure(0, 129)
    with circuit.if_test((circuit.cregs[0], 1 << 129)):
        circuit.measure(0, 0)
    assert only_key(circuit) == "1" + "0" * 128 + "1"


def test_switch():
    circuit = QuantumCircuit(3, 2)
    circuit.h([0, 1])
    circuit.measure([0, 1], [0, 1])
    with circuit.switch(circuit.cregs[0]) as case:
        with case(0, 3):
            circuit.x(2)
        with case(1):
            pass
        with case(case.DEFAULT):
            circuit.h(2)
    circuit.measure(2, 0)
    assert_distribution(circuit, {"01": 0.25, "00": 0.25, "11": 0.375, "10": 0.125})


def test_while_repeats_until_success():
    circuit = QuantumCircuit(1, 1)
    with circuit.while_loop((circuit.clbits[0], 0)):
        circuit.reset(0)
        circuit.h(0)
        circuit.measure(0, 0)
    assert_distribution(circuit, {"1": 1})


@pytest.mark.parametrize(("jump", "expected"), [("break_loop", [4, 2, 1, 1]), ("continue_loop", [1, 3, 3, 1])])
def test_jumps_in_a_for_loop(jump, expected):
    coin, count = ClassicalRegister(1), ClassicalRegister(2)
    circuit = QuantumCircuit(QuantumRegister(1), coin, count)
    with circuit.for_loop(range(3)):
        circuit.h(0)
        circuit.measure(0, 0)
        with circuit.if_test((coin, 1)):
            getattr(circuit, jump)()
        circuit.store(count, expr.add(count, 1))
    circuit.store(coin[0], False)
    assert_distribution(circuit, {f"{value:02b} 0": weight / 8 for value, weight in enumerate(expected)})


OPERATORS = {
    expr.bit_and: operator.and_,
    expr.bit_or: operator.or_,
    expr.bit_xor: operator.xor,
    expr.logic_and: lambda a, b: bool(a and b),
    expr.logic_or: lambda a, b: bool(a or b),
    expr.equal: operator.eq,
    expr.not_equal: operator.ne,
    expr.less: operator.lt,
    expr.less_equal: operator.le,
    expr.greater: operator.gt,
    expr.greater_equal: operator.ge,
    expr.shift_left: operator.lshift,
    expr.shift_right: operator.rshift,
    expr.add: operator.add,
    expr.sub: operator.sub,
    expr.mul: operator.mul,
    expr.div: operator.floordiv,
    expr.index: lambda a, b: a >> b & 1,
    lambda a, b: expr.bit_not(a): lambda a, b: ~a,
    lambda a, b: expr.logic_not(a): lambda a, b: not a,
    lambda a, b: expr.cast(a, types.Uint(2)): lambda a, b: a % 4,
}


@pytest.mark.parametrize("build", OPERATORS)
def test_expressions_wrap_at_their_width(build):
    for a, b in [(13, 3), (2, 2), (0, 1), (1, 3)]:
        x, y = expr.Var.new("x", types.Uint(4)), expr.Var.new("y", types.Uint(4))
        result = ClassicalRegister(4)
        circuit = QuantumCircuit(QuantumRegister(1), result, inputs=[x, y])
        circuit.measure(0, 0)  # Without a measurement, keys would hold the qubits.
        circuit.store(result, expr.cast(build(x, y), types.Uint(4)))
        assert int(only_key(circuit, {x: a, "y": b}), 2) == OPERATORS[build](a, b) % 16


def test_variables_are_in_no_key_and_can_index_a_store():
    circuit = QuantumCircuit(1, 4)
    circuit.measure(0, 0)  # Without a measurement, keys would hold the qubits.
    place = circuit.add_var("place", expr.lift(1, types.Uint(2)))
    with circuit.while_loop(expr.less(place, 3)):
        circuit.store(expr.index(circuit.cregs[0], place), True)
        circuit.store(place, expr.add(place, 1))
    assert only_key(circuit) == "0110"


def test_division_by_zero_is_an_error_unless_it_is_guarded():
    circuit = QuantumCircuit(1, 2)
    circuit.measure(0, 0)  # Without a measurement, keys would hold the qubits.
    bits = circuit.cregs[0]
    circuit.store(bits[0], expr.logic_and(bits, expr.div(2, bits)))
    assert only_key(circuit) == "00"
    circuit.store(bits, expr.div(2, bits))
    with pytest.raises(CircuitError, match="divides by zero"):
        only_key(circuit)


def test_an_instruction_that_measures_and_branches():
    inner = QuantumCircuit(2, 1)
    inner.measure(0, 0)
    inner.reset(0)
    circuit = QuantumCircuit(2, 2)
    circuit.x(1)
    circuit.append(inner.to_instruction(), [1, 0], [1])
    circuit.measure(1, 0)
    assert only_key(circuit) == "10"
