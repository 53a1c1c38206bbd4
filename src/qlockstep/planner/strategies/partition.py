"""Splits a weighted graph of qubits into fragments that few links join.

The search grows an order of the qubits in which tightly joined ones are neighbours, finds the best way to break that
order into runs, and then moves single qubits between the runs. It tries several orders.
"""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Mapping

# For each qubit, its neighbours and the links that parting from each takes.
Graph = Mapping[int, Mapping[int, int]]
# The work for a fragment with this many qubits and links.
FragmentWork = Callable[[int, int], float]

# No machine holds a wider fragment.
_MAX_FRAGMENT_QUBITS = 40


def best_partition(graph: Graph, work_of: FragmentWork, max_links: int, orders: int) -> list[list[int]]:
    """Fragments in an order in which joining the next one involves at most `max_links`. Empty if none is found."""
    costs = [[work_of(size, links) for links in range(max_links + 1)] for size in range(_MAX_FRAGMENT_QUBITS + 1)]
    costs[0] = [0.0] * (max_links + 1)
    degrees = {qubit: sum(neighbours.values()) for qubit, neighbours in graph.items()}
    qubits = sorted(graph)
    best: list[list[int]] = []
    least, order = math.inf, qubits
    for attempt in range(orders):
        # Where one order ends is far from where it began, and so a good start for the next.
        start = order[-1] if attempt % 2 else qubits[attempt * len(qubits) // orders]
        order = _grown_order(graph, degrees, start, by_share=attempt % 4 >= 2)
        if runs := _best_runs(graph, degrees, order, costs):
            fragments, cost = _refined(graph, runs, costs)
            if cost < least:
                best, least = fragments, cost
    return best


def _grown_order(graph: Graph, degrees: Mapping[int, int], start: int, by_share: bool) -> list[int]:
    """Always takes the qubit with the most links to those taken so far, or with the largest share of its links."""
    taken: dict[int, None] = {}
    pull: Counter[int] = Counter()
    for first in (start, *graph):
        queue = [(0.0, 0.0, 0, first)]
        while queue:
            qubit = heapq.heappop(queue)[-1]
            if qubit in taken:
                continue
            taken[qubit] = None
            for other, links in graph[qubit].items():
                if other not in taken:
                    pull[other] += links
                    total, share = -float(pull[other]), -pull[other] / degrees[other]
                    # Among equals the oldest goes first, which finishes one neighbourhood before the next.
                    heapq.heappush(queue, (*((share, total) if by_share else (total, share)), len(taken), other))
    return list(taken)


def _best_runs(graph: Graph, degrees: Mapping[int, int], order: list[int], costs: list[list[float]]) -> list[list[int]]:
    """Dynamic programming over the places at which the order is broken."""
    max_links = len(costs[0]) - 1
    place_of = {qubit: place for place, qubit in enumerate(order)}
    earlier = [
        [(place_of[other], links) for other, links in graph[qubit].items() if place_of[other] < place]
        for place, qubit in enumerate(order)
    ]
    # The links that cross each place.
    crossing = [0]
    for qubit, back in zip(order, earlier, strict=True):
        crossing.append(crossing[-1] + degrees[qubit] - 2 * sum(links for _, links in back))

    least, came_from = [0.0] + [math.inf] * len(order), [0] * (len(order) + 1)
    for start in range(len(order)):
        if least[start] == math.inf:
            continue
        leaving = 0
        for end in range(start + 1, min(start + _MAX_FRAGMENT_QUBITS, len(order)) + 1):
            leaving += degrees[order[end - 1]] - 2 * sum(links for place, links in earlier[end - 1] if place >= start)
            # A link that is open before the run, after it, or both, is counted twice in this sum.
            if crossing[start] + crossing[end] + leaving <= 2 * max_links:
                cost = least[start] + costs[end - start][leaving]
                if cost < least[end]:
                    least[end], came_from[end] = cost, start

    runs: list[list[int]] = []
    end = len(order) if least[-1] < math.inf else 0
    while end:
        runs.append(order[came_from[end] : end])
        end = came_from[end]
    return runs[::-1]


def _refined(graph: Graph, runs: list[list[int]], costs: list[list[float]]) -> tuple[list[list[int]], float]:
    """Moves a qubit to a neighbour's fragment while that lowers the work and adds no link."""
    home = {qubit: index for index, run in enumerate(runs) for qubit in run}
    sizes = list(map(len, runs))
    leaving = [
        sum(links for qubit in run for other, links in graph[qubit].items() if home[other] != index)
        for index, run in enumerate(runs)
    ]
    has_moved = True
    while has_moved:
        has_moved = False
        for qubit, old in home.items():
            pull: Counter[int] = Counter()
            for other, links in graph[qubit].items():
                pull[home[other]] += links
            for new in pull:
                left, joined = leaving[old] + 2 * pull[old] - pull.total(), leaving[new] - 2 * pull[new] + pull.total()
                if new == old or pull[new] < pull[old] or sizes[new] + 1 == len(costs) or joined >= len(costs[0]):
                    continue
                before = costs[sizes[old]][leaving[old]] + costs[sizes[new]][leaving[new]]
                if costs[sizes[old] - 1][left] + costs[sizes[new] + 1][joined] < before:
                    home[qubit], leaving[old], leaving[new], has_moved = new, left, joined, True
                    sizes[old] -= 1
                    sizes[new] += 1
                    break
    fragments: list[list[int]] = [[] for _ in runs]
    for qubit, index in home.items():
        fragments[index].append(qubit)
    return list(filter(None, fragments)), math.fsum(
        costs[size][links] for size, links in zip(sizes, leaving, strict=True)
    )
