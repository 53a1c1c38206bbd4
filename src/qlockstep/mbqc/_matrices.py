"""One-qubit matrices and their Euler angles."""

import cmath
import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.gates import GateKind as Kind

Matrix: TypeAlias = NDArray[np.complex128]

# What rounding leaves of a product such as H H. Euler angles are no more exact than this.
ROUNDING = 5e-16


def _matrix(a: complex, b: complex, c: complex, d: complex) -> Matrix:
    return np.array([[a, b], [c, d]], dtype=np.complex128)


def phase(angle: float) -> Matrix:
    return _matrix(1, 0, 0, cmath.exp(1j * angle))


def rx(angle: float) -> Matrix:
    cosine, sine = math.cos(angle / 2), math.sin(angle / 2)
    return _matrix(cosine, -1j * sine, -1j * sine, cosine)


def ry(angle: float) -> Matrix:
    cosine, sine = math.cos(angle / 2), math.sin(angle / 2)
    return _matrix(cosine, -sine, sine, cosine)


def rz(angle: float) -> Matrix:
    return _matrix(cmath.exp(-0.5j * angle), 0, 0, cmath.exp(0.5j * angle))


def _u(theta: float, phi: float, lam: float) -> Matrix:
    return phase(phi) @ ry(theta) @ phase(lam)


IDENTITY = _matrix(1, 0, 0, 1)
X = _matrix(0, 1, 1, 0)
H = _matrix(1, 1, 1, -1) * math.sqrt(0.5)
SX = _matrix(1 + 1j, 1 - 1j, 1 - 1j, 1 + 1j) / 2

_FIXED = {
    Kind.X: X,
    Kind.Y: _matrix(0, -1j, 1j, 0),
    Kind.Z: _matrix(1, 0, 0, -1),
    Kind.H: H,
    Kind.S: _matrix(1, 0, 0, 1j),
    Kind.SDG: _matrix(1, 0, 0, -1j),
    Kind.T: phase(math.pi / 4),
    Kind.TDG: phase(-math.pi / 4),
    Kind.SX: SX,
    Kind.SXDG: SX.conj(),
}
_ROTATIONS = {Kind.PHASE: phase, Kind.RX: rx, Kind.RY: ry, Kind.RZ: rz}


def target_matrix(gate: Gate) -> Matrix:
    """What a MATRIX or a one-qubit gate does to its targets."""
    if gate.kind in _FIXED:
        return _FIXED[gate.kind]
    if gate.kind in _ROTATIONS:
        return _ROTATIONS[gate.kind](float(gate.values[0]))
    if gate.kind == Kind.U:
        return _u(*map(float, gate.values))
    return np.asarray(gate.values, dtype=np.complex128)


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
