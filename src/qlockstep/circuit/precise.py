"""Arithmetic in mpmath, which rounds alike on every machine, unlike libm and LAPACK."""

import threading
from typing import Any

import numpy as np

from qlockstep.circuit.gates import Gate, GateKind

# Leaves a double's worth of bits after an angle of 1e14 is multiplied by an exponent of 1e15.
PRECISION_BITS = 192

_per_thread = threading.local()


def context() -> Any:
    """This thread's mpmath context. mpmath changes a context's precision while it works, so none is shared."""
    if not hasattr(_per_thread, "context"):
        import mpmath

        _per_thread.context = mpmath.MPContext()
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


def _target_matrix(gate: Gate) -> list[list[Any]]:
    mp = context()
    if isinstance(gate.values, np.ndarray):
        square = np.diag(gate.values) if gate.kind == GateKind.DIAGONAL else gate.values
        return [[mp.mpc(entry) for entry in row] for row in square.tolist()]
    if not gate.values:
        return _fixed_matrix(gate.kind)
    theta, *others = map(mp.mpf, gate.values)
    cos, sin = mp.cos(theta / 2), mp.sin(theta / 2)
    if gate.kind == GateKind.GLOBAL_PHASE:
        return [[mp.expj(theta)]]
    if gate.kind == GateKind.PHASE:
        return [[1, 0], [0, mp.expj(theta)]]
    if gate.kind == GateKind.U:
        phi, lam = others
        return [[cos, -mp.expj(lam) * sin], [mp.expj(phi) * sin, mp.expj(phi + lam) * cos]]
    # The others are exp(-i theta P / 2), and their names spell P.
    paulis = [np.array(_fixed_matrix(GateKind[letter])) for letter in gate.kind.name[1:]]
    product = paulis[0] if len(paulis) == 1 else np.kron(*paulis)
    return [
        [cos * (row == column) - 1j * sin * entry for column, entry in enumerate(entries)]
        for row, entries in enumerate(product.tolist())
    ]


def _fixed_matrix(kind: GateKind) -> list[list[Any]]:
    root_half = context().sqrt(0.5)
    matrices: dict[GateKind, list[list[Any]]] = {
        GateKind.X: [[0, 1], [1, 0]],
        GateKind.Y: [[0, -1j], [1j, 0]],
        GateKind.Z: [[1, 0], [0, -1]],
        GateKind.H: [[root_half, root_half], [root_half, -root_half]],
        GateKind.S: [[1, 0], [0, 1j]],
        GateKind.SDG: [[1, 0], [0, -1j]],
        GateKind.T: [[1, 0], [0, root_half * (1 + 1j)]],
        GateKind.TDG: [[1, 0], [0, root_half * (1 - 1j)]],
        GateKind.SX: [[0.5 + 0.5j, 0.5 - 0.5j], [0.5 - 0.5j, 0.5 + 0.5j]],
        GateKind.SXDG: [[0.5 - 0.5j, 0.5 + 0.5j], [0.5 + 0.5j, 0.5 - 0.5j]],
        GateKind.SWAP: [[1, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]],
    }
    return matrices[kind]
