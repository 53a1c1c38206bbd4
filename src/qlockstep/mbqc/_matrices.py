"""One-qubit matrices and their Euler angles."""

import cmath
import math
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.clifford.gates import quarter_turns_in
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
    """(xi, eta, zeta) for which the matrix is Rx(zeta) Rz(eta) Rx(xi), up to a global phase.

    Those of a Clifford gate are exact multiples of pi / 2, which lets a wide pattern be simulated.
    """
    # Conjugating by H exchanges the axes, and the Z-X-Z angles can be read off the first column.
    a, b, c, d = matrix.ravel().tolist()
    scale = cmath.sqrt(a * d - b * c)
    upper, lower = (a + b + c + d) / scale, (a + b - c - d) / scale
    half_sum, half_difference = -cmath.phase(upper), cmath.phase(1j * lower)
    eta = without_rounding(2 * math.atan2(abs(lower), abs(upper)))
    # At a pole one of the two phases is only rounding noise, and a single turn about X does the work of both.
    if eta == 0:
        half_difference = half_sum
    elif eta == math.pi:
        half_sum = half_difference
    return without_rounding(half_sum - half_difference), eta, without_rounding(half_sum + half_difference)


def without_rounding(angle: float) -> float:
    """An angle that only rounding keeps from being a multiple of pi / 2 becomes one."""
    return angle if quarter_turns_in(angle) is None else round(angle / (math.pi / 2)) * (math.pi / 2)
