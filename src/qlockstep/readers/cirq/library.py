"""Cirq's powers of named gates, as primitives. Classes match exactly, since a subclass may differ."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import cirq

from qlockstep.circuit.gate_table import standard_gates
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.gates import GateKind as Kind
from qlockstep.circuit.modifiers import controlled
from qlockstep.readers.checks import checked_angle
from qlockstep.readers.cirq.symbols import Symbols, is_symbolic, radians

_Qubits = tuple[int, ...]


class _Power(NamedTuple):
    """With no shift and an angle a, the gate is `turn(a, qubits)` times exp(i a phase). `named` has some exponents."""

    turn: Callable[[float, _Qubits], list[Gate]]
    phase: float
    named: Mapping[float, str]


def _rotation(kind: Kind, angle: float, qubits: _Qubits) -> list[Gate]:
    return [Gate(kind, qubits, (angle,))]


def _rotations(kinds: tuple[Kind, ...], factor: float, angle: float, qubits: _Qubits) -> list[Gate]:
    return [Gate(kind, qubits, (angle * factor,)) for kind in kinds]


def _about_h(angle: float, qubits: _Qubits) -> list[Gate]:
    tilt = math.pi / 4
    return [Gate(Kind.RY, qubits, (-tilt,)), Gate(Kind.PHASE, qubits, (angle,)), Gate(Kind.RY, qubits, (tilt,))]


_X = _Power(partial(_rotation, Kind.RX), 0.5, {1: "x", -1: "x", 0.5: "sx", -0.5: "sxdg"})
_Y = _Power(partial(_rotation, Kind.RY), 0.5, {1: "y", -1: "y"})
_Z = _Power(partial(_rotation, Kind.PHASE), 0, {1: "z", -1: "z", 0.5: "s", -0.5: "sdg", 0.25: "t", -0.25: "tdg"})
_RZ = _Power(partial(_rotation, Kind.RZ), 0.5, {})

# Each with the number of its controls.
_POWERS: dict[type, tuple[_Power, int]] = {
    **dict.fromkeys((cirq.XPowGate, cirq.Rx, type(cirq.X)), (_X, 0)),
    **dict.fromkeys((cirq.YPowGate, cirq.Ry, type(cirq.Y)), (_Y, 0)),
    **dict.fromkeys((cirq.ZPowGate, type(cirq.Z)), (_Z, 0)),
    cirq.Rz: (_RZ, 0),
    cirq.HPowGate: (_Power(_about_h, 0, {1: "h", -1: "h"}), 0),
    cirq.CXPowGate: (_X, 1),
    cirq.CYPowGate: (_Y, 1),
    cirq.CZPowGate: (_Z, 1),
    cirq.CCXPowGate: (_X, 2),
    cirq.CCYPowGate: (_Y, 2),
    cirq.CCZPowGate: (_Z, 2),
    cirq.XXPowGate: (_Power(partial(_rotation, Kind.RXX), 0.5, {}), 0),
    cirq.YYPowGate: (_Power(partial(_rotation, Kind.RYY), 0.5, {}), 0),
    cirq.ZZPowGate: (_Power(partial(_rotation, Kind.RZZ), 0.5, {}), 0),
    cirq.SwapPowGate: (_Power(partial(_rotations, (Kind.RXX, Kind.RYY, Kind.RZZ), 0.5), 0.25, {1: "swap"}), 0),
    cirq.ISwapPowGate: (_Power(partial(_rotations, (Kind.RXX, Kind.RYY), -0.5), 0, {1: "iswap"}), 0),
}


def named_gates(gate: Any, qubits: _Qubits, symbols: Symbols) -> list[Gate] | None:
    """None for a gate of any other class."""
    if (entry := _POWERS.get(type(gate))) is None:
        if type(gate) is cirq.CSwapGate:
            return standard_gates("cswap", (), qubits)
        return [] if type(gate) in (cirq.IdentityGate, cirq.WaitGate) else None
    (power, count), exponent, shift = entry, gate.exponent, gate.global_shift
    if not shift and not is_symbolic(exponent) and (name := power.named.get(exponent)):
        return controlled(standard_gates(name, (), qubits[count:]), qubits[:count], ())
    angle, shift = radians(exponent, symbols), checked_angle(shift)
    if not count:
        return _phase(angle, power.phase + shift) + power.turn(angle, qubits)
    inner = _phase(angle, power.phase) + power.turn(angle, qubits[count:])
    return _phase(angle, shift) + controlled(inner, qubits[:count], ())


def _phase(angle: float, factor: float) -> list[Gate]:
    if not factor:
        return []
    phase = angle * factor
    return [Gate(Kind.GLOBAL_PHASE, (), (checked_angle(phase) if isinstance(phase, float) else phase,))]
