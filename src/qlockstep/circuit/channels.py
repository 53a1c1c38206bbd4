"""Noise channels, and the ways between their forms.

A Pauli product is numbered with bits 2q and 2q + 1 for X and for Z on qubit q, so one qubit has the order I, X, Z, Y.
Results must not depend on the machine. So complex products are spelt out in real numbers, and BLAS only meets sums of
two exact terms, which have no order.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.complex128]

MAX_TRANSFER_QUBITS = 5
# The rounding of a few products of numbers up to 1.
ROUNDING = 1e-15

# Between the entries of a one-qubit matrix, row by row, and its traces with the Paulis.
TO_PAULIS: Matrix = np.array([[1, 0, 0, 1], [0, 1, 1, 0], [1, 0, 0, -1], [0, 1j, -1j, 0]])
FROM_PAULIS: Matrix = np.ascontiguousarray(TO_PAULIS.conj().T / 2)
RESET = np.array([[1.0, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
_COMMUTES = np.array([[1.0, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])


@dataclass(frozen=True, eq=False)
class PauliMixture:
    """At most one of `paulis` acts. Each is an X mask and a Z mask over the channel's qubits, and not the identity."""

    width: int
    paulis: tuple[tuple[int, int], ...]
    probabilities: tuple[float, ...]

    @cached_property
    def disturbance(self) -> float:
        """The chance that anything happens."""
        return min(math.fsum(self.probabilities), 1.0)

    @cached_property
    def keeps_zero(self) -> bool:
        return not any(x for x, _ in self.paulis)

    @cached_property
    def factors(self) -> NDArray[np.float64]:
        """By how much each Pauli product shrinks."""
        weights = np.zeros(4**self.width)
        for (x, z), probability in zip(self.paulis, self.probabilities, strict=True):
            weights[pauli_number(x, z)] += probability
        weights[0] = 1 - math.fsum(self.probabilities)
        factors = with_signs(weights, self.width)
        factors[0] = 1
        return factors

    @cached_property
    def matrix(self) -> NDArray[np.float64]:
        return np.diag(self.factors)


@dataclass(frozen=True, eq=False)
class Transfer:
    """Any channel, as the matrix that acts on a state's traces with the Pauli products. It is C-contiguous."""

    matrix: NDArray[np.float64]

    @property
    def width(self) -> int:
        return _width(self.matrix)

    @cached_property
    def disturbance(self) -> float:
        """One less the process fidelity."""
        return min(max(1 - math.fsum(self.matrix.diagonal()) / len(self.matrix), 0.0), 1.0)

    @cached_property
    def keeps_zero(self) -> bool:
        zero = np.arange(len(self.matrix)) & len(self.matrix) // 3 == 0
        return all(abs(math.fsum(row) - own) <= ROUNDING for row, own in zip(self.matrix[:, zero], zero, strict=True))


Channel: TypeAlias = PauliMixture | Transfer


def pauli_number(x: int, z: int) -> int:
    return int(f"{x:b}", 4) | int(f"{z:b}", 4) << 1


def channel_of(transfer: NDArray[np.float64]) -> Channel | None:
    """The simplest form of a transfer matrix that preserves the trace. None if it does nothing."""
    matrix, width = np.where(np.abs(transfer) > ROUNDING, transfer, 0.0), _width(transfer)
    matrix[0] = 0
    matrix[0, 0] = 1
    factors = matrix.diagonal()
    if np.count_nonzero(matrix) > np.count_nonzero(factors):
        return Transfer(np.ascontiguousarray(matrix))
    weights = (with_signs(factors, width) / len(factors)).tolist()
    numbers = [number for number, weight in enumerate(weights) if number and weight > ROUNDING / len(weights)]
    paulis = tuple((_every_other_bit(number), _every_other_bit(number >> 1)) for number in numbers)
    return PauliMixture(width, paulis, tuple(weights[number] for number in numbers)) if numbers else None


