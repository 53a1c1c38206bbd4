"""One-qubit matrices and their Euler angles."""

import cmath
import math
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gate_table import target_matrix
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.gates import GateKind as Kind

Matrix: TypeAlias = NDArray[np.complex128]

# What rounding leaves of a product such as H H. Euler angles are no more exact than this.
ROUNDING = 5e-16


def matrix_of(kind: Kind, *angles: float) -> Matrix:
    matrix: Matrix = target_matrix(Gate(kind, (0,), angles))
    return matrix


phase, ry, rz = (partial(matrix_of, kind) for kind in (Kind.PHASE, Kind.RY, Kind.RZ))
IDENTITY = np.eye(2, dtype=np.complex128)
X, H = matrix_of(Kind.X), matrix_of(Kind.H)


def is_identity(matrix: Matrix) -> bool:
    """Up to a global phase."""
    a, b, c, d = matrix.ravel().tolist()
    return bool(max(abs(b), abs(c), abs(a - d)) <= ROUNDING)


def merged(first: Matrix | None, second: Matrix | None) -> Matrix | None:
    """One run after another, where None is a run that does nothing."""
    if first is None or second is None:
        return second if first is None else first
    product = second @ first
    return None if is_identity(product) else product


def euler_angles(matrix: Matrix) -> tuple[float, float, float]:
    """(xi, eta, zeta) for which the matrix is Rx(zeta) Rz(eta) Rx(xi), up to a global phase."""
    # Conjugating by H exchanges the axes, and the Z-X-Z angles can be read off the first column.
    a, b, c, d = matrix.ravel().tolist()
    scale = cmath.sqrt(a * d - b * c)
    upper, lower = (a + b + c + d) / scale, (a + b - c - d) / scale
    half_sum, half_difference = -cmath.phase(upper), cmath.phase(1j * lower)
    return half_sum - half_difference, 2 * math.atan2(abs(lower), abs(upper)), half_sum + half_difference
