"""`compile` and `CompiledCircuit`."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from qlockstep._api import Result, result_of, results_of
from qlockstep._options import RunOptions, SweepOptions, listing, refuse_unknown
from qlockstep._pipeline import swept
from qlockstep._repeats import Repeats, kind_of
from qlockstep.errors import RequestError
from qlockstep.readers import keep
from qlockstep.runtime.kept_plans import KeptCircuit

if TYPE_CHECKING:
    from qlockstep._options import CircuitSource, Parameters


class CompiledCircuit:
    """A circuit that is read once and keeps its plans. `qlockstep.compile` makes one.

    Threads may share it. A pickle of it is only for passing it between processes of one release.
    """

    def __init__(self, circuit: CircuitSource) -> None:
        self._kept = KeptCircuit(keep(circuit))
        self._repeats = Repeats()

    @listing(RunOptions)
    def run(self, **options: Unpack[RunOptions]) -> Result:
        """Takes the keywords of `qlockstep.run`, and gives the same bits."""
        refuse_unknown(options, RunOptions, "CompiledCircuit.run")
        options["parameters"] = _rereadable(options.get("parameters"))
        kind = kind_of(options)
        if kind is not None and (repeated := self._repeats.run(kind, options)):
            seed, plan, outputs = repeated
            return result_of(seed, plan, *outputs)
        done = swept(self._kept.under, options)
        if kind is not None:
            self._repeats.remember(kind, done)
        return results_of(done)[0]

    @listing(SweepOptions)
    def sweep(self, parameter_sets: Iterable[Parameters | None], **options: Unpack[SweepOptions]) -> list[Result]:
        """Runs once for each set of parameters, such as each row of an array. Small circuits run side by side.

        Each result has a seed of its own, which `seed` determines, and the bits that `run` gives for that seed.
        """
        refuse_unknown(options, SweepOptions, "CompiledCircuit.sweep")
        return results_of(swept(self._kept.under, options, _listed(parameter_sets)))


def compile(circuit: CircuitSource) -> CompiledCircuit:
    """Reads a circuit once, for many runs. Later changes to the circuit or its file have no effect on the result.

    >>> turn = compile("OPENQASM 3; input float theta; qubit q; U(theta, 0, 0) q;")
    >>> [round(float(result.expectations[0]), 3) for result in turn.sweep([[0.0], [1.0]], observables="Z")]
    [1.0, 0.54]
    """
    return CompiledCircuit(circuit)


def _listed(parameter_sets: Any) -> Any:
    if type(parameter_sets) is np.ndarray and parameter_sets.ndim == 2:
        return parameter_sets
    is_ordered = isinstance(parameter_sets, Iterable) and not isinstance(parameter_sets, Mapping | str | set)
    if not is_ordered or getattr(parameter_sets, "shape", None) == ():
        raise RequestError(
            f"parameter_sets must be a sequence with the parameters of each run, not a {type(parameter_sets).__name__}."
        )
    if isinstance(parameter_sets, Iterator):
        # A generator may yield one array again and again, with new values in it.
        return [copy.copy(_rereadable(parameters)) for parameters in parameter_sets]
    return list(map(_rereadable, parameter_sets))


def _rereadable(parameters: Any) -> Any:
    return list(parameters) if hasattr(parameters, "__next__") else parameters
