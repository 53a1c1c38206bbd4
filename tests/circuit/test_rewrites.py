from qlockstep.circuit.classical import Bits
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Gates, If, Measure, Reset, While
from qlockstep.circuit.rewrites import drop_fresh_resets, drop_unmeasured_tail, final_measurements, hoist_gates


def h(qubit):
    return Gates([Gate(GateKind.H, (qubit,))])


def test_gates_pass_measurements_and_resets_of_other_qubits_only():
    blocked = h(0)
    joined, *rest = hoist_gates((h(0), Measure(0, 0), h(1), Reset(1), h(2), blocked))
    assert [gate.targets for gate in joined.gates] == [(0,), (1,), (2,)]
    assert rest == [Measure(0, 0), Reset(1), blocked]


def test_gates_do_not_pass_control_flow():
    block = (h(0), If(Bits((0,)), (h(1),)), h(1))
    assert hoist_gates(block) == block


def test_only_resets_of_fresh_qubits_are_dropped():
    kept = (h(0), If(Bits((0,)), (h(1),)), Reset(0), Reset(1))
    assert drop_fresh_resets((Reset(0), *kept, Reset(2))) == kept


def test_the_tail_ends_at_the_last_measurement_or_loop():
    head = (h(0), Measure(0, 0))
    assert drop_unmeasured_tail((*head, If(Bits((0,)), (h(0),)), Reset(0))) == head
    looping = (*head, While(Bits((0,)), ()))
    assert drop_unmeasured_tail(looping) == looping


def test_a_final_measurement_is_neither_read_nor_followed_by_a_change():
    body = (Measure(0, 0), Measure(1, 1), Measure(2, 1), Measure(3, 2), If(Bits((1,)), (h(0),)), Measure(3, 3))
    assert final_measurements(body) == {1, 3, 5}
