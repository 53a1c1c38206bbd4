"""PennyLane's observables as sums of Pauli strings."""

import operator
from collections.abc import Hashable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.ops import Prod, SProd, Sum
from pennylane.pauli import PauliSentence, PauliWord
from qiskit.quantum_info import SparsePauliOp

from qlockstep.interop.pennylane._errors import UnsupportedError
from qlockstep.interop.pennylane._steps import dense

# A matrix on n wires is a sum of up to 4^n strings.
_MAX_MATRIX_WIRES = 6
_KEPT_SUMS = 256


def has_strings(observable: Any) -> bool:
    if observable.pauli_rep is not None:
        return True
    if isinstance(observable, Sum):
        return all(map(has_strings, observable.operands))
    if isinstance(observable, SProd):
        return has_strings(observable.base)
    if isinstance(observable, Prod) and len(observable.wires) > _MAX_MATRIX_WIRES:
        return sum(len(it.wires) for it in observable.operands if it.pauli_rep is None) <= _MAX_MATRIX_WIRES and all(
            map(has_strings, observable.operands)
        )
    return len(observable.wires) <= _MAX_MATRIX_WIRES and (observable.has_matrix or observable.has_sparse_matrix)


def sentence_of(observable: Any) -> Any:
    """For one that `has_strings`."""
    if (sentence := observable.pauli_rep) is not None:
        return sentence
    if isinstance(observable, Sum):
        return reduce(operator.add, map(sentence_of, observable.operands))
    if isinstance(observable, SProd):
        return sentence_of(observable.base) * number(observable.scalar)
    if isinstance(observable, Prod) and len(observable.wires) > _MAX_MATRIX_WIRES:
        return reduce(operator.matmul, map(sentence_of, observable.operands))
    matrix = dense(qml.matrix(observable) if observable.has_matrix else observable.sparse_matrix())
    terms = SparsePauliOp.from_operator(matrix, atol=0, rtol=0).to_list()
    return PauliSentence({PauliWord(dict(zip(observable.wires, label, strict=True))): it for label, it in terms})


def number(coefficient: Any) -> complex:
    if getattr(coefficient, "ndim", 0):
        raise UnsupportedError("The coefficients of an observable cannot be broadcast. Measure each observable.")
    return complex(coefficient)


def projector(values: Mapping[Hashable, int]) -> Any:
    """Onto the states in which these wires have these values."""
    sentence = PauliSentence({PauliWord({}): 1.0})
    for wire, value in values.items():
        sentence @= PauliSentence({PauliWord({}): 0.5, PauliWord({wire: "Z"}): 0.5 - value})
    return sentence


def pauli_sum(sentence: Any, wires: tuple[Hashable, ...]) -> Any:
    """Its Hermitian part, whose mean is the real part that PennyLane's devices give."""
    return _pauli_sum(tuple(sentence), tuple([number(it).real for it in sentence.values()]), wires)


@lru_cache(_KEPT_SUMS)
def _pauli_sum(words: tuple[Any, ...], weights: tuple[float, ...], wires: tuple[Hashable, ...]) -> Any:
    places = {wire: place for place, wire in enumerate(reversed(wires))}
    terms = [
        ("".join(word.values()), [places[wire] for wire in word], weight)
        for word, weight in zip(words, weights, strict=True)
    ]
    return SparsePauliOp.from_sparse_list(terms, len(wires), dtype=np.complex128)
