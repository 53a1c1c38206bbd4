"""The structure of a list of operations, apart from their angles. Equal steps give the same compiled circuit."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pennylane as qml
from numpy.typing import NDArray
from pennylane.ops import Adjoint, Conditional, Controlled, MidMeasure

from qlockstep.interop.pennylane._errors import UnsupportedError
from qlockstep.interop.pennylane._gates import RECIPES

# A kind, wire labels, and a detail. The kind is a class of `RECIPES`, or a word that `_circuits` knows.
Step: TypeAlias = tuple[Any, tuple[Hashable, ...], Any]

_MAX_MATRIX_WIRES = 12
_MAX_CONDITION_OUTCOMES = 16
# Up to here, one matrix is less work than a decomposition.
_SMALL_MATRIX_WIRES = 3
_MATRICES = (qml.QubitUnitary, qml.DiagonalQubitUnitary, qml.BlockEncode, qml.SpecialUnitary)


def innermost(operation: Any) -> Any:
    while type(operation) not in RECIPES and isinstance(operation, Controlled | Adjoint | Conditional):
        operation = operation.base
    return operation


def has_angles(operation: Any) -> bool:
    """Whether all its data are angles."""
    kind = type(innermost(operation))
    return kind in RECIPES or kind is qml.PauliRot


def is_step(operation: Any) -> bool:
    """All others are decomposed, which keeps their numbers out of the structure."""
    if type(operation) in RECIPES:
        return True
    base = innermost(operation)
    if has_angles(base) or isinstance(base, (*_MATRICES, qml.BasisState)):
        return True
    if isinstance(base, qml.operation.Channel):
        return base is operation or (isinstance(operation, Conditional) and base is operation.base)
    if isinstance(base, MidMeasure):
        return base is operation
    if isinstance(base, qml.Projector) or not base.has_matrix:
        return False
    return bool((not base.data and 0 < len(base.wires) <= _SMALL_MATRIX_WIRES) or not base.has_decomposition)


def step_of(operation: Any, outcomes: Mapping[Any, int]) -> Step:
    """For any but a measurement. `outcomes` numbers those before it, by their ids."""
    kind, wires = type(operation), operation.wires.labels
    if kind in RECIPES:
        return kind, wires, None
    if kind is qml.PauliRot:
        return "rotation", wires, operation.hyperparameters["pauli_word"]
    if isinstance(operation, Controlled):
        values = tuple(map(int, operation.control_values))
        return "controlled", operation.control_wires.labels, (values, step_of(operation.base, outcomes))
    if isinstance(operation, Adjoint):
        return "adjoint", (), step_of(operation.base, outcomes)
    if isinstance(operation, Conditional):
        return "if", (), (*_condition(operation.meas_val, outcomes), step_of(operation.base, outcomes))
    if isinstance(operation, qml.BasisState):
        return "flips", tuple(wire for wire, bit in zip(wires, operation.data[0], strict=True) if bit), None
    if isinstance(operation, qml.operation.Channel):
        return "kraus", wires, dense(operation.kraus_matrices()).tobytes()
    if isinstance(operation, qml.DiagonalQubitUnitary):
        return "diagonal", wires, dense(operation.data[0]).tobytes()
    if isinstance(operation, qml.StatePrep):
        return "state", wires, state_of(operation).tobytes()
    if len(wires) > _MAX_MATRIX_WIRES:
        raise UnsupportedError(
            f"{operation.name} is only known by its matrix, which may be on at most {_MAX_MATRIX_WIRES} wires, not "
            f"{len(wires)}. Write it as smaller gates."
        )
    matrix = operation.matrix() if operation.has_matrix else operation.sparse_matrix()
    return "matrix", wires, (operation.name, dense(matrix).tobytes())


def _condition(value: Any, outcomes: Mapping[Any, int]) -> tuple[tuple[int, ...], tuple[tuple[int, ...], ...]]:
    """The outcomes that it reads, and those of their values for which it holds."""
    if len(value.measurements) > _MAX_CONDITION_OUTCOMES:
        raise UnsupportedError(
            f"A condition may read at most {_MAX_CONDITION_OUTCOMES} outcomes, not {len(value.measurements)}. "
            "Split it into several."
        )
    if any(measurement.meas_uid not in outcomes for measurement in value.measurements):
        raise UnsupportedError("A condition reads an outcome that this circuit has not measured before it.")
    read = tuple(outcomes[measurement.meas_uid] for measurement in value.measurements)
    return read, tuple(branch for branch, holds in value.items() if holds)


def dense(entries: Any) -> NDArray[np.complex128]:
    return np.array(entries.toarray() if hasattr(entries, "toarray") else entries, np.complex128)


def state_of(preparation: Any) -> NDArray[np.complex128]:
    """PennyLane takes a norm that is 1 only to single precision."""
    amplitudes = dense(preparation.data[0]).ravel()
    norm = np.sqrt(np.sum(amplitudes.real**2 + amplitudes.imag**2))
    if not abs(norm - 1) <= 1e-4:
        raise UnsupportedError(f"The state of {preparation.name} has norm {norm}, not 1. Pass normalize=True.")
    return amplitudes if abs(norm - 1) < 1e-12 else amplitudes / norm


def angle_rows(angles: Iterable[Any]) -> NDArray[np.float64]:
    """A row for each entry of the broadcast ones. Without any, it is one-dimensional."""
    try:
        array = np.array(angles)
    except ValueError:
        array = np.array(np.broadcast_arrays(*angles))
    if array.dtype.kind == "c":
        if array.imag.any():
            raise UnsupportedError("An angle is not real, so its gate is not unitary.")
        array = array.real
    if array.ndim > 2 or array.shape[1:] == (0,):
        raise UnsupportedError("An angle must be a number, or one axis of one or more numbers to broadcast over.")
    return np.ascontiguousarray(array.T, np.float64)
