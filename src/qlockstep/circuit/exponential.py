"""The matrix exp(-iH) of a narrow sum of Pauli strings, with the same bits on every machine."""

import math

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gates import PauliSum

_Parts = NDArray[np.float64]

# Up to this norm, the Taylor series is exact to rounding after `_DEGREE` terms.
_NORM_EXPONENT = -3
_DEGREE = 11
# The products of two slices, summed over 2 x 1,024 entries and three pairs of slices, fit the 53 bits of a float.
_SLICE_BITS = 20
_SLICES = 3
MAX_QUBITS = 10


def exponential(hamiltonian: PauliSum, width: int) -> NDArray[np.complex128]:
    """By scaling and squaring. It works on the difference from the identity, which keeps small entries accurate."""
    size = 1 << width
    squarings = max(math.frexp(hamiltonian.norm_bound)[1] - _NORM_EXPONENT, 0)
    generator = np.ldexp(_minus_i_times(hamiltonian, size), -squarings)
    identity = np.eye(size, 2 * size)
    difference = generator / _DEGREE
    for order in range(_DEGREE - 1, 0, -1):
        difference = (generator + _product(generator, difference)) / order
    for _ in range(squarings):
        difference = 2 * difference + _product(difference, difference)
    matrix = np.empty((size, size), np.complex128)
    matrix.real, matrix.imag = np.hsplit(identity + difference, 2)
    return matrix


def _minus_i_times(hamiltonian: PauliSum, size: int) -> _Parts:
    """A complex matrix is held as its real part, with its imaginary part on the right."""
    parts, rows = np.zeros((size, 2 * size)), np.arange(size)
    for x, z, weight in hamiltonian.terms:
        quarter_turns = ((x & z).bit_count() + 1) % 4
        is_negated = (np.bitwise_count(rows & z) % 2 == 1) ^ (quarter_turns in (1, 2))
        parts[rows, (rows ^ x) + size * (quarter_turns % 2)] += np.where(is_negated, -weight, weight)
    return parts


def _product(left: _Parts, right: _Parts) -> _Parts:
    """BLAS only meets integers whose sums are exact, so its order and its fused operations change nothing."""
    size = len(left)
    lefts, left_exponent = _slices(left)
    rights, right_exponent = _slices(np.vstack([right, np.hstack([-right[:, size:], right[:, :size]])]))
    total = np.zeros(left.shape)
    for level in reversed(range(_SLICES)):
        total = np.ldexp(total, -_SLICE_BITS) + sum(lefts[place] @ rights[level - place] for place in range(level + 1))
    return np.ldexp(total, left_exponent + right_exponent)


def _slices(parts: _Parts) -> tuple[list[_Parts], int]:
    """The digits of the entries in a large base, and the power of two that the first digit stands for."""
    exponent = math.frexp(np.abs(parts).max())[1] - _SLICE_BITS
    rest, slices = np.ldexp(parts, -exponent), []
    for _ in range(_SLICES):
        slices.append(np.rint(rest))
        rest = np.ldexp(rest - slices[-1], _SLICE_BITS)
    return slices, exponent
