"""Carries exchanges out in place, a piece at a time, and counts what it sends."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.crew import Traffic
from qlockstep.engines.interface import Amplitudes
from qlockstep.engines.tiles.split.layout import Clone, Exchange, Swap
from qlockstep.engines.tiles.split.slices import Slice
from qlockstep.hardware.ranks import Ranks
from qlockstep.kernels import _native

PIECE_BYTES = 1 << 20
_GATHERED_BYTES = 32 << 20


class Courier:
    """One serves all the states of a run."""

    def __init__(self, ranks: Ranks, single: bool, traffic: Traffic) -> None:
        self.ranks = ranks
        self.traffic = traffic
        self.dtype = np.dtype(np.complex64 if single else np.complex128)
        self._outgoing, self._incoming = np.empty((2, PIECE_BYTES // self.dtype.itemsize), self.dtype)

    def exchange(self, own: Slice, exchange: Exchange) -> None:
        self.traffic.exchanges += 1
        rank, piece = self.ranks.rank, exchange.carried
        while 1 << piece.bit_count() > self._incoming.size:
            piece ^= 1 << piece.bit_length() - 1
        outgoing, incoming = self._outgoing[: 1 << piece.bit_count()], self._incoming[: 1 << piece.bit_count()]
        for partner, base in _blocks(exchange, rank):
            for offset in _subsets(exchange.carried ^ piece):
                message = own.packed(base | offset, piece, outgoing)
                self.ranks.trade(partner, message, incoming)
                self.traffic.amplitudes += message.size
                if not isinstance(exchange, Clone) or partner < rank:
                    own.unpack(base | offset, piece, incoming)

    def gather(self, own: Amplitudes, whole: Amplitudes) -> None:
        """On rank 0, `own` is the start of `whole` already. The others give up their memory as that fills."""
        rank, size = self.ranks.rank, min(own.size, _GATHERED_BYTES // own.itemsize)
        for first in range(own.size, self.ranks.size * own.size, size):
            source, offset = divmod(first, own.size)
            run = own[offset : offset + size] if rank else whole[first : first + size]
            self.ranks.send_to_first(source, run, run.nbytes)
            if rank == source:
                _native.release(run)
        self.traffic.exchanges += 1
        self.traffic.amplitudes += own.size if rank else 0

    def summed(self, values: NDArray[Any], skipped_bits: int = 0) -> NDArray[Any]:
        """Adds over the bits of the rank from the highest down, as the kernels fold a list. Overwrites the values."""
        theirs = np.empty_like(values)
        for bit in reversed(range(self.ranks.size.bit_length() - 1)):
            if not skipped_bits >> bit & 1:
                self.ranks.trade(self.ranks.rank ^ 1 << bit, values, theirs)
                values += theirs
        return values


def _blocks(exchange: Exchange, rank: int) -> Iterator[tuple[int, int]]:
    """Each partner, with the first index of what it gets and replaces. In every turn, all ranks are paired off."""
    if not isinstance(exchange, Swap):
        yield rank ^ exchange.rank_bits, exchange.control
        return
    for difference in _subsets(sum(1 << bit for _, bit in exchange.pairs)):
        if difference:
            partner = rank ^ difference
            yield partner, sum((partner >> bit & 1) << position for position, bit in exchange.pairs)


def _subsets(mask: int) -> Iterator[int]:
    yield (subset := 0)
    while subset := (subset - mask) & mask:
        yield subset
