"""`compile` and `CompiledCircuit`."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, cast

from qlockstep._api import Result, check_outputs, result_of, run, stim_run
from qlockstep.circuit import is_stim
from qlockstep.circuit.reading import read_once
from qlockstep.errors import RequestError
from qlockstep.planner import checked_request
from qlockstep.planner.kept_plans import KeptPlans
from qlockstep.planner.sweep import Sweep, own_seeds, share_of

if TYPE_CHECKING:
    from qlockstep._api import CircuitSource, Observables, Parameters
    from qlockstep.circuit.stabilizer import StabilizerCircuit


class CompiledCircuit:
    """A circuit that is read once and keeps its plans. `qlockstep.compile` makes one. Threads may share it."""

    def __init__(self, circuit: CircuitSource) -> None:
        self._kept: KeptPlans | StabilizerCircuit
        if is_stim(circuit):
            from qlockstep.circuit.from_stim import read_stim

            self._kept = read_stim(circuit)
        else:
            self._kept = KeptPlans(read_once(circuit))

    def run(
        self,
        *,
        shots: int = 0,
        observables: Observables | None = None,
        statevector: bool = False,
        parameters: Parameters | None = None,
        seed: int | None = None,
        precision: Literal["double", "single"] = "double",
        engine: str = "auto",
        backend: str = "auto",
        threads: int | None = None,
        memory_limit: float | None = None,
        progress: Callable[[float], None] | None = None,
        save_state: os.PathLike[str] | str | None = None,
        comm: Any = None,
    ) -> Result:
        """Takes the keywords of `qlockstep.run`, and gives the same bits."""
        if save_state is not None or comm is not None:
            # Ranks compare whole circuits, and planning costs nothing beside a state worth saving or splitting.
            return run(
                cast("CircuitSource", self._kept.circuit if isinstance(self._kept, KeptPlans) else self._kept.original),
                shots=shots,
                observables=observables,
                statevector=statevector,
                parameters=parameters,
                seed=seed,
                precision=precision,
                engine=engine,
                backend=backend,
                threads=threads,
                memory_limit=memory_limit,
                progress=progress,
                save_state=save_state,
                comm=comm,
            )
        request = checked_request(
            shots=shots,
            statevector=statevector,
            seed=seed,
            precision=precision,
            engine=engine,
            backend=backend,
            threads=threads,
            memory_limit=memory_limit,
        )
        check_outputs(not isinstance(self._kept, KeptPlans), observables, request, progress)
        job = (
            self._kept.planner(observables).job(_rereadable(parameters), request)
            if isinstance(self._kept, KeptPlans)
            else stim_run(self._kept, parameters, request)
        )
        outputs = job.execute(progress)
        if progress is not None:
            progress(1.0)
        return result_of(outputs, request.seed, job.plan)

    def sweep(
        self,
        parameter_sets: Iterable[Parameters | None],
        *,
        shots: int = 0,
        observables: Observables | None = None,
        statevector: bool = False,
        seed: int | None = None,
        precision: Literal["double", "single"] = "double",
        engine: str = "auto",
        backend: str = "auto",
        threads: int | None = None,
        memory_limit: float | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> list[Result]:
        """Runs once for each set of parameters, such as each row of an array. Small circuits run side by side.

        Each result has a seed of its own, which `seed` determines, and the bits that `run` gives for that seed.
        """
        request = checked_request(
            shots=shots,
            statevector=statevector,
            seed=seed,
            precision=precision,
            engine=engine,
            backend=backend,
            threads=threads,
            memory_limit=memory_limit,
        )
        check_outputs(not isinstance(self._kept, KeptPlans), observables, request, progress)
        sets = _listed(parameter_sets)
        seeds = own_seeds(request, len(sets))
        if isinstance(self._kept, KeptPlans):
            done = Sweep(self._kept.planner(observables), sets, seeds, request, progress).run()
            results = [result_of(outputs, own, plan) for (outputs, plan), own in zip(done, seeds, strict=True)]
        else:
            results = []
            for parameters, own in zip(sets, seeds, strict=True):
                job = stim_run(self._kept, parameters, replace(request, seed=own))
                results.append(result_of(job.execute(share_of(progress, len(results), len(sets))), own, job.plan))
        if progress is not None:
            progress(1.0)
        return results


def compile(circuit: CircuitSource) -> CompiledCircuit:
    """Reads a circuit once, for many runs. Later changes to the circuit or its file have no effect on the result.

    >>> turn = compile("OPENQASM 3; input float theta; qubit q; U(theta, 0, 0) q;")
    >>> [round(float(result.expectations[0]), 3) for result in turn.sweep([[0.0], [1.0]], observables="Z")]
    [1.0, 0.54]
    """
    return CompiledCircuit(circuit)


def _listed(parameter_sets: Any) -> list[Any]:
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
    return list(parameters) if isinstance(parameters, Iterator) else parameters
