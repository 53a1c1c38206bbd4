"""Orders a circuit so that qubits wake late. On the way back they fall asleep early, and each halves the work.

Where a qubit is still 0, the image's other half never meets the state. But each stage has cuts of its own, so this
does not always pay.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.wires import bits_of, roles_of
from qlockstep.engines.adjoint.cuts import Z_AXIS, Item, segments
from qlockstep.engines.adjoint.generators import Term

# The kernels read runs of these qubits, awake or not.
_LOWEST = 0b11111
# Qubits that fall asleep between two stages, and those that the first stage has at least.
_STRIDES = (2, 3, 4)
_LEAST_AWAKE = 11
# In multiply-adds for each amplitude: a pass of gates, a gate, a pass of sums and a sum. Then a call, once.
_PASS, _GATE, _READING, _SUM, _CALL = 24, 1, 12, 1.5, 3e5
_PASS_QUBITS, _READING_QUBITS = 10, 7


class Stretch(NamedTuple):
    """The `terms` are read at its end. Until then, only the qubits in the mask `awake` have left 0."""

    gates: list[Gate]
    terms: list[Term]
    awake: int


def stretches(items: Sequence[Item[Gate, Term]], qubits: int, prepared: int) -> list[Stretch]:
    every = (1 << qubits) - 1
    whole = [Stretch(*segment, every) for segment in segments(items)]
    if qubits < _LEAST_AWAKE + _STRIDES[0]:
        return whole
    needs = _needs(items, prepared | _LOWEST)
    sleepers = _last_to_wake(needs, qubits - _LEAST_AWAKE)
    return min([whole, *(_in_stages(items, needs, sleepers, stride, every) for stride in _STRIDES)], key=_work)


def _needs(items: Sequence[Item[Gate, Term]], awake: int) -> list[int]:
    """For each item, the mask of the qubits that it or its past wakes."""
    on_wire: dict[int, int] = {}
    needs = []
    for _, axes, _ in items:
        own = 0
        for wire, axis in axes.items():
            own |= on_wire.get(wire, 0) | (axis != Z_AXIS) << wire
        on_wire.update(dict.fromkeys(axes, own))
        needs.append(own & ~awake)
    return needs


def _last_to_wake(needs: list[int], most: int) -> list[int]:
    """As masks. Each has the fewest items in its future, of those that the earlier ones leave."""
    found: list[int] = []
    while len(found) < most and (asleep := reduce(or_, needs, 0)):
        found.append(
            min((1 << qubit for qubit in bits_of(asleep)), key=lambda own: sum(map(own.__and__, needs)) // own)
        )
        needs = [own for own in needs if not own & found[-1]]
    return found


def _in_stages(
    items: Sequence[Item[Gate, Term]], needs: list[int], sleepers: list[int], stride: int, awake: int
) -> list[Stretch]:
    found: list[Stretch] = []
    rest = list(zip(items, needs, strict=True))
    for first in range(0, len(sleepers) + 1, stride):
        is_last = first + stride > len(sleepers)
        falling = sum(sleepers[first : first + stride])
        stage = [item for item, own in rest if is_last or own & falling]
        found[:0] = [Stretch(*segment, awake) for segment in segments(stage)]
        rest, awake = [(item, own) for item, own in rest if not own & falling], awake & ~falling
    return found


def _work(found: list[Stretch]) -> float:
    work = 0.0
    for index, (gates, terms, awake) in enumerate(found):
        each = 0.0
        if index and gates:
            flipped = {qubit for gate in gates for qubit in roles_of(gate)[0] if 1 << qubit > _LOWEST}
            each += _PASS * _passes(len(flipped), _PASS_QUBITS) + _GATE * len(gates)
        if terms:
            masks = {term.x for term in terms}
            each += _READING * _passes(sum(mask > _LOWEST for mask in masks), _READING_QUBITS) + _SUM * len(masks)
        work += each * (2 << awake.bit_count()) + 2 * _CALL * bool(each)
    return work


def _passes(qubits: int, in_each: int) -> int:
    return max(-(-qubits // in_each), 1)
