"""The gates that a file may use without defining them: those of its includes, and those that exporters assume."""

import math

from qlockstep.circuit import gate_table
from qlockstep.circuit.gate_table import Composite
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.gates import GateKind as Kind


def _same(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


# Each table goes from the name in a file to the name of a built-in gate: one of the gate table, or of `_COMPOSITES`.
_COMMON = _same("p x y z h s sdg t tdg sx rx ry rz cx cy cz cp crx cry crz ch swap ccx cswap cu id u1 u2 u3")
LIBRARIES = {
    "stdgates.inc": _COMMON | {"CX": "cx", "phase": "p", "cphase": "cp"},
    "qelib1.inc": _COMMON | _same("u sxdg csx cu1 cu3 rxx rzz rccx") | {"CX": "cx"},
}

# Qiskit's other gates. Cirq and the QDK leave them undefined, and so does Qiskit if they are among its basis_gates.
_ASSUMED = _same("u r sxdg rxx ryy rzz rzx ecr dcx iswap cs csdg cu1 xx_minus_yy ccz rccx c3x c3sx rcccx")
_ASSUMED |= {"c3sqrtx": "c3sx", "rc3x": "rcccx"}

_BRAKET = _same("x y z h s t rx ry rz cy cz swap iswap ecr cswap")
_BRAKET |= _same("cphaseshift00 cphaseshift01 cphaseshift10 pswap xy gpi gpi2 ms")
_BRAKET |= {"i": "id", "si": "sdg", "ti": "tdg", "v": "sx", "vi": "sxdg", "phaseshift": "p", "prx": "r"}
_BRAKET |= {"cnot": "cx", "ccnot": "ccx", "cv": "csx", "cphaseshift": "cp", "xx": "rxx", "yy": "ryy", "zz": "rzz"}

# The QDK gives these names other matrices than Qiskit does. Each has the rest of a definition of Qiskit's.
_DISPUTED = {
    "csx": " a, b { ctrl @ inv @ sxdg a, b; }",
    "cu3": "(t, p, l) a, b { ctrl @ U(t, p, l) a, b; }",
    "xx_plus_yy": "(t, p) a, b { rz(p) a; rxx(t/2) a, b; ryy(t/2) a, b; rz(-p) a; }",
}


def _phase_where(angle: float, ones: tuple[int, ...], zeros: tuple[int, ...]) -> Gate:
    return Gate(Kind.PHASE if ones else Kind.GLOBAL_PHASE, ones, (angle,), (), zeros)


def _pswap(angle: float, a: int, b: int) -> list[Gate]:
    return [_phase_where(angle, (a,), (b,)), _phase_where(angle, (b,), (a,)), Gate(Kind.SWAP, (a, b))]


def _xy(angle: float, a: int, b: int) -> list[Gate]:
    return [Gate(Kind.RXX, (a, b), (-angle / 2,)), Gate(Kind.RYY, (a, b), (-angle / 2,))]


def _turned(gate: Gate, *phases: float) -> list[Gate]:
    """The gate with its axis on each target turned about Z."""
    turns = list(zip(gate.targets, phases, strict=True))
    before = [Gate(Kind.RZ, (qubit,), (-phase,)) for qubit, phase in turns]
    return [*before, gate, *(Gate(Kind.RZ, (qubit,), (phase,)) for qubit, phase in turns)]


_COMPOSITES = {
    composite.name: composite
    for composite in (
        Composite("c3x", 4, 0, lambda a, b, c, target: [Gate(Kind.X, (target,), (), (a, b, c))]),
        Composite("cphaseshift00", 2, 1, lambda angle, a, b: [_phase_where(angle, (), (a, b))]),
        Composite("cphaseshift01", 2, 1, lambda angle, a, b: [_phase_where(angle, (b,), (a,))]),
        Composite("cphaseshift10", 2, 1, lambda angle, a, b: [_phase_where(angle, (a,), (b,))]),
        Composite("pswap", 2, 1, _pswap),
        Composite("xy", 2, 1, _xy),
        Composite("gpi", 1, 1, lambda phase, a: _turned(Gate(Kind.X, (a,)), phase)),
        Composite("gpi2", 1, 1, lambda phase, a: _turned(Gate(Kind.RX, (a,), (math.pi / 2,)), phase)),
        Composite("ms", 2, 3, lambda p, q, angle, a, b: _turned(Gate(Kind.RXX, (a, b), (angle,)), p, q)),
    )
}

# The numbers of angles and of qubits of each built-in gate.
SIGNATURES = {name: gate_table.signature(name) for name in gate_table.NAMED}
SIGNATURES |= {name: (composite.num_angles, composite.num_qubits) for name, composite in _COMPOSITES.items()}


def built_in_gates(name: str, angles: tuple[float, ...], qubits: tuple[int, ...]) -> list[Gate]:
    if name in _COMPOSITES:
        return _COMPOSITES[name].build(*angles, *qubits)
    return gate_table.standard_gates(name, angles, qubits)


def assumed_gates(includes_library: bool) -> dict[str, str]:
    """Braket never includes a library. Beside one, a name such as ms or xy may be another tool's, in other units."""
    return _ASSUMED if includes_library else _ASSUMED | _BRAKET


def advice_for_undefined(name: str) -> str:
    if name in LIBRARIES["stdgates.inc"]:
        return ' Add include "stdgates.inc"; to the top.'
    if name in _DISPUTED:
        return f" Qiskit and the QDK mean different gates by it. For Qiskit's, add: gate {name}{_DISPUTED[name]}"
    if name in _BRAKET:
        meaning = _BRAKET[name]
        way_out = f"write {meaning}" if meaning in _COMMON | _ASSUMED else "remove the include"
        return (
            " Braket's names are known only in a file that includes no library, since other tools give some of them"
            f" other meanings. Define it, or for Braket's gate, {way_out}."
        )
    return ""
