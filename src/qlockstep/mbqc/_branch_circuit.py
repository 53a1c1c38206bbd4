"""The gates that the measurements of one branch amount to.

Measuring a cluster qubit at angle phi with outcome m moves its state one column on and applies X^m H Rz(-phi) to it.
Most of these are Clifford gates. Each row multiplies its own up, exactly, until an edge needs them, so the circuit has
a few gates for each edge and one for each other angle, however long the rows idle.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from qlockstep.circuit.gate_table import PAULIS, standard_gates, target_matrix
from qlockstep.mbqc._arrays import NOT_CLIFFORD, Geometry
from qlockstep.mbqc._checks import Progress, Table, report_round
from qlockstep.mbqc._result import MBQCExecutionResult

_GENERATORS = ("x", "y", "z", "h", "s", "sdg", "sx", "sxdg")
_PREPARATIONS = {"0": (), "1": ("x",), "+": ("h",), "-": ("x", "h"), "r": ("h", "s"), "l": ("h", "sdg")}
_UNDOING = ((), ("z",), ("x",), ("z", "x"))


class _Cliffords(NamedTuple):
    """Tables over the 24 Clifford gates of one qubit, up to a phase. The identity is number 0.

    Attributes:
        gates: The fewest named gates that make each.
        followed_by: The product with a later gate, by its name.
        measured: The product with X^m H S^k, at 2 k + m.
        rotations: The rotation that an Rz after it is before it, and the sign of its angle.
    """

    gates: list[tuple[str, ...]]
    followed_by: list[dict[str, int]]
    measured: list[list[int]]
    rotations: list[tuple[str, int]]


def branch_circuit(geometry: Geometry, trace: MBQCExecutionResult, label: str, progress: Progress) -> Any:
    """Prepares the label's state, which has row 0 last, and ends with the corrections."""
    from qiskit import QuantumCircuit

    gates, followed_by, measured, rotations = _cliffords()
    circuit = QuantumCircuit(len(label))
    qubits = circuit.qubits
    waiting = [_product(followed_by, 0, _PREPARATIONS[letter]) for letter in reversed(label)]

    def write_waiting(row: int) -> None:
        for name in gates[waiting[row]]:
            getattr(circuit, name)(qubits[row])
        waiting[row] = 0

    # The setting negates the angle, and the measurement negates it again.
    signs = 2 * _as_array(((0,) * len(label), *trace.s[:-1])) - 1
    steps = signs * geometry.turns.view(np.int8) % 4 * 2 + _as_array(trace.outcomes)
    edges, others = _rows_by_column(geometry.edges), _rows_by_column(geometry.turns == NOT_CLIFFORD)
    for column, own_steps in enumerate(steps):
        report_round(progress, column, len(steps))
        for row in edges.get(column, ()):
            write_waiting(row)
            write_waiting(row + 1)
            circuit.cz(qubits[row], qubits[row + 1])
        for row in others.get(column, ()):
            name, sign = rotations[waiting[row]]
            getattr(circuit, name)(sign * signs.item(column, row) * geometry.angles.item(column, row), qubits[row])
        waiting = [measured[clifford][step] for clifford, step in zip(waiting, own_steps.tobytes(), strict=True)]
    for row, byproduct in enumerate(trace.final_ops or ()):
        waiting[row] = _product(followed_by, waiting[row], _UNDOING[byproduct])
        write_waiting(row)
    return circuit


def _as_array(table: Table) -> Any:
    return np.frombuffer(b"".join(map(bytes, table)), np.int8).reshape(len(table), -1)


def _rows_by_column(cells: Any) -> dict[int, list[int]]:
    rows: dict[int, list[int]] = {}
    for column, row in zip(*(indices.tolist() for indices in np.nonzero(cells)), strict=True):
        rows.setdefault(column, []).append(row)
    return rows


def _product(followed_by: list[dict[str, int]], clifford: int, names: tuple[str, ...]) -> int:
    for name in names:
        clifford = followed_by[clifford][name]
    return clifford


@cache
def _cliffords() -> _Cliffords:
    """A breadth-first search, with each gate as the rotation of the Bloch sphere that it is, in integers."""
    generators = {name: _bloch_rotation(name) for name in _GENERATORS}
    found = [np.eye(3, dtype=int)]
    numbers = {found[0].tobytes(): 0}
    tables = _Cliffords([()], [], [], [])
    for clifford, matrix in enumerate(found):
        products = {name: generator @ matrix for name, generator in generators.items()}
        for name, product in products.items():
            if numbers.setdefault(product.tobytes(), len(found)) == len(found):
                found.append(product)
                tables.gates.append((*tables.gates[clifford], name))
        tables.followed_by.append({name: numbers[product.tobytes()] for name, product in products.items()})
        axis = int(np.abs(matrix[2]).argmax())
        tables.rotations.append(("r" + "xyz"[axis], int(matrix[2, axis])))
    steps = [("s",) * turns + ("h",) + ("x",) * outcome for turns in range(4) for outcome in range(2)]
    tables.measured.extend([_product(tables.followed_by, own, step) for step in steps] for own in range(len(found)))
    return tables


def _bloch_rotation(name: str) -> Any:
    (gate,) = standard_gates(name, (), (0,))
    matrix, paulis = target_matrix(gate), np.array([PAULIS[letter] for letter in "XYZ"])
    return np.rint(np.einsum("iab,jba->ij", paulis, matrix @ paulis @ matrix.conj().T).real / 2).astype(int)
