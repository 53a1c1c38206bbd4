"""Qiskit's standard gates, under Qiskit's names, in terms of the gates that engines know."""

import math
from collections.abc import Callable
from typing import NamedTuple

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.gates import GateKind as Kind


class Direct(NamedTuple):
    """A standard gate that is one `Gate`. Its controls are its first qubits."""

    kind: Kind
    num_controls: int
    num_targets: int
    num_angles: int


class Composite(NamedTuple):
    """A standard gate that is a few `Gate`s. `build` takes the angles and then the qubits."""

    num_qubits: int
    num_angles: int
    build: Callable[..., list[Gate]]


DIRECT = {
    "global_phase": Direct(Kind.GLOBAL_PHASE, 0, 0, 1),
    "x": Direct(Kind.X, 0, 1, 0),
    "y": Direct(Kind.Y, 0, 1, 0),
    "z": Direct(Kind.Z, 0, 1, 0),
    "h": Direct(Kind.H, 0, 1, 0),
    "s": Direct(Kind.S, 0, 1, 0),
    "sdg": Direct(Kind.SDG, 0, 1, 0),
    "t": Direct(Kind.T, 0, 1, 0),
    "tdg": Direct(Kind.TDG, 0, 1, 0),
    "sx": Direct(Kind.SX, 0, 1, 0),
    "sxdg": Direct(Kind.SXDG, 0, 1, 0),
    "p": Direct(Kind.PHASE, 0, 1, 1),
    "u1": Direct(Kind.PHASE, 0, 1, 1),
    "rx": Direct(Kind.RX, 0, 1, 1),
    "ry": Direct(Kind.RY, 0, 1, 1),
    "rz": Direct(Kind.RZ, 0, 1, 1),
    "u": Direct(Kind.U, 0, 1, 3),
    "u3": Direct(Kind.U, 0, 1, 3),
    "swap": Direct(Kind.SWAP, 0, 2, 0),
    "rxx": Direct(Kind.RXX, 0, 2, 1),
    "ryy": Direct(Kind.RYY, 0, 2, 1),
    "rzz": Direct(Kind.RZZ, 0, 2, 1),
    "cx": Direct(Kind.X, 1, 1, 0),
    "cy": Direct(Kind.Y, 1, 1, 0),
    "cz": Direct(Kind.Z, 1, 1, 0),
    "ch": Direct(Kind.H, 1, 1, 0),
    "cs": Direct(Kind.S, 1, 1, 0),
    "csdg": Direct(Kind.SDG, 1, 1, 0),
    "csx": Direct(Kind.SX, 1, 1, 0),
    "cp": Direct(Kind.PHASE, 1, 1, 1),
    "cu1": Direct(Kind.PHASE, 1, 1, 1),
    "crx": Direct(Kind.RX, 1, 1, 1),
    "cry": Direct(Kind.RY, 1, 1, 1),
    "crz": Direct(Kind.RZ, 1, 1, 1),
    "cu3": Direct(Kind.U, 1, 1, 3),
    "cswap": Direct(Kind.SWAP, 1, 2, 0),
    "ccx": Direct(Kind.X, 2, 1, 0),
    "ccz": Direct(Kind.Z, 2, 1, 0),
    "c3sx": Direct(Kind.SX, 3, 1, 0),
}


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


COMPOSITE = {
    "id": Composite(1, 0, lambda a: []),
    "u2": Composite(1, 2, lambda phi, lam, a: [Gate(Kind.U, (a,), (math.pi / 2, phi, lam))]),
    "r": Composite(1, 2, _r),
    "cu": Composite(2, 4, _cu),
    "dcx": Composite(2, 0, lambda a, b: [_cx(a, b), _cx(b, a)]),
    "iswap": Composite(2, 0, _iswap),
    "ecr": Composite(2, 0, _ecr),
    "rzx": Composite(2, 1, _rzx),
    "xx_plus_yy": Composite(2, 2, _xx_plus_yy),
    "xx_minus_yy": Composite(2, 2, _xx_minus_yy),
    "rccx": Composite(3, 0, _rccx),
    "rcccx": Composite(4, 0, _rcccx),
}


def signature(name: str) -> tuple[int, int]:
    """The numbers of angles and of qubits that a standard gate takes."""
    if direct := DIRECT.get(name):
        return direct.num_angles, direct.num_controls + direct.num_targets
    return COMPOSITE[name].num_angles, COMPOSITE[name].num_qubits


def standard_gates(name: str, angles: tuple[float, ...], qubits: tuple[int, ...]) -> list[Gate]:
    if direct := DIRECT.get(name):
        return [Gate(direct.kind, qubits[direct.num_controls :], angles, qubits[: direct.num_controls])]
    return COMPOSITE[name].build(*angles, *qubits)
