"""Checks of the numbers that a circuit supplies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gates import MAX_ANGLE
from qlockstep.errors import CircuitError

# Those of Qiskit's is_unitary_matrix, so that what Qiskit accepts is accepted here.
ABSOLUTE_TOLERANCE = 1e-8
RELATIVE_TOLERANCE = 1e-5

_ROWS_AT_ONCE = 64

NOT_UNITARY = "the matrix is not unitary."


def checked_angle(value: Any) -> float:
    if unbound := getattr(value, "parameters", None):
        raise CircuitError(f"no value is given for {', '.join(sorted(map(str, unbound)))}.")
    try:
        number = complex(value)
    except (TypeError, ValueError, OverflowError, RuntimeError, ZeroDivisionError):
        raise CircuitError(f"an angle must be a real number that fits a float, not {value!s:.40}.") from None
    if number.imag != 0:
        raise CircuitError(f"an angle must be real, not {number}.")
    if not abs(number.real) <= MAX_ANGLE:
        raise CircuitError(f"an angle must be finite and at most {MAX_ANGLE:g} in size, not {number.real}.")
    return number.real


def check_distinct(qubits: Sequence[int]) -> None:
    if len(set(qubits)) != len(qubits):
        raise CircuitError("the same qubit is given twice to one operation.")


def first_non_unitary(matrices: Sequence[NDArray[np.complex128]]) -> int | None:
    """The position of the first matrix that is not unitary. All must have one shape."""
    stack = np.array(matrices)
    size = stack.shape[1]
    within = np.ones(len(stack), bool)
    # A few rows at a time, so that Ctrl-C gets its turn during a wide matrix.
    for first in range(0, size, _ROWS_AT_ONCE):
        identity = np.eye(min(_ROWS_AT_ONCE, size), size, first)
        with np.errstate(all="ignore"):
            deviation = np.abs(stack[:, :, first : first + _ROWS_AT_ONCE].conj().transpose(0, 2, 1) @ stack - identity)
        within &= (deviation <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * identity).all(axis=(1, 2))
    return None if within.all() else int(np.argmin(within))


def checked_diagonal(entries: Any, num_qubits: int) -> NDArray[np.complex128]:
    diagonal = _checked_vector(entries, num_qubits)
    if not np.all(np.abs(np.abs(diagonal) - 1) <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE):
        raise CircuitError("the diagonal is not unitary: every entry must have absolute value 1.")
    return diagonal


def checked_state(
    entries: Any, num_qubits: int, tolerance: float = ABSOLUTE_TOLERANCE, copy: bool | None = True
) -> NDArray[np.complex128]:
    amplitudes = _checked_vector(entries, num_qubits, copy)
    norm = np.linalg.norm(amplitudes)
    if not abs(norm - 1) <= tolerance:
        raise CircuitError(f"the state has norm {norm}, not 1. Normalise it.")
    return amplitudes


def checked_density_matrix(entries: Any, num_qubits: int, tolerance: float) -> NDArray[np.complex128]:
    """Its Hermitian part, which is all of it but for rounding."""
    given = np.asarray(entries, np.complex128)
    if given.shape != (1 << num_qubits,) * 2:
        raise CircuitError(f"a density matrix of shape {given.shape} does not fit {num_qubits} qubits.")
    if not np.abs(given - given.conj().T).max() <= tolerance:
        raise CircuitError("the density matrix is not Hermitian, or not finite.")
    matrix = np.ascontiguousarray(given + given.conj().T) / 2
    if not abs((trace := matrix.trace().real) - 1) <= tolerance:
        raise CircuitError(f"the density matrix has trace {trace}, not 1. Normalise it.")
    try:
        np.linalg.cholesky(matrix + tolerance * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        raise CircuitError("the density matrix has a negative eigenvalue.") from None
    return matrix


def _checked_vector(entries: Any, num_qubits: int, copy: bool | None = True) -> NDArray[np.complex128]:
    vector = np.array(entries, dtype=np.complex128, order="C", copy=copy)
    if vector.shape != (1 << num_qubits,):
        raise CircuitError(f"{num_qubits} qubits need {1 << num_qubits} entries, not {vector.size}.")
    return vector
