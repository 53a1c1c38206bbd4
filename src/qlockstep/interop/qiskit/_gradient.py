"""Gradients for qiskit-algorithms and qiskit-machine-learning, which take any object with this `run`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit

from qlockstep.interop.qiskit._cache import results_for
from qlockstep.interop.qiskit._errors import InvalidValueError, placed
from qlockstep.interop.qiskit._job import FinishedJob, new_job_id
from qlockstep.interop.qiskit._options import ENGINE_DEFAULTS, options_of, refuse_unknown, run_keywords, with_changes
from qlockstep.interop.qiskit._pubs import checked_precision, estimator_pub


@dataclass(frozen=True)
class GradientResult:
    """Has the fields of those libraries' `EstimatorGradientResult`."""

    gradients: list[NDArray[np.float64]]
    metadata: list[dict[str, Any]]
    precision: float = 0.0


class EstimatorGradient:
    """Exact gradients by the adjoint method, in the place of `ParamShiftEstimatorGradient` and its kin.

    Args:
        engine_options: Those of the `Estimator` that concern the simulation, such as `noise_model`.
    """

    def __init__(self, **engine_options: Any) -> None:
        refuse_unknown(engine_options, ENGINE_DEFAULTS)
        self._keywords = run_keywords(engine_options) | {"saved": False, "gradients": True}

    @classmethod
    def from_backend(cls, backend: Any, **options: Any) -> Self:
        """Takes a device's noise or a simulator's options, unless these options say otherwise."""
        return cls(**with_changes(options_of(backend), options))

    def run(
        self,
        circuits: Any,
        observables: Any,
        parameter_values: Sequence[Any],
        parameters: Sequence[Sequence[Any] | None] | None = None,
        *,
        precision: float | None = None,
    ) -> FinishedJob:
        """Gives a gradient for each circuit, with its observable and its values, by all or some of its parameters.

        The arguments are lists of one length. `parameters` picks and orders those of each circuit. Entries with the
        same circuit and observable run as one sweep. `precision` may only be 0.
        """
        if precision is not None and checked_precision("precision", precision):
            raise InvalidValueError("These gradients are exact. Leave precision out, or use a gradient by shifts.")
        circuits = [circuits] if isinstance(circuits, QuantumCircuit) else circuits
        is_one = isinstance(observables, str) or hasattr(observables, "num_qubits")
        observables = [observables] if is_one else observables
        parameters = [None] * len(circuits) if parameters is None else parameters
        if len(counts := {len(circuits), len(observables), len(parameter_values), len(parameters)}) > 1:
            raise InvalidValueError(
                f"Each circuit needs one observable, one set of values and one list of parameters, but the lists have "
                f"{' and '.join(map(str, sorted(counts)))} entries."
            )
        orders: dict[int, dict[Any, int]] = {}
        columns, metadata = [], []
        # A network repeats one circuit for each sample and each observable, and that is one sweep.
        by_pair: defaultdict[tuple[int, int], list[tuple[int, Any, Any]]] = defaultdict(list)
        given = list(zip(circuits, observables, parameter_values, parameters, strict=True))
        for index, (circuit, observable, values, wanted) in enumerate(given):
            with placed("circuit", index):
                _, read, row, _ = estimator_pub((circuit, observable, values), 0.0)
                if read.size != 1 or row.ndim != 1:
                    raise InvalidValueError("it takes one observable and one set of values. Repeat it for more.")
                if id(circuit) not in orders:
                    orders[id(circuit)] = {parameter: place for place, parameter in enumerate(circuit.parameters)}
                order = orders[id(circuit)]
                metadata.append({"parameters": list(order if wanted is None else wanted)})
                columns.append(slice(None) if wanted is None else [_place(order, it) for it in wanted])
            by_pair[id(circuit), id(observable)].append((index, read.flat[0], row))
        gradients: list[Any] = [None] * len(given)
        for entries in by_pair.values():
            indices, (observable, *_), rows = zip(*entries, strict=True)
            with placed("circuit", indices[0]):
                request = {"observables": [observable], **self._keywords}
                results = results_for(given[indices[0]][0], np.array(rows), 0, request)
            for index, result in zip(indices, results, strict=True):
                gradients[index] = np.asarray(result.gradients).real[0, columns[index]]
        return FinishedJob(GradientResult(gradients, metadata), new_job_id())


def _place(order: dict[Any, int], parameter: Any) -> int:
    if parameter not in order:
        raise InvalidValueError(f"it has no parameter {parameter}.")
    return order[parameter]
