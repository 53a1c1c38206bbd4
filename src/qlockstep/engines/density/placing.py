"""Gives each wire its bits of the index for as long as it is used, and turns the operations into stages.

A qubit has an even bit and the next, for X and for Z. A classical wire has one, but never bit 0. While a bit is free,
the state is 0 wherever it is 1, and the kernels pass over that part if they are told.
"""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from qlockstep.circuit.channels import FROM_PAULIS, RESET
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.model import Prepare, PrepareMixed
from qlockstep.engines import work
from qlockstep.engines.density.operations import SET_TO, Guard, Loop, Measuring, Narrowing, Operation, RealMatrix
from qlockstep.engines.density.ordering import last_uses
from qlockstep.engines.density.stages import ComplexGates, Maps, Stage, Turns
from qlockstep.engines.density.wide import complex_gates

_MAX_MAP_BITS = 4
_MAPS_AT_ONCE = 1 << 14
# A new stage takes a pass of its own, which the smaller state only repays from about this many bits.
_LEAST_BITS_TO_SHRINK = 18
# Guesses, for the work: the turns of a loop, and the blocks that a wide operation is worth for each wire.
_TURNS = 30
_WIDE_BLOCKS = 2

_TRACE_OUT = np.diag([1.0, 0, 0, 0])
_OUTCOMES = np.array([[0.5, 0, 0.5, 0], [0.5, 0, -0.5, 0]])
PROJECTORS = [np.outer([1, 0, sign, 0], [0.5, 0, sign / 2, 0]) for sign in (1, -1)]
_MEASURE = np.block([[projector, projector] for projector in PROJECTORS])
# On bits 0 and 1 and a third, it swaps the first and the last.
_SWAP_PART = np.eye(8)[[0, 4, 2, 6, 1, 5, 3, 7]]


