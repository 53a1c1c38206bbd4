"""Finds the rotations about Pauli strings in a list of gates, so that no cut falls inside one."""

from collections.abc import Sequence

from qlockstep.circuit.gate_table import INVERSE_KINDS
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.open_angles import is_open
from qlockstep.circuit.wires import bits_of
from qlockstep.engines.adjoint.cuts import NO_AXIS, X_AXIS, Y_AXIS, Z_AXIS, Item, axes_of
from qlockstep.engines.adjoint.generators import OwnAngles, Term

# For a gate C and each Pauli P, the Pauli and the sign of C^-1 P C.
_IMAGES = {
    GateKind.H: {X_AXIS: (Z_AXIS, 1), Z_AXIS: (X_AXIS, 1), Y_AXIS: (Y_AXIS, -1)},
    GateKind.S: {X_AXIS: (Y_AXIS, -1), Y_AXIS: (X_AXIS, 1)},
    GateKind.SDG: {X_AXIS: (Y_AXIS, 1), Y_AXIS: (X_AXIS, -1)},
    GateKind.SX: {Z_AXIS: (Y_AXIS, 1), Y_AXIS: (Z_AXIS, -1)},
    GateKind.SXDG: {Z_AXIS: (Y_AXIS, -1), Y_AXIS: (Z_AXIS, 1)},
}
# Each further term is compared with all of these.
_MOST_JOINED_TERMS = 32


def items_of(gates: Sequence[Gate], own: OwnAngles) -> list[Item[Gate, Term]]:
    """For gates that `own.rotations` has given."""
    items: list[Item[Gate, Term]] = []
    index = 0
    while index < len(gates):
        gate, index = gates[index], index + 1
        if not is_open(gate):
            items.append(Item([gate], axes_of(gate)))
            continue
        first, terms = index - 1, own.generator(gate)
        while items and not items[-1].terms and index < len(gates) and _undoes(gates[index], gates[first - 1]):
            terms = [_before(gates[first - 1], term) for term in terms]
            items.pop()
            first, index = first - 1, index + 1
        item = Item(list(gates[first:index]), _axes(terms), terms)
        if items and _may_join(items[-1], item):
            earlier = items.pop()
            terms = [*earlier.terms, *terms]
            item = Item(earlier.contents + item.contents, _axes(terms), terms)
        items.append(item)
    return items


def _undoes(later: Gate, gate: Gate) -> bool:
    kind, targets, _, controls, open_controls = gate
    is_known = len(controls) == 1 if kind == GateKind.X else kind in _IMAGES and not controls
    return (
        is_known
        and not open_controls
        and later[:2] + later[3:] == (INVERSE_KINDS.get(kind, kind), targets, controls, ())
    )


def _letter(term: Term, qubit: int) -> int:
    return term.x >> qubit & 1 | (term.z >> qubit & 1) << 1


def _before(gate: Gate, term: Term) -> Term:
    (x, z, weight, slot), (target,) = term, gate.targets
    if gate.controls:
        (control,) = gate.controls
        flips, reads = x >> control & 1, z >> target & 1
        is_negated = flips and reads and x >> target & 1 == z >> control & 1
        return Term(x ^ flips << target, z ^ reads << control, -weight if is_negated else weight, slot)
    letter = _letter(term, target)
    image, sign = _IMAGES[gate.kind].get(letter, (letter, 1))
    change = letter ^ image
    return Term(x ^ (change & 1) << target, z ^ change >> 1 << target, sign * weight, slot)


def _axes(terms: Sequence[Term]) -> dict[int, int]:
    axes: dict[int, int] = {}
    for term in terms:
        for qubit in bits_of(term.x | term.z):
            letter = _letter(term, qubit)
            axes[qubit] = letter if axes.get(qubit, letter) == letter else NO_AXIS
    return axes


def _may_join(earlier: Item[Gate, Term], later: Item[Gate, Term]) -> bool:
    """Such as XX and YY, which commute although their letters differ."""
    return (
        0 < len(earlier.terms) < _MOST_JOINED_TERMS
        and earlier.axes.keys() == later.axes.keys()
        and not any((a.x & b.z ^ a.z & b.x).bit_count() % 2 for a in earlier.terms for b in later.terms)
    )
