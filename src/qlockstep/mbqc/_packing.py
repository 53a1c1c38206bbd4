"""One bit for each row and branch in a Python integer, so that a round takes a few operations at any width."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_WORD_BITS = 16
# A narrow pattern repeats a few rounds. The masks of a wide one's round can take megabytes.
_KEPT_ROUNDS = 32


class Packing:
    """Bit `row * stride + b` belongs to that row on branch b. The bits between a row's branches and the next stay 0."""

    def __init__(self, num_rows: int, num_branches: int = 1) -> None:
        self.num_rows, self.num_branches = num_rows, num_branches
        self.stride = -(-num_branches // _WORD_BITS) * _WORD_BITS
        self.first_branch = self.packed(np.ones(num_rows, np.uint16))
        self._kept_masks: dict[bytes, list[int]] = {}

    def packed(self, values: NDArray[Any]) -> int:
        """Puts a number of up to 16 bits at the start of each row. A bit then belongs to branch 0."""
        rows = np.zeros((self.num_rows, self.stride // _WORD_BITS), "<u2")
        rows[:, 0] = values
        return int.from_bytes(rows.tobytes(), "little")

    def low_bytes(self, bits: int) -> bytes:
        """The first byte of each row."""
        return self._bytes(bits)[:: self.stride // 8]

    def by_row(self, bits: int) -> list[int]:
        """Bit b of each number belongs to branch b."""
        data, size = self._bytes(bits), self.stride // 8
        return [int.from_bytes(data[start : start + size], "little") for start in range(0, len(data), size)]

    def on_all_branches(self, bits: int) -> int:
        """Copies each row's bit from branch 0."""
        first = bits & self.first_branch
        return (first << self.num_branches) - first

    def masks(self, values: NDArray[np.uint16]) -> list[int]:
        """For each of 16 bits, all branches of the rows whose value sets it."""
        if (masks := self._kept_masks.get(key := values.tobytes())) is None:
            if len(self._kept_masks) == _KEPT_ROUNDS:
                self._kept_masks.clear()
            packed, used = self.packed(values), int(np.bitwise_or.reduce(values))
            masks = [self.on_all_branches(packed >> bit) if used >> bit & 1 else 0 for bit in range(_WORD_BITS)]
            self._kept_masks[key] = masks
        return masks

    def _bytes(self, bits: int) -> bytes:
        return bits.to_bytes(self.num_rows * self.stride // 8, "little")