class Layout:
    """In the end, `places` has the bits of the outputs. `numbers_met` adds up the state's size at each block.

    One that `resumes` finds the outputs in a state already, and in their order.
    """

    def __init__(self, operations: Sequence[Operation], outputs: Sequence[int], resumes: bool = False) -> None:
        self.stages: list[Stage] = []
        self.places: dict[int, tuple[int, ...]] = {}
        self.bits = 2
        self.numbers_met = 0.0
        self.has_open_wide_gate = False
        self._taken = self._live = 0
        self._repeats = 1.0
        self._last_block: dict[int, object] = {}
        if resumes:
            self._wake(outputs)
            self.stages.clear()
        self._place_all(operations, set(outputs))
        self._wake(outputs)

    def as_matrix(self, wires: Sequence[int]) -> list[int]:
        """Makes the amplitudes the entries of these qubits' matrix. Returns the qubits of its column, then its row."""
        places = [list(self.places[wire]) for wire in wires]
        if self._taken & 1:
            spare = self._free_bit()
            self._map(_SWAP_PART, (0, 1, spare))
            places = [[bit or spare for bit in own] for own in places]
        pairs = [(column - 1, row - 1) for column, row in places]
        self._complex_stage().parts.append([Gate(GateKind.MATRIX, pair, FROM_PAULIS) for pair in pairs].copy)
        self.numbers_met += len(pairs) * work.two_to(2 * len(pairs) + 1)
        return [pair[side] for side in (0, 1) for pair in pairs]

    def _place_all(self, operations: Sequence[Operation], lasting: Collection[int]) -> None:
        ending: dict[int, list[int]] = {}
        for wire, index in last_uses(operations).items():
            if wire not in lasting:
                ending.setdefault(index, []).append(wire)
        for index, operation in enumerate(operations):
            action, ends = operation.action, ending.get(index, [])
            if isinstance(action, Measuring) and not operation.guard and ends == [action.qubit]:
                self._narrow(action.qubit, action.clbit, _OUTCOMES)
                continue
            if isinstance(action, Narrowing):
                self._narrow(action.qubit, action.wire, np.eye(4)[list(action.paulis)])
                continue
            self._wake(operation.wires)
            self._place(operation)
            for wire in ends:
                self._map(_TRACE_OUT if wire >= 0 else SET_TO[0], self.places[wire])
                self._taken &= ~_mask(self.places.pop(wire))

    def _place(self, operation: Operation) -> None:
        action, changed, guard, wires = operation
        bits = self.places[changed[0]]
        if len(changed) > 1:
            bits = tuple([bit for wire in changed for bit in self.places[wire]])
        if isinstance(action, Loop):
            self._loop(action, changed)
        elif len(bits) > _MAX_MAP_BITS or isinstance(action, Prepare | PrepareMixed):
            self._wide(operation)
        elif isinstance(action, Measuring):
            self._map(_MEASURE, bits, guard)
        elif not isinstance(action, Gate):
            assert not isinstance(action, Narrowing)
            self._map(action, bits, guard)
        elif action.kind == GateKind.CHANNEL:
            self._map(channel_in(action).matrix, bits, guard)
        else:
            stage = self._map(None, bits, guard)
            stage.gates.append(action)
            for wire in changed:
                stage.slots[wire] = self.places[wire][0] // 2
        if len(wires) > 1:
            block = frozenset(changed), guard
            if any(self._last_block.get(wire) != block for wire in changed):
                self._last_block.update(dict.fromkeys(changed, block))
                self._count_blocks(1)

    def _count_blocks(self, blocks: float) -> None:
        self.numbers_met += blocks * self._repeats * work.two_to(self._taken.bit_count())

    def _wake(self, wires: Sequence[int]) -> None:
        for wire in wires:
            if wire not in self.places:
                if wire < 0:
                    bits: tuple[int, ...] = (self._free_bit(),)
                else:
                    first = _lowest(~(self._taken | self._taken >> 1) & _even_bits(self.bits))
                    bits = first, first + 1
                # For a classical wire this changes nothing, but lets a guard read it.
                self._map(RESET if wire >= 0 else SET_TO[0], bits)
                self.places[wire] = bits
                self._taken |= _mask(bits)

    def _free_bit(self) -> int:
        """One beside a bit that is taken, if there is any, so that pairs stay free."""
        taken, even = self._taken, _even_bits(self.bits)
        beside = (taken & even) << 1 | taken >> 1 & even
        return _lowest(beside & ~taken & ~1 or ~taken & ~1)

    def _map(self, matrix: RealMatrix | None, bits: tuple[int, ...], guard: Guard = ()) -> Maps:
        stage = self.stages[-1] if self.stages else None
        may_shrink = (self._live & ~self._taken).bit_count() > 1 and self._live.bit_count() >= _LEAST_BITS_TO_SHRINK
        if not isinstance(stage, Maps) or len(stage.maps) == _MAPS_AT_ONCE or (may_shrink and matrix is None):
            self._live &= self._taken
            self.stages.append(stage := Maps(self._live))
        guarded = values = 0
        for wire, value in guard:
            guarded |= 1 << self.places[wire][0]
            values |= value << self.places[wire][0]
        stage.maps.append((matrix, bits, guarded, values))
        for bit in bits:
            self._live |= 1 << bit
        self.bits = max(self.bits, self._live.bit_length())
        return stage

    def _narrow(self, qubit: int, wire: int, rows: RealMatrix) -> None:
        """A new classical wire takes over the bit of Z, and the qubit ends."""
        self._wake([qubit])
        x_bit, z_bit = self.places.pop(qubit)
        matrix = np.zeros((4, 4))
        matrix[::2] = rows
        self._map(matrix, (x_bit, z_bit))
        self.places[wire] = (z_bit,)
        self._taken ^= 1 << x_bit

    def _wide(self, operation: Operation) -> None:
        places = {wire: self.places[wire] for wire in operation.wires}
        own = _mask([bit for bits in places.values() for bit in bits])
        spare = _lowest(self._taken & ~own or ~own) if own & 1 else 0
        if spare:
            self._map(_SWAP_PART, (0, 1, spare))
        on_amplitudes = {wire: tuple((bit or spare) - 1 for bit in bits) for wire, bits in places.items()}
        self._complex_stage().parts.append(partial(complex_gates, operation, on_amplitudes))
        if spare:
            # The spare bit may be a free one, and must stay live until the swap is undone.
            taken, self._taken = self._taken, self._taken | 1 << spare
            self._map(_SWAP_PART, (0, 1, spare))
            self._taken = taken
        if isinstance(gate := operation.action, Gate) and isinstance(gate.values, tuple):
            self.has_open_wide_gate |= not all(isinstance(angle, int | float) for angle in gate.values)
        self._count_blocks(_WIDE_BLOCKS * len(operation.changed))

    def _complex_stage(self) -> ComplexGates:
        if not isinstance(stage := self.stages[-1] if self.stages else None, ComplexGates):
            self.stages.append(stage := ComplexGates(self._live))
        return stage

    def _loop(self, loop: Loop, wires: Collection[int]) -> None:
        outer, self.stages = self.stages, []
        running = _mask(self.places[loop.running])
        others = _mask([bits[0] for wire, bits in self.places.items() if wire < 0]) ^ running
        self._repeats *= _TURNS
        self._place_all(loop.body, set(wires))
        self._repeats /= _TURNS
        outer.append(Turns(self.stages, running, others, loop.source))
        self.stages = outer


def _mask(bits: Sequence[int]) -> int:
    return sum(1 << bit for bit in bits)


def _lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def _even_bits(bits: int) -> int:
    """Up to past these bits."""
    return (1 << 2 * (bits // 2 + 2)) // 3
