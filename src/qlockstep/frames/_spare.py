"""Serves calls for a few shots from one larger call, as a block costs the same however little of it is used."""

from collections.abc import Callable
from typing import Any

from qlockstep.engines.frames.shots import Shots
from qlockstep.kernels._frames import BLOCK_SHOTS

_MOST_BYTES = 1 << 20
# The first call takes only what it needs, so a single one pays for no others.
_GROWTH = 32


class SpareShots:
    """A shot's bits depend on its number alone, so rows that were made ahead hold however the sequence moves on."""

    def __init__(self, source: Shots, columns: int, is_used: bool) -> None:
        self._source = source
        self._most_held = min(BLOCK_SHOTS, _MOST_BYTES // (columns + 1))
        self.most_served = self._most_held // 4 if is_used else 0
        self._form: tuple[Any, ...] = ()
        self._first = self._held = 0
        self._tables: Any = None

    def take(self, shots: int, sample: Callable[..., Any], form: tuple[Any, ...]) -> Any:
        """What `sample(shots, *form)` would give: an array, or a pair of them."""
        source = self._source
        with source.lock:
            begin = source.taken - self._first
            if begin < 0 or begin + shots > self._held or form != self._form:
                self._refill(shots, sample, form)
                begin = 0
            source.taken += shots
            tables, end = self._tables, begin + shots
        if type(tables) is tuple:
            return tables[0][begin:end].copy(), tables[1][begin:end].copy()
        return tables[begin:end].copy()

    def _refill(self, shots: int, sample: Callable[..., Any], form: tuple[Any, ...]) -> None:
        first = self._source.taken
        room = min(self._most_held, _GROWTH * self._held * (form == self._form))
        count, self._held = max(shots, min(room, shots + -(first + shots) % BLOCK_SHOTS)), 0
        try:
            self._tables = sample(count, *form)
        finally:
            self._source.taken = first
        self._form, self._first, self._held = form, first, count
