"""The words and angles of each gate, and the rows that they are laid along."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from qlockstep.mbqc._checks import check_size
from qlockstep.mbqc._matrices import Matrix, euler_angles
from qlockstep.mbqc._pattern import MBQCRound
from qlockstep.mbqc._words import MBQCProgramWord


class _Block(NamedTuple):
    """`entry` joins the row's last word before the block, since its bits act at the end of that round."""

    entry: int
    words: tuple[int, ...]


# From Table 4 of Scott and Balram, doi:10.1109/TQE.2022.3175587. The upward CNOT is the mirror image of theirs.
_IDENTITY = _Block(0x0000, (0x0002, 0x0010))
_ROTATION = _Block(0x0800, (0x0302, 0x0510, 0x0342, 0x0010))
_DOWNWARD_CONTROL = _Block(0x3000, (0x0003, 0x0010, 0xA013, 0x0002, 0x0012, 0x0010))
_DOWNWARD_TARGET = _Block(0x5000, (0x0002, 0x0030, 0x0022, 0x0010, 0x0002, 0x0010))
_UPWARD_CONTROL = _Block(0x7000, (0x0006, 0x0010, 0xA016, 0x0002, 0x0012, 0x0010))
_UPWARD_TARGET = _Block(0x1000, (0x0002, 0x0018, 0x000A, 0x0010, 0x0002, 0x0010))
_CONTROL_ANGLES = (0.0, math.pi / 2, math.pi / 2, 0.0, math.pi / 2, math.pi / 2)
_EDGE_OFFSET = 3


class Cluster:
    def __init__(self, num_rows: int) -> None:
        self.edges: list[tuple[int, int]] = []
        self._words: list[list[int]] = [[] for _ in range(num_rows)]
        self._angles: list[list[float]] = [[] for _ in range(num_rows)]

    def rotate(self, matrix: Matrix | None, row: int) -> None:
        if matrix is not None:
            # Subtracting from zero keeps negative zeros out of the files.
            self._append(row, _ROTATION, [0.0, *(0.0 - angle for angle in euler_angles(matrix))])

    def cnot(self, control: int, target: int) -> None:
        start = self._level((control, target))
        self.edges.append((start + _EDGE_OFFSET, min(control, target)))
        is_upward = target > control
        self._append(control, _UPWARD_CONTROL if is_upward else _DOWNWARD_CONTROL, _CONTROL_ANGLES)
        self._append(target, _UPWARD_TARGET if is_upward else _DOWNWARD_TARGET, [0.0] * len(_CONTROL_ANGLES))

    def rounds(self) -> list[tuple[MBQCRound, ...]]:
        # A program memory cannot be empty.
        self._level(range(len(self._words)), at_least=len(_IDENTITY.words))
        cell = cache(lambda theta, word: MBQCRound(theta, MBQCProgramWord.from_int(word)))
        return list(zip(*(map(cell, *row) for row in zip(self._angles, self._words, strict=True)), strict=True))

    def _append(self, row: int, block: _Block, angles: Sequence[float]) -> None:
        # In round 0 the byproducts are still 0, so there is nothing for the entry bits to do.
        if self._words[row]:
            self._words[row][-1] |= block.entry
        self._words[row] += block.words
        self._angles[row] += angles

    def _level(self, rows: Sequence[int], at_least: int = 0) -> int:
        """Pads the rows with identities to one length, and returns it. Every block's length is even."""
        length = max(at_least, *(len(self._words[row]) for row in rows))
        check_size(len(self._words), length)
        for row in rows:
            missing = length - len(self._words[row])
            self._words[row] += _IDENTITY.words * (missing // 2)
            self._angles[row] += [0.0] * missing
        return length
