"""The operations that errors are made of, under Aer's names."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import channels
from qlockstep.circuit.channels import MAX_TRANSFER_QUBITS, Matrix, PauliMixture, Transfer
from qlockstep.circuit.gate_table import NAMED, signature, standard_gates
from qlockstep.circuit.gates import MAX_MATRIX_QUBITS, Gate, GateKind, channel_gate
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, checked_angle, first_non_unitary

OF_MATRICES = ("kraus", "unitary", "superop")
MAX_MISREAD_BITS = 10

_PAULI_OF = {"id": "I", "x": "X", "y": "Y", "z": "Z"}
_RESET = Transfer(channels.RESET)
_TOLERANCE = ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE


class Operation(NamedTuple):
    """`values` are a Pauli label, angles, or the bytes of matrices. So equal operations are found by their hash."""

    name: str
    width: int
    values: str | tuple[float, ...] | bytes


def operation(name: str, width: int, params: Sequence[Any]) -> Operation:
    if name in _PAULI_OF and width == 1:
        return Operation("pauli", 1, _PAULI_OF[name])
    if name == "pauli":
        label = str(params[0]).lstrip("+-i") if len(params) == 1 else ""
        if len(label) != width or label.strip("IXYZ"):
            raise CircuitError(f"a Pauli on {width} qubits needs one label with as many of the letters I, X, Y and Z.")
        return Operation(name, width, label)
    if name in OF_MATRICES:
        return Operation(name, width, _matrices(name, width, params).tobytes())
    if name == "reset":
        return Operation(name, width, ())
    if name not in NAMED:
        raise CircuitError(f"an error cannot hold {name!r}. Build it from standard gates, resets and Kraus operators.")
    if signature(name) != (len(params), width):
        raise CircuitError("{} takes {} parameters and {} qubits.".format(name, *signature(name)))
    return Operation(name, width, tuple(map(checked_angle, params)))


@lru_cache(maxsize=1024)
def pauli_masks(operation: Operation) -> tuple[int, int] | None:
    if not isinstance(label := operation.values, str):
        return None
    x, z = (int("".join("01"[letter in letters] for letter in label), 2) for letters in ("XY", "ZY"))
    return x, z


def gates_of(operation: Operation) -> list[Gate]:
    name, width, values = operation
    qubits = tuple(range(width))
    if isinstance(values, str):
        # As a channel, so that it costs no phase, and frames can follow it.
        x, z = pauli_masks(operation) or (0, 0)
        return [channel_gate(PauliMixture(width, ((x, z),), (1.0,)), qubits)] if x | z else []
    if isinstance(values, tuple):
        return [channel_gate(_RESET, (q,)) for q in qubits] if name == "reset" else standard_gates(name, values, qubits)
    size = _size(name, width)
    matrices = np.frombuffer(values, np.complex128).reshape(-1, size, size)
    if name != "superop" and len(matrices) == 1 and first_non_unitary(list(matrices)) is None:
        return [Gate(GateKind.MATRIX, qubits, matrices[0].copy())]
    transfer = _of_superoperator(matrices[0]) if name == "superop" else channels.transfer_of_kraus(matrices)
    if (change := np.abs(transfer[0] - np.eye(1, len(transfer))).max()) > _TOLERANCE:
        raise CircuitError(
            f"the channel does not preserve the trace: it is off by {change:.3g}. Its Kraus operators K must make "
            "the sum of all K^H K the identity."
        )
    channel = channels.channel_of(transfer)
    return [channel_gate(channel, qubits)] if channel else []


def checked_chances(rows: Any, width: int) -> NDArray[np.float64]:
    """The matrix of a readout error."""
    if not 0 < width <= MAX_MISREAD_BITS:
        raise CircuitError(f"a readout error has from 1 to {MAX_MISREAD_BITS} bits, not {width}.")
    chances = _array(rows, np.float64)
    if chances.shape != (1 << width, 1 << width):
        raise CircuitError(f"a readout error on {width} bits needs {1 << width} rows of as many probabilities.")
    totals = np.array([[math.fsum(row)] for row in chances.clip(0, 2).tolist()])
    if chances.min() < -ABSOLUTE_TOLERANCE or np.abs(totals - 1).max() > ABSOLUTE_TOLERANCE:
        raise CircuitError("each row of a readout error must be probabilities that add up to 1.")
    return np.asarray(chances.clip(0) / totals)


def _size(name: str, width: int) -> int:
    return 1 << (2 * width if name == "superop" else width)


def _matrices(name: str, width: int, params: Sequence[Any]) -> Matrix:
    most = MAX_MATRIX_QUBITS if name == "unitary" else MAX_TRANSFER_QUBITS
    if not 0 < width <= most:
        raise CircuitError(f"{name} may act on at most {most} qubits, not {width}. Split it into parts on fewer.")
    matrices, size = _array(params, np.complex128), _size(name, width)
    if matrices.shape[1:] != (size, size) or not len(matrices) or (name != "kraus" and len(matrices) > 1):
        raise CircuitError(
            f"{name} on {width} qubits needs {'matrices' if name == 'kraus' else 'a matrix'} of size {size}."
        )
    return matrices


def _array(rows: Any, dtype: type) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.array(rows, dtype)
    except (TypeError, ValueError, OverflowError):
        raise CircuitError("a matrix is not made of numbers in rows of one length.") from None
    # No channel has an entry past this, and their products stay finite.
    if not (np.abs(array) < 1e9).all():
        raise CircuitError("a matrix has an entry that is far too large, or not a number.")
    return array


def _of_superoperator(matrix: Matrix) -> NDArray[np.float64]:
    size = math.isqrt(len(matrix))
    choi = matrix.reshape((size,) * 4).transpose(3, 1, 2, 0).reshape(matrix.shape)
    if np.abs(choi - choi.conj().T).max() > _TOLERANCE or np.linalg.eigvalsh(choi).min() < -_TOLERANCE:
        raise CircuitError("the superoperator is not completely positive, so it is no channel.")
    return channels.transfer_of_choi(choi)
