"""`compile` and `CompiledCircuit`."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from qlockstep._api import Result, run
from qlockstep.kernels import _native
from qlockstep.planner.request import checked_seed, generator_key

if TYPE_CHECKING:
    from qlockstep._api import CircuitSource


class CompiledCircuit:
    """A circuit to run many times."""

    def __init__(self, circuit: CircuitSource) -> None:
        self._circuit = copy.deepcopy(circuit)

    def run(self, **request: Any) -> Result:
        """Takes the keywords of `qlockstep.run`, and gives the same bits."""
        return run(self._circuit, **request)

    def sweep(self, parameter_sets: Any, *, seed: int | None = None, **request: Any) -> list[Result]:
        """Runs once for each set of parameters, each time with a seed of its own that `seed` determines."""
        key = generator_key(checked_seed(seed))
        results = []
        for parameters in parameter_sets:
            key = _native.branch_place(key, 0)
            results.append(self.run(parameters=parameters, seed=key >> 11, **request))
        return results


def compile(circuit: CircuitSource) -> CompiledCircuit:
    """Takes a snapshot of a circuit, for many runs."""
    return CompiledCircuit(circuit)
