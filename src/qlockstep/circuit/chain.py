"""The chain rule, from derivatives by open angles to derivatives by the parameters of the source."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Link(NamedTuple):
    """The slope of an open angle along a parameter. If it `varies`, that is `factor` times a value that comes later."""

    slot: int
    parameter: int
    factor: float
    varies: bool = False


class Chain:
    """The values of the links that vary follow those of the open angles, in order."""

    def __init__(self, names: Sequence[str], links: Iterable[Link]) -> None:
        self.names = tuple(names)
        table = np.fromiter(chain.from_iterable(links), np.float64).reshape(-1, len(Link._fields))
        self._slots, self._parameters = table[:, 0].astype(np.intp), table[:, 1].astype(np.intp)
        self._factors, self._varying = table[:, 2].copy(), np.flatnonzero(table[:, 3])

    def by_parameter(self, by_slot: NDArray[np.float64], angle_sets: NDArray[np.float64]) -> NDArray[np.float64]:
        """The axes are the set, the observable, and the slot or the parameter. Each sum goes in the links' order."""
        shares, width = by_slot.take(self._slots, 2), len(self.names)
        shares *= self._factors
        if self._varying.size:
            shares[:, :, self._varying] *= angle_sets[:, None, -self._varying.size :]
        sets, rows, _ = shares.shape
        places = self._parameters if sets * rows == 1 else width * np.arange(sets * rows)[:, None] + self._parameters
        sums = np.bincount(places.ravel(), shares.ravel(), sets * rows * width)
        return sums.astype(np.float64, copy=False).reshape(sets, rows, width)


NO_PARAMETERS = Chain((), ())
