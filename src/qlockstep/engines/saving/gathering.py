"""Keeps what each save asks for of the shots that pass it, laid out as in Aer's results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.saves import Gathering, Save

# Among the saved values: the key of the counts that each shot has, in the order of the values for each shot.
MEMORY = "memory"


class Reading(NamedTuple):
    """`memory` is the value of the clbits at the save. `earlier` is the reading before it in the same shots."""

    save: Save
    memory: int
    value: Any
    earlier: "Reading | None"


@dataclass(slots=True)
class _Pile:
    shots: int = 0
    total: Any = None
    latest_shot: int = -1
    values: list[tuple[NDArray[np.intp], Any]] = field(default_factory=list)


class Gatherer:
    """`order` has the number of each shot, in the order of the walk. It may be None if `needs_order` is false.

    Aer runs a circuit that `is_shared` by all shots once, so its lists have one entry and its sums one term.
    """

    def __init__(self, shots: int, order: NDArray[np.intp] | None, is_shared: bool) -> None:
        self.counts: dict[str, int] = {}
        self._shots, self._order, self._is_shared, self._done = shots, order, is_shared, 0
        self._keys = None if order is None else np.empty(shots, object)
        self._piles: dict[Save, dict[int, _Pile]] = {}

    def add(self, last: Reading | None, shots: int, counts: Mapping[str, int]) -> None:
        """Takes shots with the same readings."""
        numbers = np.zeros(1, np.intp) if self._order is None else self._order[self._done : self._done + shots]
        self._done += shots
        for key, tally in counts.items():
            self.counts[key] = self.counts.get(key, 0) + tally
        if self._keys is not None:
            self._keys[numbers] = np.repeat(np.array(list(counts), object), list(counts.values()))
        readings = []
        while last is not None:
            readings.append(last)
            last = last.earlier
        latest = int(numbers.max())
        for save, memory, value, _ in reversed(readings):
            pile = self._piles.setdefault(save, {}).setdefault(memory if save.is_conditional else 0, _Pile())
            if save.gathering is Gathering.EACH:
                pile.values.append((numbers, value))
            elif save.gathering is not Gathering.LAST:
                pile.shots += shots
                pile.total = _with_share(pile.total, value, shots / self._shots)
            elif latest >= pile.latest_shot:
                pile.latest_shot, pile.total = latest, value

    def saved(self) -> dict[str, Any]:
        saved: dict[str, Any] = {}
        for save, piles in self._piles.items():
            values = {hex(memory): self._value(save, piles[memory]) for memory in sorted(piles)}
            saved[save.label] = values if save.is_conditional else values[hex(0)]
        return saved if self._keys is None else saved | {MEMORY: self._keys.tolist()}

    def _value(self, save: Save, pile: _Pile) -> Any:
        if save.gathering is Gathering.EACH:
            numbers = [own for own, _ in pile.values]
            entries = np.repeat(np.arange(len(numbers)), list(map(len, numbers)))
            return [pile.values[entry][1] for entry in entries[np.concatenate(numbers).argsort(stable=True)].tolist()]
        if save.gathering is Gathering.LAST or self._is_shared:
            return pile.total
        return _with_share(None, pile.total, self._shots / (pile.shots if save.gathering is Gathering.MEAN else 1))


def needs_order(saves: Sequence[Save]) -> bool:
    return any(save.gathering in (Gathering.EACH, Gathering.LAST) for save in saves)


def _with_share(total: Any, value: Any, share: float) -> Any:
    """Changes neither argument."""
    if isinstance(value, dict):
        total = total or {}
        return {key: total.get(key, 0.0) + share * value.get(key, 0.0) for key in sorted(total.keys() | value.keys())}
    if share != 1:
        # As real numbers, since NumPy's complex product differs between machines.
        value = share * value if isinstance(value, float) else (share * value.view(value.real.dtype)).view(value.dtype)
    return value if total is None else total + value
