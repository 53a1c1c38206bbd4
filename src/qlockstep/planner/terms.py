"""Takes observables apart into Pauli products, and puts their means together again."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import Observable, read_observables
from qlockstep.dense import IDENTITY
from qlockstep.errors import RequestError
from qlockstep.planner.request import Request


def checked_sums(
    observables: Any, num_qubits: int, request: Request, needs_output: bool = True
) -> tuple[Observable, ...] | None:
    sums = None if observables is None else tuple(read_observables(observables, num_qubits))
    if needs_output and not (request.shots or sums or request.statevector):
        raise RequestError("The request asks for nothing. Ask for shots, observables or the statevector.")
    return sums


class Terms:
    """`products` are distinct, and act on driven qubits only."""

    def __init__(self, observables: Sequence[Observable], driven: Iterable[int]) -> None:
        self._is_real = all(term.coefficient.imag == 0 for observable in observables for term in observable.terms)
        active = sum(1 << qubit for qubit in driven)
        indices: dict[tuple[int, int], int] = {}
        # An idle qubit is 0: Z on it is 1, and X or Y makes the whole term 0.
        self._sums = [
            [
                (coefficient, indices.setdefault((x, z & active), len(indices)))
                for x, z, coefficient in observable.terms
                if not x & ~active
            ]
            for observable in observables
        ]
        # Even if every term is known to be 0, the circuit may hold a loop that never ends.
        self.products = list(indices) or [IDENTITY] * bool(observables)

    def expectations(self, means: Sequence[float]) -> NDArray[np.inexact[Any]]:
        try:
            real = [math.fsum(weight.real * means[index] for weight, index in terms) + 0.0 for terms in self._sums]
            if self._is_real:
                return np.array(real, dtype=np.float64)
            imag = [math.fsum(weight.imag * means[index] for weight, index in terms) + 0.0 for terms in self._sums]
        except OverflowError:
            raise RequestError("An expectation is too large for a float. Scale the observable down.") from None
        return np.array(list(map(complex, real, imag)), dtype=np.complex128)
