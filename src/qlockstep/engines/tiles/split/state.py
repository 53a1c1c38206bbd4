"""A state whose slices lie on several ranks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.interface import Amplitudes
from qlockstep.engines.tiles.marginals import summed
from qlockstep.engines.tiles.split.courier import PIECE_BYTES, Courier
from qlockstep.engines.tiles.split.layout import Exchange, Flip, Layout, Swap
from qlockstep.engines.tiles.split.slices import Slice
from qlockstep.kernels import _native


def buffer_bytes(slice_qubits: int) -> int:
    """What a rank needs beside its slice: two pieces, and two lists of the blocks' sums."""
    return 2 * PIECE_BYTES + (16 << slice_qubits - _native.BLOCK_BITS)


@dataclass(frozen=True, slots=True)
class SplitState:
    """Implements `State`. Every rank makes the same calls, and gets the same answers apart from the statevector.

    That is the whole on rank 0 if the state `gathers`, and otherwise the rank's own slice.
    """

    own: Slice
    layout: Layout
    courier: Courier
    gathers: bool

    @classmethod
    def zero(
        cls,
        kind: type[Slice],
        courier: Courier,
        gathers: bool,
        qubits: int,
        allocated_qubits: int,
        single: bool,
        simd: str,
        threads: int,
    ) -> "SplitState":
        rank, layout = courier.ranks.rank, Layout(qubits, courier.ranks.size.bit_length() - 1)
        allocated = allocated_qubits if gathers and not rank else layout.slice_bits
        own = kind.zero(layout.slice_bits, allocated, single, simd, threads)
        if rank:
            own.unpack(0, 0, np.zeros(1, courier.dtype))
        return cls(own, layout, courier, gathers)

    @property
    def noise_weight(self) -> float:
        return self.own.state.noise_weight

    def copy(self) -> "SplitState":
        try:
            own = self.own.copy()
        except MemoryError:
            own = None
        if not all(self.courier.ranks.share(own is not None)) or own is None:
            raise MemoryError("some rank has no room for a copy")
        return SplitState(own, self.layout.copy(), self.courier, self.gathers)

    def run(self, program: _native.Program, progress: Callable[[float], None] | None) -> None:
        layout = self.layout
        for move in layout.for_program(program):
            if isinstance(move, Swap):
                self.courier.exchange(self.own, move)
            else:
                values = layout.rank_values(self._rank)
                part = _native.Slice(program, layout.qubits[: layout.slice_bits], values, move.start, move.stop)
                self.own.run(program, part, progress and partial(_report, progress, move, program.passes))

    def prepare(self, positions: Sequence[int], amplitudes: NDArray[np.complex128]) -> None:
        layout, bits = self.layout, self.layout.slice_bits
        self._exchange(layout.for_preparation(sum(1 << qubit for qubit in positions)))
        places = list(map(layout.qubits.index, positions))
        own_entries = tuple(slice(None) if place < bits else self._rank >> place - bits & 1 for place in places[::-1])
        entries = amplitudes.reshape((2,) * len(places))[own_entries].flatten()
        self.own.state.prepare([place for place in places if place < bits], entries)

    def outcome_weights(self, position: int) -> tuple[float, float]:
        self._restore()
        bits = self.layout.slice_bits
        if position < bits:
            zero, one = map(_fold, self.courier.summed(self.own.block_weights(position)).reshape(2, -1))
            return zero, one
        # With the slice's top qubit as the one that is measured, the sums of all blocks come in order.
        rank_bit = 1 << position - bits
        own = np.array([_fold(self.courier.summed(self.own.block_weights(bits - 1), skipped_bits=rank_bit))])
        theirs = np.empty(1)
        self.courier.ranks.trade(self._rank ^ rank_bit, own, theirs)
        return (theirs.item(), own.item()) if self._rank & rank_bit else (own.item(), theirs.item())

    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None:
        layout = self.layout
        self._exchange(layout.for_collapse(position, outcome, reset))
        if (place := layout.qubits.index(position)) < layout.slice_bits:
            self.own.state.collapse(place, outcome, weight, reset)
        else:
            is_kept = self._rank >> place - layout.slice_bits & 1 == outcome
            self.own.rescale(1 / math.sqrt(weight) if is_kept else 0.0)

    def sample(self, qubits: int, shots: int, seed: int, place: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        self._restore()
        ranks, sampler = self.courier.ranks, self.own.sampler()
        own = sampler.draw(ranks.share(sampler.total), ranks.rank, qubits, shots, seed, place)
        own[::2] |= np.uint64(self.layout.rank_values(ranks.rank) & qubits)
        drawn = np.concatenate(ranks.share(own))
        indices, where = np.unique(drawn[::2], return_inverse=True)
        tallies = np.zeros_like(indices)
        np.add.at(tallies, where, drawn[1::2])
        return indices, tallies

    def pauli_expectations(self, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        values, flip = np.zeros(len(x_masks)), None
        for move in self.layout.for_products(x_masks):
            if isinstance(move, list):
                signs, xs, zs = zip(*(self._on_slice(x_masks[i], z_masks[i], flip) for i in move), strict=True)
                values[move] = signs * self.own.state.pauli_expectations(xs, zs)
            else:
                self.courier.exchange(self.own, move)
                flip = move if isinstance(move, Flip) and flip is None else None
        return self.courier.summed(values)

    def add_products(
        self, x_masks: Sequence[int], z_masks: Sequence[int], weights: Sequence[float], receiving: int
    ) -> None:
        layout, flip = self.layout, None
        for move in layout.for_sum(x_masks):
            if not isinstance(move, list):
                self.courier.exchange(self.own, move)
                flip = move if isinstance(move, Flip) and flip is None else None
                continue
            signs, xs, zs = zip(*(self._on_slice(x_masks[i], z_masks[i], flip) for i in move), strict=True)
            place, value = layout.qubits.index(receiving), 1
            if flip and place >= layout.slice_bits:
                # The flip has added its control to that bit of the rank.
                place, value = flip.control.bit_length() - 1, 1 ^ self._rank >> place - layout.slice_bits & 1
            own_weights = [sign * weights[index] for sign, index in zip(signs, move, strict=True)]
            self.own.state.add_products(xs, zs, own_weights, place, value)

    def expectations_within(self, live: int, x_masks: Sequence[int], z_masks: Sequence[int]) -> NDArray[np.float64]:
        return self.pauli_expectations(x_masks, z_masks)

    def amplitudes_at(self, indices: NDArray[np.int64]) -> Amplitudes:
        placed = np.zeros_like(indices)
        for position, qubit in enumerate(self.layout.qubits):
            placed |= (indices >> qubit & 1) << position
        owners, places = np.divmod(placed, 1 << self.layout.slice_bits)
        amplitudes, is_own = np.zeros(len(indices), self.courier.dtype), owners == self._rank
        amplitudes[is_own] = self.own.state.amplitudes_at(places[is_own])
        return self.courier.summed(amplitudes)

    def marginal(self, qubits: int) -> NDArray[np.float64]:
        self._restore()
        of_ranks, in_slice = divmod(qubits, 1 << self.layout.slice_bits)
        own = self.own.on_host().marginal(in_slice)
        return summed(np.concatenate(self.courier.ranks.share(own)), of_ranks * len(own) + len(own) - 1)

    def on_host(self) -> NoReturn:
        raise AssertionError("a job that needs the whole state on one host is not split")

    def fingerprint(self) -> tuple[float, ...]:
        self._restore()
        overlaps = self.own.random_overlaps()
        overlaps *= np.random.default_rng(1 + self._rank).uniform(-1, 1, 2 * overlaps.size).view(np.complex128)
        # Machines may round a complex number's size differently, and all ranks must leave a loop together.
        return self.courier.ranks.from_rank(0, tuple(np.abs(self.courier.summed(overlaps)).tolist()))

    def into_statevector(self, active_qubits: int) -> Amplitudes:
        self._restore()
        host = self.own.on_host()
        if self.gathers:
            self.courier.gather(host.amplitudes, host.allocation)
            if not self._rank and host.allocation.size > 1 << len(self.layout.qubits):
                _native.spread(host.allocation, active_qubits, host.threads)
        return host.allocation

    @property
    def _rank(self) -> int:
        return self.courier.ranks.rank

    def _exchange(self, exchanges: Iterable[Exchange]) -> None:
        for exchange in exchanges:
            self.courier.exchange(self.own, exchange)

    def _restore(self) -> None:
        self._exchange(self.layout.restore_ranks())
        self.own.permute(self.layout.restore_slice())

    def _on_slice(self, x: int, z: int, flip: Flip | None) -> tuple[int, int, int]:
        """A sign and the masks of the product that gives this rank's share of the mean."""
        layout, size = self.layout, 1 << self.layout.slice_bits
        own_x, (rank_z, own_z) = layout.positions(x) % size, divmod(layout.positions(z), size)
        if flip and (rank_z & flip.rank_bits).bit_count() % 2:
            own_z ^= flip.control
        # A product is X times Z times an i for each Y, and a flip changes the number of those by an even amount.
        lost_ys = (x & z).bit_count() - (own_x & own_z).bit_count()
        return -1 if ((rank_z & self._rank).bit_count() + lost_ys // 2) % 2 else 1, own_x, own_z


def _fold(values: NDArray[np.float64]) -> float:
    """As in kernels/dense/cpu/sums.h."""
    while values.size > 1:
        lower, upper = values.reshape(2, -1)
        values = np.add(lower, upper, out=lower)
    return float(values[0])


def _report(progress: Callable[[float], None], passes: range, total: int, done: float) -> None:
    progress((passes.start + done * len(passes)) / total)
