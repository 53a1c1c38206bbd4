"""Recognises Clifford gates and stabilizer states. A number may be off by rounding, and by no more."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gate_table import PAULIS, pauli_matrix, target_matrix
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.gates import GateKind as Kind
from qlockstep.circuit.open_angles import Angles, OpenAngle, ValueNeededError
from qlockstep.circuit.record import PAULI_BITS, Clifford, CliffordLayer

# About a dozen units in the last place of pi. A larger angle gets a larger share, up to a limit.
_ROUNDING = 2.0**-49
_LARGEST_ANGLE = 100 * math.pi
_ENTRY_ROUNDING = 1e-14
_MAX_GATE_QUBITS = 4
_MAX_STATE_QUBITS = 10
_POLES = ((0,), (2,), (4,), (6,))

_PAULI_GATES = {"_": ("+X", "+Z"), "X": ("+X", "-Z"), "Y": ("-X", "-Z"), "Z": ("-X", "+Z")}


class NotCliffordError(Exception):
    """Says what keeps a circuit from being a Clifford circuit."""


class Recipe(NamedTuple):
    """The `layers` name qubits by their places in a gate. A product of Paulis has them in `paulis`, for each place."""

    layers: tuple[CliffordLayer, ...]
    paulis: tuple[int, ...] | None = None


def pauli_layer(letter: str, qubits: Sequence[int]) -> CliffordLayer:
    return CliffordLayer(_PAULI_GATES[letter], qubits)


def clifford_of(tableau: Any) -> Clifford:
    """Takes one of Stim's."""
    return tuple(str(image(qubit)) for qubit in range(len(tableau)) for image in (tableau.x_output, tableau.z_output))


def gate_recipe(gate: Gate) -> Recipe:
    """Its qubits are the targets, then the controls, then the open controls."""
    kind, targets, values, controls, open_controls = gate
    qubits = targets + controls + open_controls
    if kind == Kind.GLOBAL_PHASE and not qubits:
        return Recipe((), ())
    if len(qubits) <= _MAX_GATE_QUBITS and kind != Kind.EVOLUTION:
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
        return Recipe((pauli_layer("X", [qubit for qubit in range(qubits) if largest >> qubit & 1]),))
    if qubits <= _MAX_STATE_QUBITS:
        ratios = amplitudes / amplitudes[largest]
        exact = ratios.round()
        if abs(ratios - exact).max() <= _ENTRY_ROUNDING:
            import stim

            try:
                state = exact / np.linalg.norm(exact)
                return _by_elimination(stim.Tableau.from_state_vector(state, endian="little"))
            except ValueError:
                pass
    raise NotCliffordError(f"a prepared state is no stabilizer state of at most {_MAX_STATE_QUBITS} qubits")


def may_be_clifford(angles: Angles) -> bool:
    """Whether some of these values of open angles could count as a multiple of pi / 2, whatever its gate."""
    turns = angles / (math.pi / 2)
    return bool((np.abs(turns - np.rint(turns)) <= 2 * _ROUNDING * _LARGEST_ANGLE).any())


def quarter_turns_in(angle: float, size: float = 0.0) -> int | None:
    """The angle as a multiple of pi / 2, modulo 4 pi, if it is one. `size` is that of the largest angle beside it."""
    size, count = size or max(math.pi, abs(angle)), round(angle / (math.pi / 2))
    return count % 8 if size <= _LARGEST_ANGLE and abs(angle - count * (math.pi / 2)) <= _ROUNDING * size else None


def is_open(gate: Gate) -> bool:
    return isinstance(gate.values, tuple) and OpenAngle in map(type, gate.values)


def _quarter_turns(kind: Kind, angles: tuple[float, ...], is_alone: bool) -> tuple[int, ...] | None:
    """Each angle as a multiple of pi / 2, modulo 4 pi. None if one is no such multiple.

    An open angle is taken to be none. `may_be_clifford` says for which values that may be wrong.
    """
    if not angles:
        return ()
    if OpenAngle in map(type, angles):
        # At a pole of U, two angles may add up to a multiple though neither is one.
        if kind == Kind.U and 0.0 not in angles[1:] and _quarter_turns(Kind.RY, angles[:1], is_alone) in _POLES:
            raise ValueNeededError
        return None
    size = max((math.pi, *map(abs, angles)))

    def turns(angle: float) -> int | None:
        return quarter_turns_in(angle, size)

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
    own = _target_matrix(kind, exact)
    matrix = np.eye(len(own) << controls + open_controls, dtype=complex)
    active = slice(len(own) * (2**controls - 1), len(own) << controls)
    matrix[active, active] = own
    places = tuple(range(len(matrix).bit_length() - 1))
    images = _images(matrix)
    if images is None:
        return None
    letters = [_pauli_letter(images[2 * place : 2 * place + 2], place) for place in places]
    if all(letters):
        return Recipe(tuple(map(pauli_layer, letters, zip(places))), tuple(map(PAULI_BITS.__getitem__, letters)))
    if not exact and not open_controls:
        # Such as H or CX, which is one layer. That has the control first.
        if controls:
            places, images = places[::-1], tuple(image[0] + image[:0:-1] for image in images[2:] + images[:2])
        return Recipe((CliffordLayer(images, places),))

    import stim

    outputs = list(map(stim.PauliString, images))
    return _by_elimination(stim.Tableau.from_conjugated_generators(xs=outputs[::2], zs=outputs[1::2]))


def _target_matrix(kind: Kind, exact: tuple[int, ...] | bytes) -> Any:
    if isinstance(exact, tuple):
        return target_matrix(Gate(kind, (), tuple(turns * math.pi / 2 for turns in exact)))
    entries = np.frombuffer(exact, np.complex128)
    return np.diag(entries) if kind == Kind.DIAGONAL else entries.reshape(math.isqrt(len(entries)), -1)


def _images(matrix: Any) -> Clifford | None:
    qubits = len(matrix).bit_length() - 1
    strings = ["".join(letters) for letters in product(PAULIS, repeat=qubits)]
    basis = np.array(list(map(pauli_matrix, strings)))
    images = []
    for qubit, letter in product(range(qubits), "XZ"):
        image = matrix @ basis[strings.index(letter.rjust(qubit + 1, "_").ljust(qubits, "_"))] @ matrix.conj().T
        shares = np.einsum("pij,ji->p", basis, image).real
        best = int(np.argmax(abs(shares)))
        if abs(image - np.sign(shares[best]) * basis[best]).max() > _ENTRY_ROUNDING:
            return None
        images.append("+-"[bool(shares[best] < 0)] + strings[best])
    return tuple(images)


def _pauli_letter(images: Clifford, place: int) -> str:
    """The Pauli that gives these images of X and Z on a qubit. Empty if none does."""
    if any(image.count("_") != len(image) - 2 for image in images):
        return ""
    own = tuple(image[0] + image[1 + place] for image in images)
    return next((letter for letter, gate in _PAULI_GATES.items() if gate == own), "")


def _by_elimination(tableau: Any) -> Recipe:
    import stim

    return Recipe(
        tuple(
            CliffordLayer(clifford_of(stim.gate_data(step.name).tableau), [it.value for it in step.targets_copy()])
            for step in tableau.to_circuit("elimination")
        )
    )
