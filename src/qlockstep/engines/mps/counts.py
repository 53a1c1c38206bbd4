"""Turns the shots that end in each branch into counts, with keys of any length."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.model import Misread
from qlockstep.engines.branching.branch import Branch
from qlockstep.engines.interface import Progress
from qlockstep.engines.keys import SPACE, key_columns
from qlockstep.engines.mps.state import State
from qlockstep.kernels import _mps, _native

SHOTS_PER_ROUND = 1 << 14
# Outcomes 0 and 1 key the places of branches.
_FIRST_MISREADING = 2


class Tally:
    """A table has a row for some shots, and a column for each clbit that is shown or misread."""

    def __init__(self, key_groups: tuple[tuple[int, ...], ...], misreadings: Sequence[Misread]) -> None:
        self._counts: Counter[str] = Counter()
        shown = key_columns(key_groups)
        self._clbits = sorted({*shown, *(clbit for own in misreadings for clbit in own.clbits)} - {SPACE})
        column_of = {clbit: column for column, clbit in enumerate(self._clbits)}
        self._shown = np.array([column_of.get(clbit, 0) for clbit in shown], np.intp)
        self._spaces = [place for place, clbit in enumerate(shown) if clbit == SPACE]
        self._misreadings = [
            ([column_of[clbit] for clbit in own.clbits], own.probabilities.cumsum(axis=1)[:, :-1])
            for own in misreadings
        ]

    def counts(self) -> dict[str, int]:
        return dict(sorted(self._counts.items()))

    def add(self, branch: Branch, state: State, shots: int, seed: int, progress: Progress) -> None:
        known = np.array([[branch.memory >> clbit & 1 for clbit in self._clbits]], np.uint8)
        columns = [column for column, clbit in enumerate(self._clbits) if clbit in branch.pending]
        sources = [branch.pending[self._clbits[column]].bit_length() - 1 for column in columns]
        place_of = {position: place for place, position in enumerate(dict.fromkeys(sources))}
        each = SHOTS_PER_ROUND if columns or self._misreadings else shots
        for first in range(0, shots, each):
            table, tallies = known, np.array([count := min(each, shots - first)])
            if columns:
                values, tallies = state.tensors.sample(list(place_of), seed, branch.place, first, count)
                table = known.repeat(len(tallies), axis=0)
                table[:, columns] = values.reshape(len(tallies), -1)[:, [place_of[source] for source in sources]]
            if self._misreadings:
                table, tallies = table.repeat(tallies, axis=0), np.ones(count, np.int64)
                self._misread(table, seed, branch.place, first)
            self._add_rows(table, tallies.tolist())
            if progress is not None:
                progress((first + count) / shots)

    def _misread(self, table: NDArray[np.uint8], seed: int, place: int, first_shot: int) -> None:
        for index, (columns, ends) in enumerate(self._misreadings, _FIRST_MISREADING):
            draws = _mps.uniforms(seed, _native.branch_place(place, index), first_shot, len(table))
            bits = np.arange(len(columns))
            read = (draws[:, None] >= ends[table[:, columns] @ (1 << bits)]).sum(axis=1)
            table[:, columns] = read[:, None] >> bits & 1

    def _add_rows(self, table: NDArray[np.uint8], tallies: list[int]) -> None:
        characters = table.take(self._shown, axis=1) + ord("0")
        characters[:, self._spaces] = ord(" ")
        text, width = characters.tobytes().decode(), len(self._shown)
        for row, tally in enumerate(tallies):
            self._counts[text[row * width : (row + 1) * width]] += tally
