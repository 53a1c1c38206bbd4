"""Runs placed jobs, and turns their answers into the outputs of a run."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import allocation_failure
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.interface import Amplitudes, Answers, Placement, Progress
from qlockstep.errors import RequestError
from qlockstep.planner.placing import Placed
from qlockstep.planner.strategies.direct import Direct
from qlockstep.planner.terms import Terms
from qlockstep.runtime.joining import joined_answers
from qlockstep.runtime.seeds import generator_key, region_key
from qlockstep.runtime.tensor import spread_state

_SECONDS_BETWEEN_REPORTS = 0.05


class Outputs(NamedTuple):
    counts: dict[str, int] | None
    expectations: NDArray[np.inexact[Any]] | None
    statevector: Amplitudes | None
    standard_errors: NDArray[np.float64] | None
    density_matrix: Amplitudes | None
    probabilities: NDArray[np.float64] | None
    amplitudes: Amplitudes | None
    saved: dict[str, Any] | None
    unitary: Amplitudes | None = None


def takes_batches(placed: Placed) -> bool:
    return isinstance(placed.outline.strategy, Direct) and placed.jobs[0].takes_batches


def execute(
    placed: Placed, angle_sets: Sequence[Angles], seeds: Sequence[int], threads: int, progress: Progress
) -> list[Outputs]:
    """More than one set only if it `takes_batches`."""
    outline, keys = placed.outline, list(map(generator_key, seeds))
    try:
        if isinstance(outline.strategy, Direct):
            where = Placement(placed.plan.regions[0].backend, threads, outline.request.memory_limit)
            answers = placed.jobs[0].run(angle_sets, keys, where, progress)
        else:
            (angles,), (key,) = angle_sets, keys
            runner = _RegionRunner(placed, angles, key, threads, progress)
            answers = [joined_answers(outline.strategy, runner.run_next, key, threads)]
    except MemoryError:
        raise allocation_failure(placed.plan.memory_bytes) from None
    outputs = []
    for own in answers:
        if own.statevector is not None:
            spread_state(own.statevector, outline.task.used.driven, threads)
        expectations = None if outline.terms is None else _expectations(outline.terms, own.means)
        errors = None if outline.terms is None or own.deviations is None else _errors(outline.terms, own.deviations)
        saved = own.saved if own.saved is not None or not outline.request.saves else {}
        outputs.append(
            Outputs(
                own.counts,
                expectations,
                own.statevector,
                errors,
                own.density_matrix,
                own.probabilities,
                own.amplitudes,
                saved,
            )
        )
    return outputs


def _expectations(terms: Terms, means: Sequence[float]) -> NDArray[np.inexact[Any]]:
    try:
        real = [math.fsum([weight.real * means[index] for weight, index in own]) + 0.0 for own in terms.sums]
        if terms.is_real:
            return np.array(real, dtype=np.float64)
        imag = [math.fsum([weight.imag * means[index] for weight, index in own]) + 0.0 for own in terms.sums]
    except OverflowError:
        raise RequestError("An expectation is too large for a float. Scale the observable down.") from None
    return np.array(list(map(complex, real, imag)), dtype=np.complex128)


def _errors(terms: Terms, deviations: NDArray[np.float64]) -> NDArray[np.float64]:
    """That of a complex expectation is the root of its mean squared distance."""
    errors = []
    for own in terms.sums:
        parts = np.zeros((2, deviations.shape[1]))
        for weight, index in own:
            parts += np.array([[weight.real], [weight.imag]]) * deviations[index]
        errors.append(math.hypot(*parts.ravel().tolist()))
    return np.array(errors)


class _RegionRunner:
    """Runs the regions of one set in their order, each with random numbers of its own."""

    def __init__(self, placed: Placed, angles: Angles, key: int, threads: int, progress: Progress) -> None:
        self._placed, self._angles, self._key, self._threads, self._progress = placed, angles, key, threads, progress
        self._regions = enumerate(zip(placed.jobs, placed.plan.regions, strict=True))
        self._total_seconds = sum(region.seconds for region in placed.plan.regions)
        self._done_seconds = self._running_seconds = self._next_report = 0.0

    def run_next(self) -> Answers:
        index, (job, region) = next(self._regions)
        self._done_seconds += self._running_seconds
        self._running_seconds = region.seconds
        where = Placement(region.backend, self._threads, self._placed.outline.request.memory_limit)
        report = None if self._progress is None else self._report
        return job.run([self._angles], [region_key(self._key, index)], where, report)[0]

    def _report(self, share_of_region: float) -> None:
        if self._progress is not None and self._total_seconds and (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _SECONDS_BETWEEN_REPORTS
            done = self._done_seconds + share_of_region * self._running_seconds
            self._progress(min(done / self._total_seconds, 1.0))
