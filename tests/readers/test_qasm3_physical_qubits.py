"""Physical qubits declare no width, so an observable may be as wide as their device."""

import math

import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp, Statevector
from readers.outputs import assert_close

import qlockstep as ql
from qlockstep.errors import RequestError

HEADER = 'OPENQASM 3.0; include "stdgates.inc"; '
TEXT = HEADER + "x $2; ry(0.7) $0;"


@pytest.mark.parametrize("run", [lambda **it: ql.run(TEXT, **it), lambda **it: ql.compile(TEXT).run(**it)])
def test_labels(run):
    labels = ["ZII", "IIZII", "ZIIII", "-ZIZIX", "XIIII", "IYIIZ", "Z" * 156]
    assert_close(run(observables=labels).expectations, [-1, -1, 1, math.sin(0.7), 0, 0, -math.cos(0.7)])


def test_sums_agree_with_the_whole_device():
    device = QuantumCircuit(5)
    device.x(2)
    device.ry(0.7, 0)
    total = SparsePauliOp(["ZZIIX", "IZIIX", "XIIIZ", "YYIII", "ZIZII"], [0.5, 2, 3, 4, 0.25j])
    observables = [total, Pauli("ZIZIZ"), SparseObservable("+0IIZ"), SparseObservable("I1III")]
    expected = [Statevector(device).expectation_value(it) for it in observables[:2]] + [math.cos(0.7) / 2, 0]
    assert_close(ql.run(TEXT, observables=observables).expectations, expected)


def test_other_outputs_keep_their_width():
    result = ql.run(HEADER + "x $2;", observables=["ZIIII"], shots=1, statevector=True)
    assert (result.counts, len(result.statevector)) == ({"100": 1}, 8)


@pytest.mark.parametrize(("text", "label"), [("x $2;", "ZI"), ("qubit[3] q;", "ZIIII")])
def test_other_widths_are_refused(text, label):
    with pytest.raises(RequestError, match="the circuit has 3"):
        ql.run(HEADER + text, observables=[label])
