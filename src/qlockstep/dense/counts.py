"""Turns the shots that end in each branch into counts."""

from qlockstep.dense.branch import Branch
from qlockstep.dense.footprint import Footprint
from qlockstep.dense.state import State
from qlockstep.kernels import _native

_SPACE = -1
# Beside its characters: a string's header, a tally, a slot while the dictionary grows, and the sampler's arrays.
_BYTES_PER_KEY = 200
# The sampler draws about a million shots at a time, or half as many as there are keys.
_BYTES_PER_DRAWN_SHOT = 48
_SHOTS_PER_ROUND = 1 << 20


def most_keys(used: Footprint, shots: int) -> int:
    if not shots:
        return 0
    varying = used.stored | {measure.clbit for measure in used.measurements if measure.qubit in used.driven}
    return min(shots, 1 << len(varying))


def counts_bytes(key_groups: tuple[tuple[int, ...], ...], keys: int, shots: int) -> int:
    """A bound on the memory for the counts."""
    key_bytes = _BYTES_PER_KEY + sum(map(len, key_groups)) + len(key_groups)
    return keys * key_bytes + min(shots, _SHOTS_PER_ROUND) * _BYTES_PER_DRAWN_SHOT


class Counter:
    def __init__(self, key_groups: tuple[tuple[int, ...], ...], seed: int) -> None:
        self.counts: dict[str, int] = {}
        self._seed = seed
        self._columns = [clbit for group in key_groups for clbit in (_SPACE, *group)][1:]
        self._lowest = min((clbit for clbit in self._columns if clbit != _SPACE), default=0)
        self._places = [clbit if clbit == _SPACE else clbit - self._lowest for clbit in self._columns]
        self._width = max(self._places, default=0) + 1

    def add(self, branch: Branch, state: State, shots: int) -> None:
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
