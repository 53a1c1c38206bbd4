"""Every gate that has a name, under Qiskit's name, with all that is known of it. A new gate is one entry of `_TABLE`.

A composite is a few primitives. Those are the `GateKind`s, which the kernels know as well.
"""

import cmath
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.gates import GateKind as Kind

Rows: TypeAlias = list[list[Any]]

# What a matrix is computed with, in place of an mpmath context. These round as the machine's libm does.
DOUBLES = SimpleNamespace(pi=math.pi, cos=math.cos, sin=math.sin, sqrt=math.sqrt, expj=lambda it: cmath.exp(1j * it))
PAULIS: dict[str, Rows] = {
    "_": [[1, 0], [0, 1]],
    "X": [[0, 1], [1, 0]],
    "Y": [[0, -1j], [1j, 0]],
    "Z": [[1, 0], [0, -1]],
}
# The gate after which a Pauli has become Z.
TO_Z_BASIS = {"X": Kind.H, "Y": Kind.SX}


@dataclass(frozen=True, slots=True)
class Primitive:
    """Each name has a number of controls, which are its first qubits. `matrix` takes a context and the angles.

    Attributes:
        inverse: The kind that undoes it, if that is not itself with negated angles.
        phase: For a gate diag(1, exp(i phase)) without angles.
        axis: For exp(-i angle P / 2), the letters of P.
    """

    kind: Kind
    names: Mapping[str, int]
    matrix: Callable[..., Rows]
    num_targets: int = 1
    num_angles: int = 0
    inverse: Kind | None = None
    is_diagonal: bool = False
    phase: float | None = None
    axis: str | None = None


class Composite(NamedTuple):
    """`build` takes the angles and then the qubits."""

    name: str
    num_qubits: int
    num_angles: int
    build: Callable[..., list[Gate]]


def pauli_matrix(letters: str) -> Any:
    """The first letter is on the lowest bit of the index."""
    matrix: Any = np.ones((1, 1), int)
    for letter in letters:
        matrix = np.kron(PAULIS[letter], matrix)
    return matrix


def _fixed(kind: Kind, names: Mapping[str, int], rows: Rows, inverse: Kind | None = None) -> Primitive:
    return Primitive(kind, names, lambda _: rows, len(rows).bit_length() - 1, inverse=inverse)


