"""Sorts a circuit into few segments, so that every open gate touches a cut between two of them.

A generator commutes with its gate, so it may be read before the gate or after. One cut thus serves two layers.
"""

from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from qlockstep.circuit.gate_table import DIAGONAL_KINDS
from qlockstep.circuit.gates import Gate, GateKind

_Content = TypeVar("_Content")
_Term = TypeVar("_Term")

# The Pauli with which an item commutes on a wire, numbered by its X and its Z. Two that agree on all wires commute.
NO_AXIS, X_AXIS, Z_AXIS, Y_AXIS = range(4)
_AXIS_OF = dict.fromkeys(DIAGONAL_KINDS, Z_AXIS) | dict.fromkeys([GateKind.Y, GateKind.RY, GateKind.RYY], Y_AXIS)
_AXIS_OF |= dict.fromkeys([GateKind.X, GateKind.SX, GateKind.SXDG, GateKind.RX, GateKind.RXX], X_AXIS)


class Item(NamedTuple, Generic[_Content, _Term]):
    """Contents that stay together. `terms` is their generator, if they have open angles."""

    contents: list[_Content]
    axes: dict[int, int]
    terms: Sequence[_Term] = ()


class Segment(NamedTuple, Generic[_Content, _Term]):
    """The `terms` are read at its end."""

    contents: list[_Content]
    terms: list[_Term]


class _Wire(NamedTuple):
    """The last segment that has an item on it, and the first that may take another: before its latest items with one
    axis, and with them.
    """

    axis: int = NO_AXIS
    before: tuple[int, int] = (0, 0)
    last: int = 0
    free: int = 0


def axes_of(gate: Gate) -> dict[int, int]:
    axes = dict.fromkeys(gate.targets, _AXIS_OF.get(gate.kind, NO_AXIS))
    return axes | dict.fromkeys(gate.controls + gate.open_controls, Z_AXIS)


def segments(items: Iterable[Item[_Content, _Term]]) -> list[Segment[_Content, _Term]]:
    found: list[Segment[_Content, _Term]] = [Segment([], [])]
    wires: dict[int, _Wire] = {}
    unused = _Wire()
    for contents, axes, terms in items:
        cut = place = 0
        for wire, axis in axes.items():
            own = wires.get(wire, unused)
            if not axis or axis != own.axis:
                own = wires[wire] = _Wire(axis, own[2:], own.last, own.free)
            cut, place = max(cut, own.before[0]), max(place, own.before[1])
        if place == len(found):
            found.append(Segment([], []))
        found[place].contents.extend(contents)
        found[cut].terms.extend(terms)
        free = cut + 1 if terms else place
        for wire in axes:
            own = wires[wire]
            wires[wire] = _Wire(own.axis, own.before, max(own.last, place), max(own.free, free))
    return found
