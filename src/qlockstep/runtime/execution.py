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
from qlockstep.kernels import _native
from qlockstep.planner.placing import Placed
from qlockstep.planner.strategies.direct import Direct
from qlockstep.planner.terms import Terms
from qlockstep.runtime.gradients import differentiated
from qlockstep.runtime.joining import joined_answers
from qlockstep.runtime.seeds import generator_key, region_key
from qlockstep.runtime.tensor import spread_state

_SECONDS_BETWEEN_REPORTS = 0.05
_TOO_LARGE = "An expectation is too large for a float. Scale the observable down."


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
    gradients: NDArray[np.inexact[Any]] | None = None
    parameter_names: tuple[str, ...] | None = None
    discarded_weight: float = 0.0


def takes_batches(placed: Placed) -> bool:
    outline = placed.outline
    has_no_slope = outline.request.gradients and not outline.task.gradient_rows
    return isinstance(outline.strategy, Direct) and placed.jobs[0].takes_batches and not has_no_slope


def execute(placed: Placed, angles: Angles, seed: int, progress: Progress) -> Outputs:
    outline, key = placed.outline, generator_key(seed)
    request, terms = outline.request, outline.terms
    gradients = names = None
    try:
        if outline.task.gradient_rows:
            means, (gradients,) = differentiated(placed, angles[None], request.threads, progress)
            answers = Answers(means=means[0].tolist())
        elif isinstance(outline.strategy, Direct):
            where = Placement(placed.plan.regions[0].backend, request.threads, request.memory_limit)
            (answers,) = placed.jobs[0].run([angles], [key], where, progress)
        else:
            runner = _RegionRunner(placed, angles, key, request.threads, progress)
            answers = joined_answers(outline.strategy, runner.run_next, key, request.threads)
    except MemoryError:
        raise allocation_failure(placed.plan.memory_bytes) from None
    if answers.statevector is not None:
        spread_state(answers.statevector, outline.task.used.driven, request.threads)
    if request.gradients and terms:
        names = outline.task.circuit.chain.names
        if gradients is None:
            gradients = np.zeros((len(terms.sums), len(names)), np.float64 if terms.is_real else np.complex128)
    return Outputs(
        answers.counts,
        None if terms is None else _expectations(terms, answers.means),
        answers.statevector,
        None if terms is None or answers.deviations is None else _errors(terms, answers.deviations),
        answers.density_matrix,
        answers.probabilities,
        answers.amplitudes,
        answers.saved if answers.saved is not None or not request.saves else {},
        None,
        gradients,
        names,
        answers.discarded_weight,
    )


def outputs_of_each(placed: Placed, angle_sets: Angles, threads: int, progress: Progress) -> dict[str, list[Any]]:
    """Some fields of `Outputs`, with the bits that `execute` gives for each set. Only if it `takes_batches`."""
    terms, where = placed.outline.terms, Placement("cpu", threads, placed.outline.request.memory_limit)
    task, outputs = placed.outline.task, {}
    assert terms is not None
    try:
        if task.gradient_rows:
            means, gradients = differentiated(placed, angle_sets, threads, progress)
            outputs = {"gradients": list(gradients), "parameter_names": [task.circuit.chain.names] * len(means)}
        else:
            means = placed.jobs[0].means_of_each(angle_sets, where, progress)
    except MemoryError:
        raise allocation_failure(placed.plan.memory_bytes * threads) from None
    rows = np.empty((len(means), len(terms.sums)), np.float64 if terms.is_real else np.complex128)
    for index, own in enumerate(terms.sums):
        weights, columns = np.array([it for it, _ in own], np.complex128), np.array([it for _, it in own], np.int64)
        rows.real[:, index] = _native.weighted_sums(means, weights.real.copy(), columns)
        if not terms.is_real:
            rows.imag[:, index] = _native.weighted_sums(means, weights.imag.copy(), columns)
    if np.isnan(rows).any():
        raise RequestError(_TOO_LARGE)
    return outputs | {"expectations": list(rows), "discarded_weight": [0.0] * len(rows)}


def _expectations(terms: Terms, means: Sequence[float]) -> NDArray[np.inexact[Any]]:
    try:
        real = [math.fsum([weight.real * means[index] for weight, index in own]) + 0.0 for own in terms.sums]
        if terms.is_real:
            return np.array(real)
        imag = [math.fsum([weight.imag * means[index] for weight, index in own]) + 0.0 for own in terms.sums]
    except OverflowError:
        raise RequestError(_TOO_LARGE) from None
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
