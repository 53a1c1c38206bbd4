"""PennyLane's gates as Qiskit's. The angles may be parameters."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import pennylane as qml
from qiskit.circuit import library


class Part(NamedTuple):
    """Each control is a qubit and the value that it must have."""

    gate: Any
    targets: tuple[int, ...]
    controls: tuple[tuple[int, int], ...] = ()


class Recipe(NamedTuple):
    """`parts` takes the qubits, and then the angles."""

    num_angles: int
    parts: Callable[..., list[Part]]


_ROTATIONS = {
    "X": library.RXGate,
    "Y": library.RYGate,
    "Z": library.RZGate,
    "XX": library.RXXGate,
    "YY": library.RYYGate,
    "ZZ": library.RZZGate,
}
_TO_Z_BASIS = {"X": library.HGate, "Y": library.SXGate}


def inverse(parts: list[Part]) -> list[Part]:
    return [part._replace(gate=part.gate.inverse()) for part in reversed(parts)]


def controlled(parts: list[Part], controls: tuple[tuple[int, int], ...]) -> list[Part]:
    return [part._replace(controls=controls + part.controls) for part in parts]


def pauli_rotation(word: str, qubits: tuple[int, ...], angle: Any) -> list[Part]:
    qubits = tuple(qubit for qubit, letter in zip(qubits, word, strict=True) if letter != "I")
    word = word.replace("I", "")
    if not word:
        return _global_phase((), 0.5 * angle)
    if word in _ROTATIONS:
        return [Part(_ROTATIONS[word](angle), qubits)]
    to_parity = [Part(_TO_Z_BASIS[letter](), (q,)) for q, letter in zip(qubits, word, strict=True) if letter != "Z"]
    to_parity += [Part(library.CXGate(), pair) for pair in pairwise(qubits)]
    return [*to_parity, Part(library.RZGate(angle), qubits[-1:]), *inverse(to_parity)]


def _same(gate: Any, num_angles: int = 0) -> Recipe:
    return Recipe(num_angles, lambda qubits, *angles: [Part(gate(*angles), qubits)])


def _global_phase(qubits: tuple[int, ...], angle: Any) -> list[Part]:
    return [Part(library.GlobalPhaseGate(-angle), ())]


def _euler(qubits: tuple[int, ...], *angles: Any) -> list[Part]:
    return [Part(_ROTATIONS[axis](angle), qubits) for axis, angle in zip("ZYZ", angles, strict=True)]


def _ising_xy(qubits: tuple[int, ...], angle: Any) -> list[Part]:
    return [Part(_ROTATIONS[axis](-0.5 * angle), qubits) for axis in ("XX", "YY")]


def _single_excitation(qubits: tuple[int, ...], angle: Any) -> list[Part]:
    flip = Part(library.CXGate(), qubits)
    return [flip, Part(library.CRYGate(angle), qubits[::-1]), flip]


def _double_excitation(qubits: tuple[int, ...], angle: Any) -> list[Part]:
    """The flips take 0011 and 1100 to 0010 and 1010."""
    a, b, c, d = qubits
    flips = [Part(library.CXGate(), pair) for pair in ((a, b), (c, d), (a, c))]
    return [*flips, Part(library.RYGate(angle), (a,), ((b, 0), (c, 1), (d, 0))), *reversed(flips)]


# Classes match exactly, since a subclass may differ. Other controlled gates are read as controls on one of these.
RECIPES: dict[type, Recipe] = {
    qml.Identity: Recipe(0, lambda qubits: []),
    qml.X: _same(library.XGate),
    qml.Y: _same(library.YGate),
    qml.Z: _same(library.ZGate),
    qml.Hadamard: _same(library.HGate),
    qml.S: _same(library.SGate),
    qml.T: _same(library.TGate),
    qml.SX: _same(library.SXGate),
    qml.SWAP: _same(library.SwapGate),
    qml.CNOT: _same(library.CXGate),
    qml.CZ: _same(library.CZGate),
    qml.Toffoli: _same(library.CCXGate),
    qml.RX: _same(library.RXGate, 1),
    qml.RY: _same(library.RYGate, 1),
    qml.RZ: _same(library.RZGate, 1),
    qml.PhaseShift: _same(library.PhaseGate, 1),
    qml.U1: _same(library.PhaseGate, 1),
    qml.U2: _same(lambda phi, delta: library.UGate(math.pi / 2, phi, delta), 2),
    qml.U3: _same(library.UGate, 3),
    qml.CRX: _same(library.CRXGate, 1),
    qml.CRY: _same(library.CRYGate, 1),
    qml.CRZ: _same(library.CRZGate, 1),
    qml.ControlledPhaseShift: _same(library.CPhaseGate, 1),
    qml.IsingXX: _same(library.RXXGate, 1),
    qml.IsingYY: _same(library.RYYGate, 1),
    qml.IsingZZ: _same(library.RZZGate, 1),
    qml.IsingXY: Recipe(1, _ising_xy),
    qml.Rot: Recipe(3, _euler),
    qml.GlobalPhase: Recipe(1, _global_phase),
    qml.MultiRZ: Recipe(1, lambda qubits, angle: pauli_rotation("Z" * len(qubits), qubits, angle)),
    qml.SingleExcitation: Recipe(1, _single_excitation),
    qml.DoubleExcitation: Recipe(1, _double_excitation),
}
