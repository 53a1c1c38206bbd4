"""Puts wires on a line so that few ebits cross each point of it. It is a heuristic, and may miss the best order."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, combinations, pairwise

from qlockstep.engines.mps.links import Wires

# A wider gate joins its wires in a row, and not each to each.
_MOST_JOINED_IN_PAIRS = 4

_Graph = Mapping[int, Mapping[int, int]]


def crossings(order: Sequence[int], amounts: Iterable[tuple[Wires, int]]) -> list[int]:
    """For each two neighbours, the sum of the amounts whose wires lie on both sides."""
    site_of, changes = {wire: site for site, wire in enumerate(order)}, [0] * len(order)
    for wires, amount in amounts:
        sites = [site_of[wire] for wire in wires]
        changes[min(sites)] += amount
        changes[max(sites)] -= amount
    return list(accumulate(changes[:-1]))


def strain(order: Sequence[int], ebits: Iterable[tuple[Wires, int]]) -> int:
    """Lower is better. Unlike the bonds themselves, it still tells orders apart where all bonds are at their cap."""
    return sum(crossing**2 for crossing in crossings(order, ebits))


def best_order(wires: Sequence[int], ebits: Mapping[Wires, int]) -> list[int]:
    """Takes the wires in ascending order, and keeps that unless it finds a better one."""
    rank = {wire: place for place, wire in enumerate(wires)}
    if all(rank[own[-1]] - rank[own[0]] < len(own) for own in ebits):
        return list(wires)
    graph: defaultdict[int, Counter[int]] = defaultdict(Counter)
    by_first_wire: defaultdict[int, list[tuple[Wires, int]]] = defaultdict(list)
    for own, amount in ebits.items():
        by_first_wire[own[0]].append((own, amount))
        for first, second in combinations(own, 2) if len(own) <= _MOST_JOINED_IN_PAIRS else pairwise(own):
            graph[first][second] += amount
            graph[second][first] += amount
    order: dict[int, None] = {}
    for wire in wires:
        if wire not in order:
            group = _by_distance(graph, wire)
            links = [link for member in group for link in by_first_wire[member]]
            order |= dict.fromkeys(min(_candidates(graph, group), key=lambda own: strain(own, links)))
    return list(order)


def _candidates(graph: _Graph, group: list[int]) -> Iterable[list[int]]:
    yield sorted(group)
    if len(group) > 2:
        # The wire that a search reaches last is an end of the group, and so a good start.
        for _ in range(2):
            start = group[-1]
            yield _grown(graph, start, is_weighted=False)
            yield _grown(graph, start, is_weighted=True)
            yield (group := _by_distance(graph, start))


def _by_distance(graph: _Graph, start: int) -> list[int]:
    """The order of Cuthill and McKee."""
    order, seen = [start], {start}
    for wire in order:
        fresh = sorted(graph[wire].keys() - seen, key=lambda other: (len(graph[other]), other))
        order += fresh
        seen.update(fresh)
    return order


def _grown(graph: _Graph, start: int, is_weighted: bool) -> list[int]:
    """Always takes the neighbour that adds least to what crosses the end of the line. Among equals, the oldest."""
    taken: dict[int, None] = {}
    keys: dict[int, tuple[int, int]] = {}
    queue = [(0, 0, start)]
    while queue:
        if (wire := heapq.heappop(queue)[-1]) in taken:
            continue
        taken[wire] = None
        for other, amount in graph[wire].items():
            if other not in taken:
                own = graph[other]
                growth, age = keys.get(other) or (sum(own.values()) if is_weighted else len(own), len(taken))
                keys[other] = growth - 2 * (amount if is_weighted else 1), age
                heapq.heappush(queue, (*keys[other], other))
    return list(taken)
