"""The gates that a program may call without defining them."""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from qiskit import QuantumCircuit, qasm2
from qiskit import circuit as qk
from qiskit.circuit import library

from qlockstep.circuit.limits import check_size
from qlockstep.errors import CircuitError


class Assumed(NamedTuple):
    """`build` takes the angles."""

    num_angles: int
    num_qubits: int
    build: Callable[..., Any]


class _Defined(qk.Gate):  # type: ignore[misc]
    """Builds its definition on demand, so that a bad angle is refused at its own instruction."""

    def __init__(self, name: str, num_qubits: int, fill: Callable[..., None], *angles: float) -> None:
        super().__init__(name, num_qubits, list(angles))
        self._fill = fill

    def _define(self) -> None:
        self._definition = QuantumCircuit(self.num_qubits)
        self._fill(self._definition, *self.params)


def _defined(name: str, num_angles: int, num_qubits: int, fill: Callable[..., None]) -> Assumed:
    return Assumed(num_angles, num_qubits, partial(_Defined, name, num_qubits, fill))


def _pennylane_phase(circuit: Any, angle: float) -> None:
    """PennyLane writes the angle of its GlobalPhase, exp(-i angle). The gphase of OpenQASM 3 has the other sign."""
    circuit.append(library.GlobalPhaseGate(-angle))


def _xx_on_all_pairs(circuit: Any, angle: float) -> None:
    for pair in combinations(range(circuit.num_qubits), 2):
        circuit.rxx(angle, *pair)


def _xx_yy_zz(circuit: Any, xx: float, yy: float, zz: float) -> None:
    circuit.rxx(xx, 0, 1)
    circuit.ryy(yy, 0, 1)
    circuit.rzz(zz, 0, 1)


def _inverse_root_of_x(circuit: Any) -> None:
    circuit.append(library.SXdgGate().control(3, annotated=True), range(4))


def _delay(unit: str, duration: float) -> Any:
    """As the opaque delay that Qiskit declares. Its own Delay would refuse a duration with no line to show."""
    delay = _Defined("delay", 1, lambda circuit, duration: None, duration)
    delay.unit = unit
    return delay


def _standard(name: str) -> Assumed:
    gate = _STANDARD_GATES[name]
    return Assumed(len(gate.params), gate.num_qubits, gate.base_class)


_STANDARD_GATES = library.get_standard_gate_name_mapping()
_LEGACY = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name != "delay"]

_QELIB1 = {gate.name: Assumed(gate.num_params, gate.num_qubits, gate.constructor) for gate in _LEGACY}
_QELIB1["u0"] = Assumed(1, 1, lambda duration: library.IGate())
# Qiskit's copy of qelib1.inc has more gates than the specification's.
_BESIDE_QELIB1 = {gate.name: _QELIB1[gate.name] for gate in _LEGACY if gate.builtin}

# Releases of Qiskit, pytket and BQSKit have written these with no definition.
_LEFT_UNDEFINED = {
    **{name: _standard(name) for name in ("c3sx", "ccz", "cs", "csdg", "dcx", "ecr", "iswap", "r", "rcccx")},
    **{name: _standard(name) for name in ("ryy", "rzx", "xx_minus_yy", "xx_plus_yy")},
    "iden": _standard("id"),
    "delay": Assumed(1, 1, partial(_delay, "dt")),
}

_HQSLIB1 = {
    **_QELIB1,
    "Rz": _standard("rz"),
    "U1q": _standard("r"),
    "RZZ": _standard("rzz"),
    "ZZ": Assumed(0, 2, partial(library.RZZGate, math.pi / 2)),
    "Rxxyyzz": _defined("Rxxyyzz", 3, 2, _xx_yy_zz),
    # The header has the other square root of X than qelib1.inc has.
    "c3sqrtx": _defined("c3sqrtx", 0, 4, _inverse_root_of_x),
}
_HQSLIB1_DEV = {
    **_HQSLIB1,
    "sleep": Assumed(1, 1, partial(_delay, "s")),
    # These only steer the compiler.
    **{
        f"{name}{width}": Assumed(0, width, partial(qk.Barrier, width))
        for name in ("order", "group")
        for width in range(2, 21)
    },
}
HEADERS = {"qelib1.inc": _QELIB1, "hqslib1.inc": _HQSLIB1, "hqslib1_dev.inc": _HQSLIB1_DEV}

