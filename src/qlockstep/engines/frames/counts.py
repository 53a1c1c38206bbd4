"""Tallies shots under keys like Qiskit's."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.frames.runner import Runner, row_bytes
from qlockstep.engines.frames.shots import Shots
from qlockstep.engines.interface import Progress
from qlockstep.kernels._frames import BLOCK_SHOTS

_BATCH_BYTES = 4 << 20
# A row as a Python object, and its place in a list.
_BYTES_PER_HELD_ROW = 48
# Beside the characters and the row: two headers, a tally, and slots in two growing dictionaries.
_BYTES_PER_KEY = 300


def counting_bytes(columns: int, groups: int, planes: int, shots: int, keys: int) -> int:
    """A bound on the memory of `count_shots`."""
    batch = min(shots, _batch_shots(columns)) * (_BYTES_PER_HELD_ROW + 2 * planes * row_bytes(columns))
    spelling = 4 * min(keys, _keys_at_once(columns)) * (columns + groups)
    return max(batch, spelling) + keys * (_BYTES_PER_KEY + row_bytes(columns) + columns + groups)


def count_shots(
    source: Shots,
    runner: Runner,
    shots: int,
    reference: NDArray[np.uint8],
    groups: Sequence[int],
    planes: int,
    is_reversed: bool,
    progress: Progress,
) -> dict[str, int]:
    """A key has the first outputs from left to right, or reversed, in groups of these sizes.

    `Translation` describes the planes.
    """
    columns = sum(groups)
    if not columns:
        return {" " * (len(groups) - 1): shots}
    tallies: Counter[bytes] = Counter()
    batch = np.empty((min(shots, _batch_shots(columns)), planes * row_bytes(columns)), np.uint8)
    for first in range(0, shots, len(batch)):
        rows = batch[: shots - first]

        def report(done: float, first: int = first, count: int = len(rows)) -> None:
            if progress is not None:
                progress((first + done * count) / shots)

        report(0.0)
        source.fill(runner, rows, columns if planes == 1 else 8 * rows.shape[1], reference=reference, progress=report)
        if planes > 1:
            true, zero_flips, one_flips = np.hsplit(rows, planes)
            rows = true ^ (zero_flips & ~true | one_flips & true)
        tallies.update(rows.view(f"V{rows.shape[1]}").ravel().tolist())

    counts: dict[str, int] = {}
    distinct, size = list(tallies), _keys_at_once(columns)
    for first in range(0, len(distinct), size):
        part = distinct[first : first + size]
        packed = np.frombuffer(b"".join(part), np.uint8).reshape(len(part), -1)
        digits = np.unpackbits(packed, axis=1, count=columns, bitorder="little") + ord("0")
        ends = np.cumsum(groups)
        lines = np.insert(digits[:, ::-1] if is_reversed else digits, ends, [*b" " * (len(groups) - 1), *b"\n"], axis=1)
        counts.update(zip(lines.tobytes().decode().splitlines(), map(tallies.__getitem__, part), strict=True))
    return counts


def _batch_shots(columns: int) -> int:
    return BLOCK_SHOTS * max(1, _BATCH_BYTES // (BLOCK_SHOTS * (_BYTES_PER_HELD_ROW + row_bytes(columns))))


def _keys_at_once(columns: int) -> int:
    return max(1, _BATCH_BYTES // (4 * columns + 64))
