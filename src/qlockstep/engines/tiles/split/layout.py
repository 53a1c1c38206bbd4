"""Which qubit sits at which position, and the moves that change it. All ranks come to the same decisions."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from qlockstep.circuit.gates import MAX_MATRIX_QUBITS
from qlockstep.kernels import _native

# These number the lanes of a SIMD word, and never move.
_PINNED = 4
# Room for the targets of any pass.
MIN_SLICE_QUBITS = _PINNED + MAX_MATRIX_QUBITS
# A pass over a state this many qubits smaller than a slice is worth an exchange to share it out.
_BALANCED_FROM = 2


def can_split(qubits: int, rank_bits: int, widest_evolution: int = 0) -> bool:
    """A slice must also be able to take in all rank qubits at once, and all targets of an evolution."""
    return qubits - rank_bits >= max(MIN_SLICE_QUBITS, _PINNED + max(rank_bits, widest_evolution))


class Swap(NamedTuple):
    """Swaps pairs of a position in the slice and a bit of the rank. Only the `carried` positions may also be 1."""

    pairs: Sequence[tuple[int, int]]
    carried: int

    @property
    def amplitudes(self) -> int:
        return (1 << len(self.pairs)) - 1 << self.carried.bit_count()


class Flip(NamedTuple):
    """Flips the mask `rank_bits` where the position in the mask `control` is 1, or everywhere if that is empty."""

    rank_bits: int
    control: int
    carried: int

    @property
    def amplitudes(self) -> int:
        return 1 << self.carried.bit_count()


class Clone(Flip):
    """Sends what a flip would, but the rank whose bit is 0 keeps its own amplitudes."""


Exchange = Swap | Flip


class Layout:
    """`qubits` has the qubit at each position. `live` is the mask of the qubits that may be 1."""

    def __init__(self, qubits: int, rank_bits: int) -> None:
        self.qubits = list(range(qubits))
        self.slice_bits = qubits - rank_bits
        self.live = 0

    def copy(self) -> "Layout":
        copied = Layout(len(self.qubits), len(self.qubits) - self.slice_bits)
        copied.qubits, copied.live = self.qubits.copy(), self.live
        return copied

    def positions(self, qubits: int) -> int:
        return sum((qubits >> qubit & 1) << position for position, qubit in enumerate(self.qubits))

    def rank_values(self, rank: int) -> int:
        """The mask of the qubits that are 1 throughout this rank's slice."""
        return sum((rank >> bit & 1) << qubit for bit, qubit in enumerate(self.qubits[self.slice_bits :]))

    def for_program(self, program: _native.Program) -> Iterator[Swap | range]:
        """Swaps, and the passes that can run between them."""
        masks = _native.pass_masks(program)
        needs = [targets | self._sleepers(live, targets, program.live_after) for live, targets in masks]
        yield from self._serve(needs, [live for live, _ in masks])
        self.live = program.live_after

    def for_products(self, x_masks: Sequence[int]) -> Iterator[Exchange | list[int]]:
        """Exchanges, and the indices of the Pauli products that can be summed between them.

        An X mask that no slice can hold is summed between two equal flips, which fold its rank qubits into one other.
        """
        outside, room = self._outside(), self.slice_bits - _PINNED
        narrow, wide = defaultdict(list), []
        for index, x in enumerate(x_masks):
            if (x >> _PINNED).bit_count() > room:
                wide.append(index)
            else:
                narrow[x].append(index)
        # In this order, masks with the same high qubits follow each other, as do those of neighbouring qubits.
        masks = sorted(narrow, key=lambda x: (bool(x & outside), x))
        for move in self._serve(masks, [self.live] * len(masks)):
            yield move if isinstance(move, Swap) else [index for i in move for index in narrow[masks[i]]]

        by_flip = defaultdict(list)
        for index in wide:
            rank_bits, inside = divmod(self.positions(x_masks[index]), 1 << self.slice_bits)
            by_flip[rank_bits, 1 << inside.bit_length() >> 1].append(index)
        for (rank_bits, control), indices in by_flip.items():
            flip = Flip(rank_bits, control, self._carried() & ~control)
            yield from (flip, indices, flip)

    def for_sum(self, x_masks: Sequence[int]) -> Iterator[Exchange | list[int]]:
        """The same, for products that are applied to the state."""
        self.live = (1 << len(self.qubits)) - 1
        return self.for_products(x_masks)

    def for_preparation(self, qubits: int) -> Iterator[Clone]:
        """Gives every rank the amplitudes in which the prepared qubits are 0."""
        self.live &= ~qubits
        for bit, qubit in enumerate(self.qubits[self.slice_bits :]):
            if qubits >> qubit & 1:
                yield Clone(1 << bit, 0, self._carried())
        self.live |= qubits

    def for_collapse(self, qubit: int, outcome: int, reset: bool) -> Iterator[Swap]:
        """Only the reset of a 1 moves amplitudes."""
        if reset and outcome and (position := self.qubits.index(qubit)) >= self.slice_bits:
            yield from self._swap([(self.slice_bits - 1, position)])
        if reset or not outcome:
            self.live &= ~(1 << qubit)

    def restore_ranks(self) -> Iterator[Swap]:
        """Puts the highest qubits back on the ranks, in order. One on a wrong bit of the rank takes a second swap."""
        while wrong := [home for home in range(self.slice_bits, len(self.qubits)) if self.qubits[home] != home]:
            spare = (place for place in reversed(range(self.slice_bits)) if self.qubits[place] < self.slice_bits)
            places = ((self.qubits.index(home), home) for home in wrong)
            yield from self._swap([(place if place < self.slice_bits else next(spare), home) for place, home in places])

    def restore_slice(self) -> list[int]:
        """Follows `restore_ranks`. Returns the position that each qubit of the slice has had until now."""
        positions = list(map(self.qubits.index, range(self.slice_bits)))
        self.qubits.sort()
        return positions

    def _sleepers(self, live: int, targets: int, live_after: int) -> int:
        """Qubits that have yet to wake, if they are worth keeping in the slice. Each idles half the ranks."""
        is_large = (live | targets).bit_count() >= self.slice_bits - _BALANCED_FROM
        has_others = ((live & ~targets) >> _PINNED).bit_count() >= len(self.qubits) - self.slice_bits
        return live_after & ~live if is_large and has_others else 0

    def _serve(self, needs: Sequence[int], lives: Sequence[int]) -> Iterator[Swap | range]:
        """Each need is a mask of qubits that must be in the slice together."""
        uses = [[turn for turn, need in enumerate(needs) if need >> qubit & 1] for qubit in range(len(self.qubits))]
        first, outside = 0, self._outside()
        for turn, need in enumerate(needs):
            if need & outside:
                if first < turn:
                    yield range(first, turn)
                self.live = lives[turn]
                next_use = [own[i] if (i := bisect_left(own, turn)) < len(own) else len(needs) for own in uses]
                yield from self._evict(next_use, len(needs))
                first, outside = turn, self._outside()
        if first < len(needs):
            yield range(first, len(needs))

    def _evict(self, next_use: Sequence[int], never: int) -> Iterator[Swap]:
        """Puts off the next swap for as long as any choice can, and moves the fewest qubits that do so."""
        bits, qubits = self.slice_bits, self.qubits
        rank_places = range(bits, len(qubits))
        horizon = sorted(next_use[_PINNED:])[-len(rank_places)]
        needed = [place for place in rank_places if next_use[qubits[place]] < horizon]
        idle = [place for place in range(_PINNED, bits) if next_use[qubits[place]] >= horizon]
        # A qubit that ends on its own bit of the rank need not be restored. High positions are copied in longer runs.
        homeward = {qubits[place]: place for place in idle if qubits[place] in needed and horizon == never}
        others = sorted(set(idle) - set(homeward.values()), key=lambda place: (next_use[qubits[place]], place))
        yield from self._swap([(homeward[home] if home in homeward else others.pop(), home) for home in needed])

    def _swap(self, pairs: Iterable[tuple[int, int]]) -> Iterator[Swap]:
        """Two qubits that are both 0 change places for free."""
        qubits, moved, carried = self.qubits, [], self._carried()
        for inner, outer in pairs:
            qubits[inner], qubits[outer] = qubits[outer], qubits[inner]
            if self.live & (1 << qubits[inner] | 1 << qubits[outer]):
                moved.append((inner, outer - self.slice_bits))
                carried &= ~(1 << inner)
        if moved:
            yield Swap(moved, carried)

    def _outside(self) -> int:
        return self.rank_values(-1)

    def _carried(self) -> int:
        return self.positions(self.live) % (1 << self.slice_bits)
