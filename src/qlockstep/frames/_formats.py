"""Writes packed rows in Stim's result formats."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.frames.runner import row_bytes
from qlockstep.kernels import _frames

FORMATS = ("01", "b8", "r8", "ptb64", "hits", "dets")
PTB64_SHOTS = 64
# Text can take many bytes for each bit, so it is made a little at a time.
_BITS_AT_ONCE = 1 << 22

# Runs of columns: the letter that `dets` gives them, and their number.
Labels = Sequence[tuple[str, int]]


class Sink(Protocol):
    def write(self, data: memoryview, /) -> int: ...


def write_rows(file: Sink, rows: NDArray[np.uint8], format: str, labels: Labels) -> None:
    columns = sum(count for _, count in labels)
    unit = PTB64_SHOTS if format == "ptb64" else 1
    shots = unit * max(1, _BITS_AT_ONCE // (unit * (columns + 1)))
    for first in range(0, len(rows), shots):
        part = rows[first : first + shots]
        write_all(file, part.reshape(-1).data if format == "b8" else _frames.encode(part, columns, format, labels))


def write_all(file: Sink, data: bytes | memoryview) -> None:
    """An unbuffered file, such as standard output under `python -u`, may take only a part."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def prepended(
    front: NDArray[np.uint8], front_columns: int, back: NDArray[np.uint8], back_columns: int
) -> NDArray[np.uint8]:
    """Packed rows with the columns of `front`, and then those of `back`."""
    rows = np.zeros((len(back), row_bytes(front_columns + back_columns)), np.uint8)
    first, shift = divmod(front_columns, 8)
    rows[:, : front.shape[1]] = front
    rows[:, first : first + back.shape[1]] |= back << shift
    if shift:
        carried = rows[:, first + 1 :]
        carried |= back[:, : carried.shape[1]] >> 8 - shift
    return rows
