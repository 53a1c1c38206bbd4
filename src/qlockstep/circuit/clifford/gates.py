"""Recognises Clifford gates and stabilizer states. A number may be off by rounding, and by no more."""

import math
from functools import lru_cache, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.gates import GateKind as Kind
from qlockstep.circuit.open_angles import Angles, OpenAngle

# About a dozen units in the last place of pi. A larger angle gets a larger share, up to a limit.
_ROUNDING = 2.0**-49
_LARGEST_ANGLE = 100 * math.pi
_ENTRY_ROUNDING = 1e-14
_MAX_GATE_QUBITS = 4
_MAX_STATE_QUBITS = 10

_PLAIN = {Kind.X: "X", Kind.Y: "Y", Kind.Z: "Z", Kind.H: "H", Kind.S: "S", Kind.SDG: "S_DAG", Kind.SWAP: "SWAP"}
_PLAIN |= {Kind.SX: "SQRT_X", Kind.SXDG: "SQRT_X_DAG"}
_PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_I, _X, _Y, _Z = _PAULIS
_AXES = {Kind.RX: [_X], Kind.RY: [_Y], Kind.RZ: [_Z], Kind.RXX: [_X, _X], Kind.RYY: [_Y, _Y], Kind.RZZ: [_Z, _Z]}
_FIXED: dict[Kind, Any] = {
    Kind.X: _X,
    Kind.Y: _Y,
    Kind.Z: _Z,
    Kind.H: (_X + _Z) / math.sqrt(2),
    Kind.S: np.diag([1, 1j]),
    Kind.SDG: np.diag([1, -1j]),
    Kind.SX: ((1 + 1j) * _I + (1 - 1j) * _X) / 2,
    Kind.SXDG: ((1 - 1j) * _I + (1 + 1j) * _X) / 2,
    Kind.SWAP: np.eye(4)[[0, 2, 1, 3]],
}


class NotCliffordError(Exception):
    """Says what keeps a circuit from the frames engine."""


class Recipe(NamedTuple):
    """`text` has a field for each qubit. If the gate is a product of Paulis, `paulis` has two bits for each: X, Z."""

    text: str
    paulis: tuple[int, ...] | None


_NOTHING = Recipe("", ())
_COMMON = {(kind, 0): Recipe(f"{name} {{0}}" + " {1}" * (kind == Kind.SWAP), None) for kind, name in _PLAIN.items()}
for _kind, _bits in ((Kind.X, 1), (Kind.Z, 2), (Kind.Y, 3)):
    _COMMON[_kind, 0] = Recipe(f"{_kind.name} {{0}}", (_bits,))
    _COMMON[_kind, 1] = Recipe(f"C{_kind.name} {{1}} {{0}}", None)
_COMMON[Kind.GLOBAL_PHASE, 0] = _NOTHING


def gate_recipe(gate: Gate) -> Recipe:
    """Its qubits are the targets, then the controls, then the open controls."""
    kind, targets, values, controls, open_controls = gate
    if not open_controls and (recipe := _COMMON.get((kind, len(controls)))):
        return recipe
    qubits = targets + controls + open_controls
    if len(qubits) <= _MAX_GATE_QUBITS and kind not in (Kind.T, Kind.TDG):
        exact = values.tobytes() if isinstance(values, np.ndarray) else _quarter_turns(kind, values, len(qubits) == 1)
        if exact is not None and (recipe := _recipe(kind, exact, len(controls), len(open_controls))):
            return recipe
    name = "controlled " * (len(qubits) > len(targets)) + kind.name.lower()
    angles = f"({', '.join(map(repr, values))})" if isinstance(values, tuple) and values else ""
    raise NotCliffordError(f"{name}{angles} on qubit {', '.join(map(str, qubits[:6]))} is not a Clifford gate")


def state_recipe(amplitudes: NDArray[np.complex128]) -> Recipe:
    """Prepares the state from zero. The first qubit is the lowest bit of its index."""
    qubits, largest = len(amplitudes).bit_length() - 1, int(np.argmax(abs(amplitudes)))
    if np.count_nonzero(amplitudes) == 1:
        return Recipe("X" + "".join(f" {{{qubit}}}" for qubit in range(qubits) if largest >> qubit & 1), None)
    if qubits <= _MAX_STATE_QUBITS:
        ratios = amplitudes / amplitudes[largest]
        exact = ratios.round()
        if abs(ratios - exact).max() <= _ENTRY_ROUNDING:
            import stim

            try:
                state = exact / np.linalg.norm(exact)
                return Recipe(_text_of(stim.Tableau.from_state_vector(state, endian="little")), None)
            except ValueError:
                pass
    raise NotCliffordError(f"a prepared state is no stabilizer state of at most {_MAX_STATE_QUBITS} qubits")


