"""Writes any named gate as rotations about Pauli products, up to a global phase."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

from qlockstep.circuit.clifford.gates import NotCliffordError, quarter_turns_in
from qlockstep.circuit.gate_table import PRIMITIVES
from qlockstep.circuit.gates import Gate, hamiltonian_in
from qlockstep.circuit.gates import GateKind as Kind
from qlockstep.circuit.open_angles import OpenAngle
from qlockstep.circuit.record import PAULI_BITS, PauliProduct, PauliRotations, RecordBlock, Repeat

# Each control doubles the rotations.
MAX_CONTROLS = 6
# What an open angle counts as. It is no multiple of pi / 2, however often it is halved.
_ANY_ANGLE = 1.0

# exp(-i angle P / 2), with a letter of P for each target. No letters make a phase.
_Turn = tuple[float, str]
_ROOTS = {Kind.X: (1, "X"), Kind.Y: (1, "Y"), Kind.SX: (0.5, "X"), Kind.SXDG: (-0.5, "X")}


def is_quarter_turn(rotations: PauliRotations) -> bool:
    return abs(rotations.angle) == math.pi / 2


def rotations_by(angle: float, products: Sequence[PauliProduct], line: int | None = None) -> list[PauliRotations]:
    """A multiple of pi / 2 becomes quarter turns, which are Clifford gates."""
    quarters = quarter_turns_in(angle)
    if quarters is None:
        return [PauliRotations(products, angle, line)]
    if quarters % 4 == 2:
        return [PauliRotations([each for each in products for _ in range(2)], math.pi / 2)]
    return [PauliRotations(products, math.pi / (2 if quarters % 4 == 1 else -2))] if quarters % 4 else []


def gate_as_rotations(gate: Gate, line: int | None = None) -> Iterator[PauliRotations]:
    if len(gate.controls) + len(gate.open_controls) > MAX_CONTROLS:
        raise NotCliffordError(f"a gate on qubit {_listed(gate)} has more than {MAX_CONTROLS} controls")
    if gate.kind == Kind.H:
        yield from gate_as_rotations(Gate(Kind.RY, gate.targets, (-math.pi / 4,)), line)
        yield from gate_as_rotations(gate._replace(kind=Kind.Z), line)
        yield from gate_as_rotations(Gate(Kind.RY, gate.targets, (math.pi / 4,)), line)
        return
    # A control is the projector (1 - Z) / 2, and an open one is (1 + Z) / 2.
    signs = dict.fromkeys(gate.controls, -0.5) | dict.fromkeys(gate.open_controls, 0.5)
    for angle, letters in _turns(gate):
        own = [(qubit, PAULI_BITS[it]) for qubit, it in zip(gate.targets, letters, strict=False) if it != "_"]
        for choice in product((False, True), repeat=len(signs)):
            taken = [qubit for qubit, is_taken in zip(signs, choice, strict=True) if is_taken]
            share = math.prod(signs[qubit] if qubit in taken else 0.5 for qubit in signs)
            if factors := (*own, *((qubit, PAULI_BITS["Z"]) for qubit in taken)):
                yield from rotations_by(angle * share, [PauliProduct(factors)], line)


def true_rotations(body: RecordBlock, turns: int = 1) -> Iterator[tuple[PauliRotations, int]]:
    """Those that are not Clifford gates, each with how often loops repeat it."""
    for instruction in body:
        if isinstance(instruction, Repeat):
            yield from true_rotations(instruction.body, turns * instruction.turns)
        elif isinstance(instruction, PauliRotations) and instruction.products and not is_quarter_turn(instruction):
            yield instruction, turns


def described(rotations: PauliRotations, index: int = 0) -> str:
    letters = {bits: letter for letter, bits in PAULI_BITS.items()}
    axis = "*".join(f"{letters[pauli]}{qubit}" for qubit, pauli in rotations.products[index].factors)
    place = f" on line {rotations.line}" if rotations.line else ""
    return f"the rotation by {rotations.angle / math.pi:.6g} pi about {axis:.60}{place}"


def _turns(gate: Gate) -> Iterable[_Turn]:
    kind = gate.kind
    if kind == Kind.EVOLUTION:
        return _commuting_turns(gate)
    if kind not in PRIMITIVES:
        raise NotCliffordError(f"the {kind.name.lower()} on qubit {_listed(gate)} is given by its entries")
    angles = [_ANY_ANGLE if type(it) is OpenAngle else it for it in gate.values]
    if axis := PRIMITIVES[kind].axis:
        return [(angles[0], axis)]
    if kind in _ROOTS:
        return _with_phase(_ROOTS[kind][0] * math.pi, _ROOTS[kind][1])
    if kind == Kind.GLOBAL_PHASE:
        return [(-2 * angles[0], "")]
    if kind == Kind.U:
        return [*_with_phase(angles[2], "Z"), (angles[0], "Y"), *_with_phase(angles[1], "Z")]
    if kind == Kind.SWAP:
        return [*_with_phase(math.pi / 2, "XX"), (math.pi / 2, "YY"), (math.pi / 2, "ZZ")]
    return _with_phase(PRIMITIVES[kind].phase or angles[0], "Z")


def _with_phase(angle: float, letters: str) -> list[_Turn]:
    """The gate that leaves a state alone where the product is +1."""
    return [(-angle, ""), (angle, letters)]


def _commuting_turns(gate: Gate) -> list[_Turn]:
    terms = hamiltonian_in(gate).terms
    if any((one[0] & other[1] ^ one[1] & other[0]).bit_count() % 2 for one, other in combinations(terms, 2)):
        raise NotCliffordError(f"the evolution on qubit {_listed(gate)} has terms that do not commute")
    places = range(len(gate.targets))
    return [(2 * weight, "".join("_XZY"[x >> at & 1 | (z >> at & 1) << 1] for at in places)) for x, z, weight in terms]


def _listed(gate: Gate) -> str:
    return ", ".join(map(str, (gate.targets + gate.controls + gate.open_controls)[:6]))
