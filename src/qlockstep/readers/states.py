"""Reads the state that a circuit starts from."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from qlockstep.circuit.model import Circuit, Prepare, PrepareMixed
from qlockstep.errors import CircuitError, RequestError
from qlockstep.readers.checks import ABSOLUTE_TOLERANCE, checked_density_matrix, checked_state
from qlockstep.readers.readable import Readable

# What thousands of gates leave of a state's norm in single precision.
_SINGLE_TOLERANCE = 1e-4


def read_initial_state(given: Any) -> Prepare | PrepareMixed:
    """Takes a statevector or a density matrix, as anything that NumPy reads or as the path of a .npy file."""
    entries = _loaded(given) if isinstance(given, str | os.PathLike) else _numbers(given)
    size = len(entries) if entries.ndim else 0
    if (
        entries.dtype.kind not in "iufc"
        or size < 2
        or size.bit_count() != 1
        or entries.shape not in ((size,), (size, size))
    ):
        found = f"an array of shape {entries.shape}" if entries.dtype.kind in "iufc" else f"a {type(given).__name__}"
        raise RequestError(f"initial_state must be 2^n amplitudes or a density matrix of that size, not {found}.")
    qubits = tuple(range(size.bit_length() - 1))
    tolerance = _SINGLE_TOLERANCE if entries.dtype in (np.float32, np.complex64) else ABSOLUTE_TOLERANCE
    try:
        if entries.ndim == 1:
            return Prepare(qubits, checked_state(entries, len(qubits), tolerance, copy=None))
        return PrepareMixed(qubits, checked_density_matrix(entries, len(qubits), tolerance))
    except CircuitError as error:
        raise RequestError(f"initial_state: {error}") from None


def starting_from(start: Prepare | PrepareMixed, circuit: Readable) -> Readable:
    return circuit.changed(partial(_after, start))


def _after(start: Prepare | PrepareMixed, circuit: Circuit) -> Circuit:
    if circuit.counts_record:
        raise RequestError("A Stim circuit takes no initial_state. Write the gates that prepare it into the circuit.")
    if len(start.qubits) != circuit.num_qubits:
        raise RequestError(
            f"initial_state is of {len(start.qubits)} qubits, but the circuit has {circuit.num_qubits:,}."
        )
    return replace(circuit, body=(start, *circuit.body))


def _numbers(given: Any) -> Any:
    try:
        return np.asarray(given)
    except (TypeError, ValueError):
        return np.asarray(None)


def _loaded(path: str | os.PathLike[str]) -> Any:
    try:
        # Mapping it lets a file of the wrong shape be refused unread.
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except OSError as error:
        cause = (error.strerror or "it cannot be read").lower()
    except (ValueError, EOFError):
        cause = "it is no whole .npy file of numbers"
    raise RequestError(
        f"initial_state: cannot read {os.fspath(path)!r}: {cause}. Give an array, or save one with numpy.save."
    )
