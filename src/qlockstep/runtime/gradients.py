"""Takes the gradients of observables from the slopes that the regions' jobs give."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, count
from operator import mul
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.interface import Placement, Progress, Slopes, Sums, part_of
from qlockstep.errors import RequestError
from qlockstep.planner.placing import Placed
from qlockstep.planner.strategies.direct import Direct
from qlockstep.planner.strategies.factorized import Factor, Factorized, Strategy
from qlockstep.planner.terms import Terms


class _Scaled(NamedTuple):
    """Weights that no precision overflows with, and for each sum the power of two that they lack."""

    sums: Sums
    scales: NDArray[np.float64]


_SCALED: WeakKeyDictionary[Terms, _Scaled] = WeakKeyDictionary()


def differentiated(
    placed: Placed, angle_sets: Angles, threads: int, progress: Progress
) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """For each set, the means of the products and the gradients. Several regions take one set at a time."""
    outline = placed.outline
    terms, strategy = outline.terms, outline.strategy
    assert terms is not None
    sums, scales = _SCALED.get(terms) or _SCALED.setdefault(terms, _scaled(terms))
    if isinstance(strategy, Direct):
        where = Placement(placed.plan.regions[0].backend, threads, outline.request.memory_limit)
        means, by_slot = placed.jobs[0].slopes(angle_sets, sums, where, progress)
    else:
        means, by_slot = _Regions(placed, angle_sets, threads, progress).slopes(sums)
    with np.errstate(over="ignore", invalid="ignore"):
        gradients = outline.task.circuit.chain.by_parameter(by_slot, angle_sets) * scales
    if not np.isfinite(gradients).all():
        raise RequestError("A gradient is too large for a float. Scale the observable down.")
    if terms.is_real:
        return means, gradients
    both = np.empty((len(gradients), len(terms.sums), gradients.shape[2]), np.complex128)
    both.real, both.imag = np.split(gradients, 2, axis=1)
    return means, both


def _scaled(terms: Terms) -> _Scaled:
    rows, scales = [], []
    for part in ("real", "imag")[: 1 if terms.is_real else 2]:
        for own in terms.sums:
            weights = [(getattr(weight, part), index) for weight, index in own]
            largest = max((abs(weight) for weight, _ in weights), default=0.0)
            power = min(math.frexp(largest)[1] + len(weights).bit_length(), 1023)
            row = defaultdict[int, float](float)
            for weight, index in weights:
                if weight:
                    row[index] += math.ldexp(weight, -power)
            rows.append(row)
            scales.append(math.ldexp(1.0, power))
    return _Scaled(Sums.of(rows), np.array(scales)[:, None])


class _Regions:
    """The mean of a product is that of one factor from each of some regions, multiplied.

    So the weight of a factor has the means of the others in it, and their regions run forwards first.
    """

    def __init__(self, placed: Placed, angle_sets: Angles, threads: int, progress: Progress) -> None:
        self._placed, self._angle_sets, self._progress = placed, angle_sets, progress
        self._factors = _factors(placed.outline.strategy, count())
        limit = placed.outline.request.memory_limit
        self._places = [Placement(region.backend, threads, limit) for region in placed.plan.regions]
        self._seconds = [region.seconds for region in placed.plan.regions]
        self._done_seconds = 0.0

    def slopes(self, sums: Sums) -> Slopes:
        jobs, (angles,) = self._placed.jobs, self._angle_sets
        means: dict[int, Any] = {}
        sharing = {region for own in self._factors if len(own) > 1 for region, _ in own}
        for region, job in enumerate(jobs):
            if region in sharing or not job.task.gradient_rows:
                report = self._report(region, counts=not job.task.gradient_rows)
                means[region] = job.run([angles], [0], self._places[region], report)[0].means
        by_slot = np.zeros((1, sums.size, angles.size))
        for region, (job, rows) in enumerate(zip(jobs, self._weights(sums, means), strict=True)):
            if job.task.gradient_rows:
                own = Sums.of(list(rows.values()))
                found = job.slopes(self._angle_sets, own, self._places[region], self._report(region, counts=True))
                means[region] = found.means[0].tolist()
                by_slot[:, list(rows)] += found.by_slot
        joint = [math.prod((means[region][index] for region, index in own), start=1.0) for own in self._factors]
        return Slopes(np.array([joint]), by_slot)

    def _weights(self, sums: Sums, means: dict[int, Any]) -> list[dict[int, dict[int, float]]]:
        """By region, sum and product."""
        found: list[dict[int, dict[int, float]]] = [{} for _ in self._placed.jobs]
        for row, (products, weights) in enumerate(sums.rows()):
            for product, weight in zip(products, weights, strict=True):
                factors = self._factors[product]
                values = [means[region][index] for region, index in factors] if len(factors) > 1 else [1.0]
                before = accumulate(values, mul, initial=weight)
                after = list(accumulate(reversed(values[1:]), mul, initial=1.0))[::-1]
                for (region, index), left, right in zip(factors, before, after, strict=False):
                    if share := left * right:
                        own = found[region].setdefault(row, {})
                        own[index] = own.get(index, 0.0) + share
        return found

    def _report(self, region: int, counts: bool) -> Progress:
        start, total = self._done_seconds, sum(self._seconds) or 1.0
        self._done_seconds += self._seconds[region] * counts
        return part_of(self._progress, min(start / total, 1.0), min(self._done_seconds / total, 1.0))


def _factors(strategy: Strategy, regions: Iterator[int]) -> list[list[Factor]]:
    """For each product, the regions and their products. `regions` numbers them in the order of the strategy's parts."""
    if isinstance(strategy, Direct):
        region = next(regions)
        return [[(region, index)] for index in range(len(strategy.task.products))]
    assert isinstance(strategy, Factorized)
    inner = [_factors(own, regions) for own in strategy.strategies]
    return [[factor for task, index in own for factor in inner[task][index]] for own in strategy.factors]
