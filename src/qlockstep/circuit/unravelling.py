"""Splits a channel into an operator that nearly always acts, and rare jumps."""

import math
from typing import NamedTuple

import numpy as np

from qlockstep.circuit.channels import ROUNDING, Matrix, Transfer, operator_of, outer_product, process_matrix

# From this chance on, the state is asked at every visit. The usual operator may then be singular.
_MAX_RARE_RATE = 0.5


class Unravelling(NamedTuple):
    """No state makes the jumps likelier than `rate`. The usual operator is the last of the `operators`."""

    rate: float
    operators: Matrix


MEASURING = Unravelling(1.0, np.array([[[1, 0], [0, 0]], [[0, 0], [0, 1]]], np.complex128))
RESETTING = Unravelling(1.0, np.array([[[1, 0], [0, 0]], [[0, 1], [0, 0]]], np.complex128))


def unravelled(channel: Transfer) -> Unravelling:
    """By Cholesky's method on the process matrix. Starting at the identity leaves the least weight to the jumps."""
    rest, operators = process_matrix(channel.matrix), []
    pivot = 0 if rest[0, 0].real > _MAX_RARE_RATE / 2 else int(rest.diagonal().real.argmax())
    while rest[pivot, pivot].real > ROUNDING:
        weights = _scaled(rest[:, pivot], 1 / math.sqrt(rest[pivot, pivot].real))
        rest = rest - outer_product(weights)
        rest[pivot] = rest[:, pivot] = 0
        parts = np.ascontiguousarray(operator_of(weights)).view(np.float64)
        operators.append(np.where(np.abs(parts) > ROUNDING, parts, 0.0).view(np.complex128))
        pivot = int(rest.diagonal().real.argmax())
    usual, *jumps = operators
    rate = _bound_on_jumps(usual) if jumps else 0.0
    return Unravelling(rate if rate < _MAX_RARE_RATE else 1.0, np.array([*jumps, usual]))


def _scaled(vector: Matrix, factor: float) -> Matrix:
    return (np.ascontiguousarray(vector).view(np.float64) * factor).view(np.complex128)


def _bound_on_jumps(usual: Matrix) -> float:
    """Gershgorin's, on the eigenvalues of I - K^H K. It is exact where K is diagonal."""
    lost = sum((-outer_product(row.conj()) for row in usual), np.eye(len(usual), dtype=np.complex128))
    return max(map(math.fsum, (np.abs(lost.real) + np.abs(lost.imag)).tolist()))