def transfer_of_kraus(operators: Iterable[Matrix]) -> NDArray[np.float64]:
    """The first qubit is the lowest bit of an operator's index."""
    first, *others = (np.asarray(operator, np.complex128).T.ravel() for operator in operators)
    return transfer_of_choi(sum((outer_product(own) for own in others), outer_product(first)))


def transfer_of_choi(choi: Matrix) -> NDArray[np.float64]:
    """For Qiskit's Choi matrix, whose entry (i k, j l) is what entry (i, j) of a state adds to its entry (k, l)."""
    width = _width(choi)
    i, k, j, m = (range(part * width, (part + 1) * width) for part in range(4))
    by_qubit = choi.reshape((2,) * 4 * width).transpose([*_interleaved(k, m), *_interleaved(i, j)])
    transfer = _on_each_qubit(by_qubit, [TO_PAULIS] * width + [FROM_PAULIS.T] * width)
    return np.ascontiguousarray(transfer.real).reshape(choi.shape)


def followed_by(first: NDArray[np.float64], then: NDArray[np.float64], qubits: Sequence[int]) -> NDArray[np.float64]:
    """The transfer matrix of two channels in a row, of which the second acts on some of the first's qubits."""
    width = _width(first)
    axes = [width - 1 - qubit for qubit in reversed(qubits)]
    order = [*axes, *(axis for axis in range(width + 1) if axis not in axes)]
    rows = first.reshape(*[4] * width, -1).transpose(order)
    product = np.zeros((len(then), first.size // len(then)))
    for column, row in zip(then.T, rows.reshape(product.shape), strict=True):
        product += column[:, None] * row
    return product.reshape(rows.shape).transpose(np.argsort(order)).reshape(first.shape)


def process_matrix(transfer: NDArray[np.float64]) -> Matrix:
    """Entry (a, b) is the weight of P_a rho P_b. It is positive just if the transfer matrix is a channel's."""
    width = _width(transfer)
    entries = _on_each_qubit(transfer, [FROM_PAULIS] * width + [TO_PAULIS.T] * width).reshape((2,) * 4 * width)
    k, m, i, j = (range(start, start + 2 * width, 2) for start in (0, 1, 2 * width, 2 * width + 1))
    by_qubit = entries.transpose([*_interleaved(k, i), *_interleaved(m, j)])
    return _on_each_qubit(by_qubit, [TO_PAULIS / 2] * width + [FROM_PAULIS.T] * width).reshape(transfer.shape)


def operator_of(weights: Matrix) -> Matrix:
    """The sum of the Pauli products with these weights."""
    width = _width(weights)
    entries = _on_each_qubit(weights, [2 * FROM_PAULIS] * width).reshape((2,) * 2 * width)
    return entries.transpose([*range(0, 2 * width, 2), *range(1, 2 * width, 2)]).reshape(1 << width, 1 << width)


def outer_product(vector: Matrix) -> Matrix:
    """The vector times its adjoint."""
    real, imag = vector.real, vector.imag
    product = np.empty((len(vector), len(vector)), np.complex128)
    product.real = real[:, None] * real + imag[:, None] * imag
    product.imag = imag[:, None] * real - real[:, None] * imag
    return product


def _width(array: NDArray[Any]) -> int:
    return len(array).bit_length() // 2


def _every_other_bit(number: int) -> int:
    return int(f"{number:b}"[::-2][::-1], 2)


def _interleaved(first: Iterable[int], second: Iterable[int]) -> list[int]:
    return [axis for pair in zip(first, second, strict=True) for axis in pair]


def _on_each_qubit(array: NDArray[Any], matrices: list[Matrix]) -> Matrix:
    """Applies a matrix to each digit of the index in base 4, from the highest down."""
    for matrix in matrices:
        array = array.reshape(4, -1).T @ matrix.T
    return array.ravel()


def with_signs(values: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    """For each product, the sum of the values of those that commute with it, less that of the others."""
    for _ in range(width):
        i, x, z, y = values.reshape(4, -1, 1) * _COMMUTES[:, None, :]
        values = (i + x) + (z + y)
    return values.ravel()
