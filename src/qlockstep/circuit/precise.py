"""Arithmetic in mpmath, which rounds alike on every machine, unlike libm and LAPACK."""

import threading
from typing import Any

import numpy as np

from qlockstep._forks import imported
from qlockstep.circuit.gate_table import PRIMITIVES, Rows, target_matrix
from qlockstep.circuit.gates import Gate

# Leaves a double's worth of bits after an angle of 1e14 is multiplied by an exponent of 1e15.
PRECISION_BITS = 192

_per_thread = threading.local()


def context() -> Any:
    """This thread's mpmath context. mpmath changes a context's precision while it works, so none is shared."""
    if not hasattr(_per_thread, "context"):
        _per_thread.context = imported("mpmath").MPContext()
        _per_thread.context.prec = PRECISION_BITS
    return _per_thread.context


def matrix_of(gates: list[Gate], num_qubits: int) -> Any:
    """The mpmath matrix of gates on qubits 0 to num_qubits - 1."""
    mp = context()
    size = 1 << num_qubits
    rows = mp.eye(size).tolist()
    for gate in gates:
        local = _target_matrix(gate)
        ones = _mask(gate.controls)
        involved = ones | _mask(gate.open_controls) | _mask(gate.targets)
        offsets = [sum((index >> bit & 1) << q for bit, q in enumerate(gate.targets)) for index in range(len(local))]
        for base in range(size):
            if base & involved == ones:
                columns = list(zip(*(rows[base | offset] for offset in offsets), strict=True))
                for offset, weights in zip(offsets, local, strict=True):
                    rows[base | offset] = [mp.fdot(weights, column) for column in columns]
    return mp.matrix(rows)


def _mask(qubits: tuple[int, ...]) -> int:
    return sum(1 << qubit for qubit in qubits)


def _target_matrix(gate: Gate) -> Rows:
    mp = context()
    if isinstance(gate.values, np.ndarray):
        return [[mp.mpc(entry) for entry in row] for row in target_matrix(gate).tolist()]
    return PRIMITIVES[gate.kind].matrix(mp, *map(mp.mpf, gate.values))
