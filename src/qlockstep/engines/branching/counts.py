"""Turns the shots that end in each branch into counts."""

from qlockstep.engines.branching.branch import Branch
from qlockstep.engines.branching.state import Sampled
from qlockstep.engines.keys import SPACE, key_columns
from qlockstep.kernels import _native


class Counter:
    def __init__(self, key_groups: tuple[tuple[int, ...], ...], seed: int) -> None:
        self.counts: dict[str, int] = {}
        self._seed = seed
        self._columns = key_columns(key_groups)
        self._lowest = min((clbit for clbit in self._columns if clbit != SPACE), default=0)
        self._places = [clbit if clbit == SPACE else clbit - self._lowest for clbit in self._columns]
        self._width = max(self._places, default=0) + 1

    def add(self, branch: Branch, state: Sampled, shots: int) -> None:
        characters = f"{branch.memory >> self._lowest:0{self._width}b}"[::-1] + " "
        key = "".join(map(characters.__getitem__, self._places))
        pending = branch.pending
        drawn = [
            (column, pending[clbit].bit_length() - 1) for column, clbit in enumerate(self._columns) if clbit in pending
        ]
        if drawn:
            indices, tallies = state.sample(branch.qubits_awaited_by(self._columns), shots, self._seed, branch.place)
            _native.add_counts(self.counts, key, drawn, indices, tallies)
        else:
            self.counts[key] = self.counts.get(key, 0) + shots
