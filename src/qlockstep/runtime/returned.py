"""Holds what a sweep returns against the memory budget. A plan covers only the outputs of its own set."""

from typing import Any

import numpy as np

from qlockstep._sizes import SMALL_BYTES, format_bytes
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.hardware import free_memory
from qlockstep.planner.placing import Placed
from qlockstep.runtime.execution import Outputs

# A string's header and a slot of the dictionary.
_BYTES_PER_KEY = 80


class SweepTooLargeError(NotEnoughMemoryError):
    pass


class Returned:
    """For one call. Arrays are counted before any set runs, and counts and saves as they come."""

    def __init__(self, sets: int, memory_limit: int | None) -> None:
        self.arrays_bytes = 0
        self._sets, self._limit = sets, memory_limit
        self._grown_bytes = self._working_bytes = 0
        self._room = memory_limit

    def expect(self, first: Placed) -> None:
        """For each pass of the call."""
        self._working_bytes = first.plan.memory_bytes
        each = first.array_bytes()
        self.arrays_bytes += (self._sets - 1) * each
        self._check(f"The arrays of {self._sets:,} sets")
        self.arrays_bytes += each
        self._working_bytes -= each

    def add(self, outputs: Outputs, index: int) -> None:
        """After a set. The last one's plan has covered it."""
        if outputs.counts or outputs.saved:
            self._grown_bytes += _bytes_of(outputs.counts) + _bytes_of(outputs.saved)
            if index < self._sets - 1:
                self._check(f"The results of the first {index + 1:,} of {self._sets:,} sets")

    def _check(self, subject: str) -> None:
        held = self.arrays_bytes + self._grown_bytes
        if held <= SMALL_BYTES:
            return
        if self._room is None:
            self._room = free_memory() + self._grown_bytes
        if (needed := held + self._working_bytes) > self._room:
            limit = "was free" if self._limit is None else "is the memory_limit"
            raise SweepTooLargeError(
                f"{subject} need {format_bytes(needed)} with one run, but {format_bytes(self._room)} {limit}. "
                "Sweep fewer sets at a time, ask for smaller outputs, or allow more memory.",
                needed,
                self._room,
            )


def _bytes_of(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, list):
        return 8 * len(value) + sum(map(_bytes_of, {id(entry): entry for entry in value}.values()))
    if not isinstance(value, dict) or not value:
        return 0
    key, first = next(iter(value.items()))
    inner = 0 if isinstance(first, int) else sum(map(_bytes_of, value.values()))
    return len(value) * (_BYTES_PER_KEY + len(str(key))) + inner
