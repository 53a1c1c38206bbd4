import itertools
import math

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp, Statevector
from readers.outputs import assert_close
from sample_circuits import layered

import qlockstep as ql
from qlockstep.errors import RequestError


def test_every_form_gives_its_matrix():
    total = SparsePauliOp(["XYZ", "-iIIY", "YYI"], [0.5, 2, 1j])
    projectors = SparseObservable.from_list([("0+Y", 2), ("rI1", -1)])
    given = ["-XYI", "+ZII", "iIYY", Pauli("-iYZX"), total, projectors]
    expected = [*map(Pauli, given[:4]), total, SparsePauliOp.from_sparse_observable(projectors)]
    # The values on these 64 states determine a matrix.
    for label in itertools.product("01+r", repeat=3):
        state, circuit = Statevector.from_label("".join(label)), QuantumCircuit(3)
        circuit.prepare_state(state)
        together = ql.run(circuit, observables=given).expectations
        assert_close(together, [state.data.conj() @ reference.to_matrix() @ state.data for reference in expected])
    circuit = layered(3, 2)
    for one, together in zip(given, ql.run(circuit, observables=given).expectations, strict=True):
        assert ql.run(circuit, observables=one).expectations.tolist() == [together]


@pytest.mark.parametrize("form", [str, Pauli, SparsePauliOp, SparseObservable])
def test_masks_are_wider_than_a_word(form):
    # Every letter has a mean of its own on every qubit, so a wrong or a stray one changes the product.
    circuit = QuantumCircuit(130)
    for qubit in range(130):
        circuit.u(1 + qubit / 300, 0.3, 0, qubit)
    values = ql.run(circuit, observables=form("Y" + "I" * 128 + "X")).expectations
    assert_close(values, [math.sin(1 + 129 / 300) * math.sin(0.3) * math.sin(1) * math.cos(0.3)])


@pytest.mark.parametrize(
    ("observable", "reason"),
    [
        ("Z", "on 1 qubits, but the circuit has 2"),
        (SparsePauliOp("ZZZ"), "on 3 qubits"),
        ("zz", "not a Pauli label"),
        (SparsePauliOp("ZZ", math.nan), "not finite"),
        (SparsePauliOp(["ZZ"], [Parameter("a")]), "unbound"),
        (3, "not int"),
        ({"ZZ": 1}, "not dict"),
    ],
)
def test_a_bad_observable_is_named(observable, reason):
    with pytest.raises(RequestError, match=f"observable 1: .*{reason}"):
        ql.plan(QuantumCircuit(2), observables=["XX", observable])


def test_projectors_do_not_expand_without_bound():
    with pytest.raises(RequestError, match="projectors"):
        ql.plan(QuantumCircuit(60), observables=SparseObservable("0" * 60))
