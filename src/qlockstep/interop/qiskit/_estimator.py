"""The Estimator primitive."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from qiskit.primitives import BaseEstimatorV2, DataBin, PrimitiveResult, PubResult

from qlockstep.interop.qiskit._cache import discarded_weight, results_for
from qlockstep.interop.qiskit._errors import InvalidValueError, placed
from qlockstep.interop.qiskit._job import FinishedJob, new_job_id
from qlockstep.interop.qiskit._options import ENGINE_DEFAULTS, SEED_LIMIT, options_of, refuse_unknown, with_changes
from qlockstep.interop.qiskit._primitive_options import EstimatorOptions, read_options
from qlockstep.interop.qiskit._pubs import checked_precision, estimator_pub
from qlockstep.interop.qiskit._values import checked_integer, checked_seed


class Estimator(BaseEstimatorV2):  # type: ignore[misc]
    """Exact expectations, in the place of Qiskit's `StatevectorEstimator` or Aer's `EstimatorV2`.

    Args:
        default_precision: The standard deviation of normal noise that is added to each value, and is reported in
            `stds`. 0 adds none. The `precision` of `run` and of a PUB override it.
        seed: For that noise and for trajectories. An integer repeats every call, and a NumPy `Generator` moves on.
        trajectories: Allows noisy values to be estimated from this many histories. `stds` then has their errors.
        options: As in Aer: "backend_options", "run_options" and "default_precision". They can be changed later
            through `options`, and the results' metadata then has `simulator_metadata`. `shots` has no effect.
        engine_options: Those of the `Backend` that concern the simulation, such as `noise_model`.

    The arrays of a PUB broadcast by Qiskit's rules, and each set of values is simulated once, however many observables
    it meets. A result's metadata holds `target_precision` and `circuit_metadata`, and if a matrix product state has
    run, the largest `discarded_weight`.
    """

    def __init__(
        self,
        *,
        default_precision: float = 0.0,
        seed: int | np.random.Generator | None = None,
        trajectories: int | None = None,
        options: Mapping[str, Any] | None = None,
        **engine_options: Any,
    ) -> None:
        refuse_unknown(engine_options, ("default_precision", "seed", "trajectories", "options", *ENGINE_DEFAULTS))
        self._options = read_options(EstimatorOptions, options, default_precision=default_precision)
        self._options.default_precision = self.default_precision
        self._seed, self._engine_options, self._is_like_aer = checked_seed(seed), engine_options, options is not None
        self._trajectories = None if trajectories is None else checked_integer("trajectories", trajectories, 2)
        self._options.keywords(engine_options)

    @classmethod
    def from_backend(cls, backend: Any, **options: Any) -> Self:
        """Takes a device's noise or a simulator's options, unless these options say otherwise."""
        return cls(**with_changes(options_of(backend), options))

    @property
    def default_precision(self) -> float:
        return checked_precision("default_precision", self._options.default_precision)

    @property
    def seed(self) -> int | np.random.Generator | None:
        return self._options.seed() if self._seed is None else self._seed

    @property
    def options(self) -> EstimatorOptions:
        return self._options

    def run(self, pubs: Iterable[Any], *, precision: float | None = None) -> FinishedJob:
        """Takes tuples of a circuit, observables, and optionally parameter values and a precision."""
        default = self.default_precision if precision is None else checked_precision("precision", precision)
        read = []
        for index, pub in enumerate(pubs):
            with placed("PUB", index):
                read.append(estimator_pub(pub, default))
        # Making a generator takes as long as a small circuit.
        results, generator = [], np.random.default_rng(self.seed) if self._trajectories else None
        keywords = self._options.keywords(self._engine_options) | {"trajectories": self._trajectories}
        for index, (circuit, observables, values, deviation) in enumerate(read):
            start, discarded = time.perf_counter(), dict[str, float]()
            with placed("PUB", index):
                means, errors = self._expectations(circuit, observables, values, generator, keywords, discarded)
            if deviation:
                generator = generator or np.random.default_rng(self.seed)
                means += generator.normal(0, deviation, means.shape)
            data = DataBin(evs=means, stds=np.hypot(errors, deviation, out=errors), shape=means.shape)
            metadata = {"target_precision": deviation, "circuit_metadata": circuit.metadata} | discarded
            if self._is_like_aer or self._options.backend_options or self._options.run_options:
                metadata["simulator_metadata"] = {"time_taken_execute": time.perf_counter() - start}
            results.append(PubResult(data, metadata))
        return FinishedJob(PrimitiveResult(results, {"version": 2}), new_job_id())

    def _expectations(
        self,
        circuit: Any,
        observables: NDArray[np.object_],
        values: NDArray[np.float64],
        generator: np.random.Generator | None,
        keywords: dict[str, Any],
        discarded: dict[str, float],
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Broadcasts the observables against the sets of values, and simulates each set once. Also gives the errors."""
        set_shape = values.shape[:-1]
        try:
            shape = np.broadcast_shapes(observables.shape, set_shape)
        except ValueError:
            raise InvalidValueError(
                f"observables of shape {observables.shape} and parameter sets of shape {set_shape} are not "
                "broadcastable. For every observable with every set, give the observables a last axis of length 1."
            ) from None
        if 0 in shape:
            return np.empty(shape), np.empty(shape)
        sets = values.reshape(math.prod(set_shape), values.shape[-1])
        if observables.size == 1 or len(sets) == 1:
            means, errors = self._tables(circuit, list(observables.flat), sets, generator, keywords, discarded)
            return means.reshape(shape), errors.reshape(shape)

        # Row s lists the places in the result that belong to set s.
        places = np.argsort(_broadcast_indices(set_shape, shape), kind="stable").reshape(len(sets), -1)
        sets_by_observables = defaultdict(list)
        for row, wanted in enumerate(_broadcast_indices(observables.shape, shape)[places].tolist()):
            sets_by_observables[tuple(wanted)].append(row)
        means, errors = np.empty((2, places.size))
        for wanted, rows in sets_by_observables.items():
            own = [observables.flat[which] for which in wanted]
            tables = self._tables(circuit, own, sets[rows], generator, keywords, discarded)
            means[places[rows]], errors[places[rows]] = tables
        return means.reshape(shape), errors.reshape(shape)

    def _tables(
        self,
        circuit: Any,
        observables: list[Any],
        sets: NDArray[np.float64],
        generator: np.random.Generator | None,
        keywords: dict[str, Any],
        discarded: dict[str, float],
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The means and their errors, with a row for each set and a column for each observable. Updates `discarded`."""
        seed = int(generator.integers(SEED_LIMIT)) if generator and self._trajectories else 0
        results = results_for(circuit, sets, seed, {"observables": observables, **keywords})
        discarded |= {name: max(own, discarded.get(name, 0)) for name, own in discarded_weight(results).items()}
        means = np.ascontiguousarray(np.array([result.expectations for result in results]).real)
        errors = np.zeros(means.shape)
        for row, result in enumerate(results):
            if result.standard_errors is not None:
                errors[row] = result.standard_errors
        return means, errors


def _broadcast_indices(own_shape: tuple[int, ...], shape: tuple[int, ...]) -> NDArray[np.intp]:
    """For each place in the broadcast shape, the flat index of the element that lands there."""
    return np.broadcast_to(np.arange(math.prod(own_shape)).reshape(own_shape), shape).ravel()