def _phase(kind: Kind, names: Mapping[str, int], eighths: int, inverse: Kind) -> Primitive:
    def matrix(numbers: Any) -> Rows:
        return [[1, 0], [0, numbers.expj(numbers.pi * eighths / 4) if eighths % 2 else 1j ** (eighths // 2)]]

    return Primitive(kind, names, matrix, inverse=inverse, is_diagonal=True, phase=math.pi * eighths / 4)


def _rotation(kind: Kind, names: Mapping[str, int], axis: str) -> Primitive:
    product = pauli_matrix(axis).tolist()

    def matrix(numbers: Any, angle: Any) -> Rows:
        cos, sin = numbers.cos(angle / 2), numbers.sin(angle / 2)
        return [[cos * (i == j) - 1j * sin * entry for j, entry in enumerate(row)] for i, row in enumerate(product)]

    return Primitive(kind, names, matrix, len(axis), 1, is_diagonal=set(axis) == {"Z"}, axis=axis)


def _hadamard(numbers: Any) -> Rows:
    half = numbers.sqrt(0.5)
    return [[half, half], [half, -half]]


def _u(numbers: Any, theta: Any, phi: Any, lam: Any) -> Rows:
    cos, sin = numbers.cos(theta / 2), numbers.sin(theta / 2)
    after, before = numbers.expj(phi), numbers.expj(lam)
    return [[cos, -sin * before], [after * sin, after * cos * before]]


def _cx(control: int, target: int) -> Gate:
    return Gate(Kind.X, (target,), (), (control,))


def _between_z_rotations(angle: float, qubit: int, *gates: Gate) -> list[Gate]:
    return [Gate(Kind.RZ, (qubit,), (angle,)), *gates, Gate(Kind.RZ, (qubit,), (-angle,))]


def _r(theta: float, phi: float, a: int) -> list[Gate]:
    return _between_z_rotations(-phi, a, Gate(Kind.RX, (a,), (theta,)))


def _cu(theta: float, phi: float, lam: float, gamma: float, a: int, b: int) -> list[Gate]:
    return [Gate(Kind.PHASE, (a,), (gamma,)), Gate(Kind.U, (b,), (theta, phi, lam), (a,))]


def _iswap(a: int, b: int) -> list[Gate]:
    return [Gate(Kind.S, (a,)), Gate(Kind.S, (b,)), Gate(Kind.Z, (b,), (), (a,)), Gate(Kind.SWAP, (a, b))]


def _ecr(a: int, b: int) -> list[Gate]:
    phase = Gate(Kind.GLOBAL_PHASE, (), (-math.pi / 4,))
    return [phase, Gate(Kind.S, (a,)), Gate(Kind.SX, (b,)), _cx(a, b), Gate(Kind.X, (a,))]


def _rzx(theta: float, a: int, b: int) -> list[Gate]:
    return [Gate(Kind.H, (b,)), Gate(Kind.RZZ, (a, b), (theta,)), Gate(Kind.H, (b,))]


def _xx_plus_yy(theta: float, beta: float, a: int, b: int) -> list[Gate]:
    return _between_z_rotations(beta, a, Gate(Kind.RXX, (a, b), (theta / 2,)), Gate(Kind.RYY, (a, b), (theta / 2,)))


def _xx_minus_yy(theta: float, beta: float, a: int, b: int) -> list[Gate]:
    return _between_z_rotations(-beta, b, Gate(Kind.RXX, (a, b), (theta / 2,)), Gate(Kind.RYY, (a, b), (-theta / 2,)))


def _rccx(a: int, b: int, target: int) -> list[Gate]:
    return [Gate(Kind.Z, (target,), (), (a,), (b,)), Gate(Kind.Y, (target,), (), (a, b))]


def _rcccx(a: int, b: int, c: int, target: int) -> list[Gate]:
    phase = Gate(Kind.S, (b,), (), (a,))
    return [phase, Gate(Kind.Z, (target,), (), (a, b), (c,)), Gate(Kind.Y, (target,), (), (a, b, c))]


_TABLE: tuple[Primitive | Composite, ...] = (
    Primitive(Kind.GLOBAL_PHASE, {"global_phase": 0}, lambda it, angle: [[it.expj(angle)]], 0, 1, is_diagonal=True),
    _fixed(Kind.X, {"x": 0, "cx": 1, "ccx": 2}, PAULIS["X"]),
    _fixed(Kind.Y, {"y": 0, "cy": 1}, PAULIS["Y"]),
    _phase(Kind.Z, {"z": 0, "cz": 1, "ccz": 2}, 4, Kind.Z),
    Primitive(Kind.H, {"h": 0, "ch": 1}, _hadamard),
    _phase(Kind.S, {"s": 0, "cs": 1}, 2, Kind.SDG),
    _phase(Kind.SDG, {"sdg": 0, "csdg": 1}, -2, Kind.S),
    _phase(Kind.T, {"t": 0}, 1, Kind.TDG),
    _phase(Kind.TDG, {"tdg": 0}, -1, Kind.T),
    _fixed(Kind.SX, {"sx": 0, "csx": 1, "c3sx": 3}, [[0.5 + 0.5j, 0.5 - 0.5j], [0.5 - 0.5j, 0.5 + 0.5j]], Kind.SXDG),
    _fixed(Kind.SXDG, {"sxdg": 0}, [[0.5 - 0.5j, 0.5 + 0.5j], [0.5 + 0.5j, 0.5 - 0.5j]], Kind.SX),
    Primitive(
        Kind.PHASE,
        {"p": 0, "u1": 0, "cp": 1, "cu1": 1},
        lambda it, angle: [[1, 0], [0, it.expj(angle)]],
        num_angles=1,
        is_diagonal=True,
    ),
    _rotation(Kind.RX, {"rx": 0, "crx": 1}, "X"),
    _rotation(Kind.RY, {"ry": 0, "cry": 1}, "Y"),
    _rotation(Kind.RZ, {"rz": 0, "crz": 1}, "Z"),
    Primitive(Kind.U, {"u": 0, "u3": 0, "cu3": 1}, _u, num_angles=3),
    _fixed(Kind.SWAP, {"swap": 0, "cswap": 1}, [[1, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]),
    _rotation(Kind.RXX, {"rxx": 0}, "XX"),
    _rotation(Kind.RYY, {"ryy": 0}, "YY"),
    _rotation(Kind.RZZ, {"rzz": 0}, "ZZ"),
    Composite("id", 1, 0, lambda a: []),
    Composite("u2", 1, 2, lambda phi, lam, a: [Gate(Kind.U, (a,), (math.pi / 2, phi, lam))]),
    Composite("r", 1, 2, _r),
    Composite("cu", 2, 4, _cu),
    Composite("dcx", 2, 0, lambda a, b: [_cx(a, b), _cx(b, a)]),
    Composite("iswap", 2, 0, _iswap),
    Composite("ecr", 2, 0, _ecr),
    Composite("rzx", 2, 1, _rzx),
    Composite("xx_plus_yy", 2, 2, _xx_plus_yy),
    Composite("xx_minus_yy", 2, 2, _xx_minus_yy),
    Composite("rccx", 3, 0, _rccx),
    Composite("rcccx", 4, 0, _rcccx),
)

# MATRIX, DIAGONAL and EVOLUTION have no entry, since they carry their own numbers.
PRIMITIVES = {entry.kind: entry for entry in _TABLE if isinstance(entry, Primitive)}
NAMED: dict[str, Primitive | Composite] = {
    name: entry for entry in _TABLE for name in (entry.names if isinstance(entry, Primitive) else [entry.name])
}
ROTATIONS = {entry.axis: kind for kind, entry in PRIMITIVES.items() if entry.axis}
DIAGONAL_KINDS = frozenset({Kind.DIAGONAL, *(kind for kind, entry in PRIMITIVES.items() if entry.is_diagonal)})
INVERSE_KINDS = {kind: entry.inverse for kind, entry in PRIMITIVES.items() if entry.inverse}


def signature(name: str) -> tuple[int, int]:
    """The numbers of angles and of qubits that a named gate takes."""
    entry = NAMED[name]
    return entry.num_angles, entry.num_qubits if isinstance(entry, Composite) else entry.names[name] + entry.num_targets


def standard_gates(name: str, angles: tuple[float, ...], qubits: tuple[int, ...]) -> list[Gate]:
    entry = NAMED[name]
    if isinstance(entry, Composite):
        return entry.build(*angles, *qubits)
    controls = entry.names[name]
    return [Gate(entry.kind, qubits[controls:], angles, qubits[:controls])]


def target_matrix(gate: Gate) -> Any:
    """What a gate does to its targets, as an array. No result may depend on how it rounds."""
    if isinstance(gate.values, np.ndarray):
        return np.diag(gate.values) if gate.kind == Kind.DIAGONAL else gate.values
    return np.array(PRIMITIVES[gate.kind].matrix(DOUBLES, *gate.values), np.complex128)