def may_be_clifford(angles: Angles) -> bool:
    """Whether some of these values of open angles could count as a multiple of pi / 2, whatever its gate."""
    turns = angles / (math.pi / 2)
    return bool((np.abs(turns - np.rint(turns)) <= 2 * _ROUNDING * _LARGEST_ANGLE).any())


def _quarter_turns(kind: Kind, angles: tuple[float, ...], is_alone: bool) -> tuple[int, ...] | None:
    """Each angle as a multiple of pi / 2, modulo 4 pi. None if one is no such multiple.

    An open angle is taken to be none. `may_be_clifford` says for which values that may be wrong.
    """
    if angles and isinstance(angles[0], OpenAngle):
        return None
    size = max((math.pi, *map(abs, angles)))

    def turns(angle: float) -> int | None:
        count = round(angle / (math.pi / 2))
        return count % 8 if size <= _LARGEST_ANGLE and abs(angle - count * (math.pi / 2)) <= _ROUNDING * size else None

    # At the poles of U only the sum or the difference of the other angles counts, up to a global phase.
    if kind == Kind.U and (tilt := turns(angles[0])) is not None:
        if tilt % 4 == 0:
            angles = (angles[0], 0.0, angles[1] + angles[2])
        elif tilt % 4 == 2 and is_alone:
            angles = (angles[0], 0.0, angles[2] - angles[1])
    counts = tuple(count for count in map(turns, angles) if count is not None)
    return counts if len(counts) == len(angles) else None


@lru_cache(1024)
def _recipe(kind: Kind, exact: tuple[int, ...] | bytes, controls: int, open_controls: int) -> Recipe | None:
    own = _matrix(kind, exact)
    matrix = np.eye(len(own) << controls + open_controls, dtype=complex)
    active = slice(len(own) * (2**controls - 1), len(own) << controls)
    matrix[active, active] = own
    qubits = len(matrix).bit_length() - 1
    strings = list(product(range(4), repeat=qubits))
    basis = np.array([reduce(np.kron, _PAULIS[list(reversed(string))]) for string in strings])

    images = []
    for pauli, qubit in product((1, 3), range(qubits)):
        image = matrix @ basis[pauli * 4 ** (qubits - 1 - qubit)] @ matrix.conj().T
        shares = np.einsum("pij,ji->p", basis, image).real
        best = int(np.argmax(abs(shares)))
        if abs(image - np.sign(shares[best]) * basis[best]).max() > _ENTRY_ROUNDING:
            return None
        images.append("+-"[bool(shares[best] < 0)] + "".join("_XYZ"[factor] for factor in strings[best]))

    import stim

    outputs = list(map(stim.PauliString, images))
    tableau = stim.Tableau.from_conjugated_generators(xs=outputs[:qubits], zs=outputs[qubits:])
    try:
        paulis = tuple((0, 1, 3, 2)[factor] for factor in tableau.to_pauli_string())
    except ValueError:
        return Recipe(_text_of(tableau), None)
    return Recipe("\n".join(f"{'IXZY'[bits]} {{{qubit}}}" for qubit, bits in enumerate(paulis)), paulis)


def _matrix(kind: Kind, exact: tuple[int, ...] | bytes) -> Any:
    if isinstance(exact, bytes):
        entries = np.frombuffer(exact, np.complex128)
        return np.diag(entries) if kind == Kind.DIAGONAL else entries.reshape(math.isqrt(len(entries)), -1)
    if kind in _FIXED:
        return _FIXED[kind]
    if kind == Kind.GLOBAL_PHASE:
        return np.array([[1j ** exact[0]]])
    if kind == Kind.PHASE:
        return np.diag([1, 1j ** exact[0]])
    half_turn = ((1 + 1j) / math.sqrt(2)) ** (exact[0] % 2) * 1j ** (exact[0] // 2)
    axis = reduce(np.kron, _AXES.get(kind, [_Y]))
    rotation = half_turn.real * np.eye(len(axis)) - 1j * half_turn.imag * axis
    return np.diag([1, 1j ** exact[1]]) @ rotation @ np.diag([1, 1j ** exact[2]]) if kind == Kind.U else rotation


def _text_of(tableau: Any) -> str:
    steps = ((step.name, step.targets_copy()) for step in tableau.to_circuit("elimination"))
    return "\n".join(name + "".join(f" {{{target.value}}}" for target in targets) for name, targets in steps)
