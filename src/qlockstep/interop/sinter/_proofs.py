"""Spares PyMatching the shots whose faults are too light to mislead it. kernels/frames/margins.h has the argument."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.kernels import _frames

Edge = tuple[int, int | None, dict[str, Any]]

# At 2 bytes each, for all parts of the graph together.
MOST_DISTANCES = 1 << 25
# PyMatching rounds weights to 2**24 steps of the largest. This allows it far coarser ones.
_ROUNDING = 2.0**-21
# A proof takes about a fifth of the time of decoding, so it has to succeed more often than that.
_TRIAL_EVENTS = 100_000
_LEAST_SUCCESS = 0.25


class Proofs:
    """For one connected part of the graph. Whether it is tried changes no prediction."""

    def __init__(self, sites: _frames.Sites, edges: list[Edge], nodes: NDArray[np.intp]) -> None:
        places = {node: place for place, node in enumerate(nodes.tolist())}
        own = [edge for edge in edges if edge[0] in places]
        ends = [places[first if node is None else node] for first, second, _ in own for node in (first, second)]
        self._margins = _frames.find_margins(
            sites,
            nodes.astype(np.uint32),
            np.array(ends, np.uint32),
            np.array([data["weight"] for _, _, data in own]),
            np.array([sum(1 << index for index in data["fault_ids"]) for _, _, data in own], np.uint64),
            _ROUNDING * max(data["weight"] for _, _, data in edges),
        )
        self._nodes, self._faults, self._seen, self._cleared = len(nodes), 0, 0, 0

    def settle(self, lists: NDArray[np.uint32], events: NDArray[np.uint8], predictions: NDArray[np.uint8]) -> None:
        """Adds the predictions that are certain, and clears their events."""
        if self._margins is None:
            return
        if not self._margins.prepare(0):
            # The distances are found as the campaign goes, so that a short one does not pay for them.
            nodes, self._faults = divmod(self._faults + int(lists[:, 0].sum()), self._nodes)
            if not self._margins.prepare(nodes):
                return
        seen, cleared = self._margins.settle(lists, events, predictions)
        self._seen, self._cleared = self._seen + seen, self._cleared + cleared
        if self._seen > _TRIAL_EVENTS and self._cleared < _LEAST_SUCCESS * self._seen:
            self._margins = None
