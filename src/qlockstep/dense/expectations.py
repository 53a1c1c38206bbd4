"""Averages Pauli sums over branches, in an order that no machine changes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import Observable
from qlockstep.dense.branch import Branch
from qlockstep.dense.state import State
from qlockstep.errors import RequestError


class Averager:
    def __init__(self, observables: Sequence[Observable], active: Sequence[int]) -> None:
        self._is_real = all(term.coefficient.imag == 0 for observable in observables for term in observable.terms)
        active_mask = sum(1 << qubit for qubit in active)
        is_packed = active_mask.bit_length() == len(active)

        def on_state(mask: int) -> int:
            if is_packed:
                return mask & active_mask
            return sum((mask >> qubit & 1) << position for position, qubit in enumerate(active))

        # An idle qubit is 0: Z on it is 1, and X or Y makes the whole term 0.
        self._sums = [
            [
                (term.coefficient, (on_state(term.x_mask), on_state(term.z_mask)))
                for term in observable.terms
                if not term.x_mask & ~active_mask
            ]
            for observable in observables
        ]
        self._means = {product: 0.0 for terms in self._sums for _, product in terms}

    def add(self, branch: Branch, state: State, probability: float) -> None:
        # Averaged over its outcomes, a collapse that is still owed erases X and Y, and a reset also makes Z read 1.
        erased = branch.dephased | branch.cleared
        remaining = {(x, z): (x, z & ~branch.cleared) for x, z in self._means if not x & erased}
        values = {(0, 0): 1.0}
        if needed := [product for product in dict.fromkeys(remaining.values()) if product not in values]:
            x_masks, z_masks = zip(*needed, strict=True)
            values.update(zip(needed, state.pauli_expectations(x_masks, z_masks).tolist(), strict=True))
        for product, equivalent in remaining.items():
            self._means[product] += probability * values[equivalent]

    def expectations(self) -> NDArray[np.inexact[Any]]:
        means = self._means
        try:
            real = [math.fsum(weight.real * means[product] for weight, product in terms) + 0.0 for terms in self._sums]
            if self._is_real:
                return np.array(real, dtype=np.float64)
            imag = [math.fsum(weight.imag * means[product] for weight, product in terms) + 0.0 for terms in self._sums]
        except OverflowError:
            raise RequestError("An expectation is too large for a float. Scale the observable down.") from None
        return np.array(list(map(complex, real, imag)), dtype=np.complex128)
