"""Gives PyMatching only the work that can change its predictions.

Without correlations, it matches each connected part of its graph alone, and the same syndrome the same way every time.
So a part that no observable touches needs no decoding, an empty syndrome predicts no flip, and answers can be kept.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import sinter
from numpy.typing import NDArray

from qlockstep.interop.sinter._proofs import MOST_DISTANCES, Edge, Proofs
from qlockstep.kernels import _frames

# At 16 bytes each, for all groups together.
_MOST_ANSWERS = 1 << 21
# Separate parts repeat their syndromes more often than their union does, but each group takes a pass over the shots.
_MOST_GROUPS = 4
_WORD_BITS = 64


@contextmanager
def _without_collection() -> Iterator[None]:
    """Edges form no cycles, and collecting while they pile up takes as long as the rest of a task's start."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@_without_collection()
def with_shortcuts(decoder: Any, compiled: Any, model: Any) -> Any:
    """The compiled decoder itself, unless it is sinter's own PyMatching without correlations."""
    if type(decoder) is not type(sinter.BUILT_IN_DECODERS["pymatching"]) or decoder.use_correlated_decoding:
        return compiled
    edges: list[Edge] = compiled.matcher.edges()
    # A negative weight, from an error likelier than not, makes even an empty syndrome a problem to solve.
    if not 0 < model.num_observables <= _WORD_BITS or not all(0 <= edge[2]["weight"] < np.inf for edge in edges):
        return compiled
    return Shortcuts(compiled, edges, model.num_detectors, model.num_observables)


class Shortcuts(sinter.CompiledDecoder):  # type: ignore[misc]
    def __init__(self, plain: Any, edges: list[Edge], detectors: int, observables: int) -> None:
        self._plain, self._widths = plain, ((detectors + 7) // 8, (observables + 7) // 8)
        parts = _parts(edges, detectors)
        observed = np.unique(parts[[first for first, _, data in edges if data["fault_ids"]]])
        self._edges = edges
        self._observed = [np.flatnonzero(parts == part) for part in observed[:_MOST_GROUPS]]
        # Odd events in a part with no boundary make PyMatching raise, and so they must here.
        bounded = parts[[first for first, second, _ in edges if second is None]]
        closed = np.setdiff1d(parts, np.concatenate([observed, bounded]))
        roles = np.full(detectors, _frames.IGNORED, np.uint32)
        is_watched = np.isin(parts, closed[:_WORD_BITS])
        roles[is_watched] = _frames.EVEN_SETS + np.searchsorted(closed, parts[is_watched])

        decoded = np.concatenate([observed, closed[_WORD_BITS:]])
        count = max(1, min(len(observed), _MOST_GROUPS))
        self._groups = []
        for index in range(count):
            nodes = np.flatnonzero(np.isin(parts, decoded[index::count]))
            roles[nodes] = np.arange(len(nodes))
            matcher = plain.matcher if len(nodes) == detectors else _subgraph(edges, nodes, observables)
            columns = max(len(nodes), matcher.num_detectors)
            self._groups.append(_Group(matcher, _frames.Syndromes(roles, columns, _MOST_ANSWERS // count), columns))
            roles[:] = _frames.IGNORED

    def proofs(self, sites: _frames.Sites) -> list[Proofs]:
        """For shots whose faults are known. `sites` is of a circuit with the model's detectors."""
        fitting = [nodes for nodes in self._observed if len(nodes) ** 2 * len(self._observed) <= MOST_DISTANCES]
        return [Proofs(sites, self._edges, nodes) for nodes in fitting]

    def decode_shots_bit_packed(self, *, bit_packed_detection_event_data: NDArray[np.uint8]) -> Any:
        events = bit_packed_detection_event_data
        if isinstance(events, np.ndarray) and events.shape[1:] == self._widths[:1] and events.dtype == np.uint8:
            events, predictions = np.ascontiguousarray(events), np.zeros((len(events), self._widths[1]), np.uint8)
            if all(group.add_predictions(events, predictions) for group in self._groups):
                return predictions
        return self._plain.decode_shots_bit_packed(bit_packed_detection_event_data=events)


class _Group:
    def __init__(self, matcher: Any, syndromes: _frames.Syndromes, columns: int) -> None:
        self._matcher, self._syndromes, self._width = matcher, syndromes, (columns + 7) // 8

    def add_predictions(self, events: NDArray[np.uint8], predictions: NDArray[np.uint8]) -> bool:
        return self._syndromes.predict(events, predictions, self._decode)

    def _decode(self, rows: NDArray[np.uint8]) -> Any:
        shots = rows.reshape(-1, self._width)
        return self._matcher.decode_batch(shots, bit_packed_shots=True, bit_packed_predictions=True)


def _parts(edges: list[Edge], detectors: int) -> NDArray[np.int32]:
    """The number of each detector's connected part. The boundary connects nothing."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array([edge[:2] for edge in edges if edge[1] is not None], np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(detectors, detectors))
    parts: NDArray[np.int32] = connected_components(graph, directed=False)[1]
    return parts


def _subgraph(edges: list[Edge], nodes: NDArray[np.intp], observables: int) -> Any:
    """PyMatching reads every bit of a shot, so a smaller graph is quicker. Ties fall as in the whole one.

    They follow the order of the nodes and edges, which is kept, and the rounding of the weights. That depends on the
    largest weight and on whether all are integers, so two more nodes, which never have events, keep both.
    """
    import pymatching

    places = {node: place for place, node in enumerate(nodes.tolist())}
    matcher = pymatching.Matching()
    for first, second, data in edges:
        if first in places and second is None:
            matcher.add_boundary_edge(places[first], data["fault_ids"], data["weight"])
        elif first in places:
            matcher.add_edge(places[first], places[second], data["fault_ids"], data["weight"])
    weights = [data["weight"] for _, _, data in edges]
    fractional = next((weight for weight in weights if not weight.is_integer()), 0.0)
    matcher.add_boundary_edge(len(places), weight=max(weights, default=0.0))
    matcher.add_boundary_edge(len(places) + 1, weight=fractional)
    matcher.ensure_num_fault_ids(observables)
    return matcher
