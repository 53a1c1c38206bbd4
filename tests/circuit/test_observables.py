import math

import pytest
from circuit.naive import assert_close
from qiskit.circuit import Parameter
from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp

from qlockstep.circuit import PauliTerm, read_observables
from qlockstep.errors import RequestError


def matrix(observable, num_qubits):
    def label(term):
        return "".join("IXZY"[(term.x_mask >> q & 1) + 2 * (term.z_mask >> q & 1)] for q in reversed(range(num_qubits)))

    return sum(term.coefficient * Pauli(label(term)).to_matrix() for term in observable.terms)


def test_every_form_gives_its_matrix():
    total = SparsePauliOp(["XYZ", "-iIIY", "YYI"], [0.5, 2, 1j])
    projectors = SparseObservable.from_list([("0+Y", 2), ("rI1", -1)])
    given = ["-XYI", "+ZII", "iIYY", Pauli("-iYZX"), total, projectors]
    expected = [*map(Pauli, given[:4]), total, SparsePauliOp.from_sparse_observable(projectors)]
    for one, together, reference in zip(given, read_observables(given, 3), expected, strict=True):
        assert read_observables(one, 3) == [together]
        assert_close(matrix(together, 3), reference.to_matrix())


@pytest.mark.parametrize("form", [str, Pauli, SparsePauliOp, SparseObservable])
def test_masks_are_wider_than_a_word(form):
    (observable,) = read_observables(form("Y" + "I" * 128 + "X"), 130)
    assert observable.terms == (PauliTerm(1 << 129 | 1, 1 << 129, 1),)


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
        read_observables(["XX", observable], 2)


def test_projectors_do_not_expand_without_bound():
    with pytest.raises(RequestError, match="projectors"):
        read_observables(SparseObservable("0" * 60), 60)
