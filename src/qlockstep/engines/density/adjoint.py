"""The adjoint method on a density matrix.

The weights of the outputs go back through the transposed maps. Noise cannot be undone, so the state at each cut comes
from a copy at an earlier one. How many copies there are changes the time, and no bit.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from math import comb
from typing import NamedTuple, TypeAlias

import numpy as np

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.modifiers import inverse, moved
from qlockstep.circuit.open_angles import is_open
from qlockstep.engines.adjoint.cuts import NO_AXIS, Z_AXIS, Item, axes_of, segments
from qlockstep.engines.adjoint.generators import OwnAngles, Term
from qlockstep.engines.density.operations import RealMatrix
from qlockstep.engines.density.placing import Layout
from qlockstep.engines.density.stages import ComplexGates, Maps, Stage
from qlockstep.engines.tiles.state import CpuState

_MAPS_AT_ONCE = 1 << 14


class _Map(NamedTuple):
    """A gate's qubit q has bits 2q and 2q + 1."""

    action: Gate | RealMatrix
    bits: tuple[int, ...]
    guarded: int
    values: int


_Content: TypeAlias = _Map | ComplexGates


class Cut(NamedTuple):
    """`forward` leads here from the cut before, and `backward` from here to that. `guards` are those of the terms."""

    forward: list[Stage]
    backward: list[Stage]
    terms: list[Term]
    guards: list[tuple[int, int]]


class _Guarded(NamedTuple):
    term: Term
    guard: tuple[int, int]


def cuts_of(layout: Layout, own: OwnAngles) -> list[Cut]:
    """For a layout without loops, of gates that `own.rotations` has given. The last cut is the end."""
    cuts, live, every_bit = list[Cut](), 0, (1 << layout.bits) - 1
    for contents, guarded in segments(_items(layout, own)):
        forward = _stages(contents, live, layout.bits)
        backward = _stages(map(_transposed, reversed(contents if cuts else [])), every_bit, layout.bits)
        cuts.append(Cut(forward, backward, [it.term for it in guarded], [it.guard for it in guarded]))
        live = _live_after(contents, live, every_bit)
    return cuts


def states_backwards(
    cuts: int, zero: Callable[[], CpuState], advance: Callable[[CpuState, int], None], spare: int
) -> Iterator[CpuState]:
    """The state at each cut, from the last. Each is dropped before the next comes. `advance` leads one to a cut."""
    copies: list[tuple[int, CpuState]] = []
    for wanted in reversed(range(cuts)):
        if copies and copies[-1][0] == wanted:
            yield copies.pop()[1]
            continue
        reached, state = (copies[-1][0], copies[-1][1].copy()) if copies else (-1, zero())
        while reached < wanted:
            stride = _stride(wanted - reached, spare - len(copies))
            for index in range(reached + 1, reached + stride + 1):
                advance(state, index)
            reached += stride
            if reached < wanted:
                copies.append((reached, state.copy()))
        yield state
        del state


def _stride(steps: int, spare: int) -> int:
    """The steps to the next copy that make the fewest steps in all (Griewank, 1992)."""

    def reach(copies: int, repeats: int) -> int:
        """The most steps that can be taken back, if none runs more often than `repeats`."""
        return comb(copies + 1 + repeats, repeats) - 1 if repeats > 0 else 0

    repeats = next(repeats for repeats in count(1) if reach(spare, repeats) >= steps)
    return max(reach(spare, repeats - 2) + 1, steps - reach(spare - 1, repeats))


def _items(layout: Layout, own: OwnAngles) -> Iterator[Item[_Content, _Guarded]]:
    for stage in layout.stages:
        if isinstance(stage, ComplexGates):
            yield Item([stage], dict.fromkeys(range(layout.bits), NO_AXIS))
            continue
        assert isinstance(stage, Maps)
        gates = iter(moved(stage.gates, stage.slots))
        for matrix, bits, guarded, values in stage.maps:
            axes, terms = {bit: Z_AXIS for bit in range(guarded.bit_length()) if guarded >> bit & 1}, []
            action = next(gates) if matrix is None else matrix
            if isinstance(action, Gate):
                axes |= {2 * qubit + side: axis for qubit, axis in axes_of(action).items() for side in (0, 1)}
                terms = [_Guarded(term, (guarded, values)) for term in own.generator(action)] if is_open(action) else []
            else:
                axes |= dict.fromkeys(bits, NO_AXIS)
            yield Item([_Map(action, bits, guarded, values)], axes, terms)


def _transposed(content: _Content) -> _Content:
    if isinstance(content, ComplexGates):
        return ComplexGates(0, [partial(_undoing, part) for part in reversed(content.parts)])
    action = content.action
    return content._replace(action=inverse([action])[0] if isinstance(action, Gate) else np.ascontiguousarray(action.T))


def _undoing(part: Callable[[], list[Gate]]) -> list[Gate]:
    return inverse(part())


def _live_after(contents: list[_Content], live: int, every_bit: int) -> int:
    for content in contents:
        live |= every_bit if isinstance(content, ComplexGates) else sum(1 << bit for bit in content.bits)
    return live


def _stages(contents: Iterable[_Content], live: int, bits: int) -> list[Stage]:
    stages: list[Stage] = []
    for content in contents:
        if isinstance(content, ComplexGates):
            stages.append(ComplexGates(live, content.parts))
        else:
            if not isinstance(stage := stages[-1] if stages else None, Maps) or len(stage.maps) == _MAPS_AT_ONCE:
                stages.append(stage := Maps(live, slots={qubit: qubit for qubit in range(bits // 2)}))
            if isinstance(content.action, Gate):
                stage.gates.append(content.action)
            stage.maps.append((None if isinstance(content.action, Gate) else content.action, *content[1:]))
        live = _live_after([content], live, (1 << bits) - 1)
    return stages