_DEFINE_IT = "Define it in the file with `gate`."
_REFUSED = {
    "mcx_recursive": "the file does not say which of its qubits are ancillas. Export it again with a current Qiskit.",
    "mcx_vchain": "the file does not say if its ancillas are clean. Export it again with a current Qiskit.",
    "initialize": "older releases of Qiskit wrote only rounded amplitudes. Export it again with a current Qiskit.",
}
_REFUSED_IN_HQSLIB1 = {
    "cu3": "hqslib1.inc and pytket, which writes it, differ by a phase on the control. Write cu(theta, phi, lambda, 0) "
    "for pytket's gate, or cu(theta, phi, lambda, -(phi + lambda)/2) for the header's.",
    "Rxxyyzz_zphase": f"hqslib1.inc leaves it opaque, and pytket has no matrix for it. {_DEFINE_IT}",
}


def gates_beside_qelib1(declared: set[str]) -> list[Any]:
    """The gates that exporters assume in qelib1.inc, except those whose names the program takes for itself.

    No name may be both: the parser would number it once and list it twice, and each later gate would be another.
    """
    return [gate for gate in _INSTRUCTIONS_BESIDE_QELIB1 if gate.name not in declared]


_INSTRUCTIONS_BESIDE_QELIB1 = [
    qasm2.CustomInstruction("id", *_QELIB1["id"]),
    *(qasm2.CustomInstruction(name, *gate, builtin=True) for name, gate in _BESIDE_QELIB1.items()),
]


def assumed_gate(name: str, num_angles: int, num_qubits: int, headers: set[str]) -> Assumed | None:
    """What a call means where the program has no definition, after it has included `headers`."""
    is_quantinuums = bool(headers - {"qelib1.inc"})
    if reason := _REFUSED.get(name) or (is_quantinuums and _REFUSED_IN_HQSLIB1.get(name)):
        raise CircuitError(f"'{name}' is not defined well enough to run: {reason}")
    if name == "c3sqrtx" and is_quantinuums and "qelib1.inc" in headers:
        raise CircuitError(f"'c3sqrtx' of hqslib1.inc is the inverse of that of qelib1.inc. {_DEFINE_IT}")
    for table in (*(HEADERS[header] for header in headers), _BESIDE_QELIB1):
        if name in table:
            return table[name]
    if gate := _LEFT_UNDEFINED.get(name) or _of_any_width(name, num_qubits):
        if gate.num_angles != num_angles:
            raise CircuitError(
                f"'{name}' is not defined, and tools differ on it: the one known here takes {gate.num_angles} "
                f"angles, and this call has {num_angles}. {_DEFINE_IT}"
            )
        return gate
    if header := next((header for header, table in HEADERS.items() if name in table), None):
        raise CircuitError(f"'{name}' is not defined. Add `include \"{header}\";` before it, or define it with `gate`.")
    return None


def _of_any_width(name: str, num_qubits: int) -> Assumed | None:
    if name == "gphase":
        return _defined(name, 1, num_qubits, _pennylane_phase)
    if name == "ms" and num_qubits:
        check_size(math.comb(num_qubits, 2))
        return _defined(name, 1, num_qubits, _xx_on_all_pairs)
    if name in ("mcx", "mcx_gray") and num_qubits > 1:
        return Assumed(0, num_qubits, partial(library.MCXGate, num_qubits - 1))
    if name in ("mcphase", "mcu1") and num_qubits > 1:
        return Assumed(1, num_qubits, partial(library.MCPhaseGate, num_ctrl_qubits=num_qubits - 1))
    return None
