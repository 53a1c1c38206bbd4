"""Keeps circuits compiled between calls, for as long as they live and stay unchanged."""

import pickle
import weakref
from collections import OrderedDict
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import qlockstep as ql
from qlockstep.interop.qiskit._snapshot import Snapshot

_MOST_CIRCUITS = 64
# What pickle raises for an attribute such as a lock, or for definitions that nest too deeply.
_NO_SNAPSHOT = (pickle.PicklingError, TypeError, AttributeError, RecursionError)


class _Entry(NamedTuple):
    snapshot: Snapshot
    compiled: ql.CompiledCircuit
    remover: weakref.ref[Any]


# By the circuit's id, least recently used first. Each step on it is atomic, and a lost race only compiles again.
_entries: OrderedDict[int, _Entry] = OrderedDict()


def results_for(
    circuit: Any, parameter_sets: NDArray[np.float64], seed: int, request: dict[str, Any]
) -> list[ql.Result]:
    """A result for each row of parameter values."""
    compiled = _compiled(circuit)
    if len(parameter_sets) == 1:
        return [compiled.run(parameters=parameter_sets[0] if parameter_sets.size else None, seed=seed, **request)]
    return compiled.sweep(parameter_sets, seed=seed, **request)


def _compiled(circuit: Any) -> ql.CompiledCircuit:
    key, entries = id(circuit), _entries
    entry = entries.pop(key, None)
    with suppress(*_NO_SNAPSHOT):
        if entry is not None and entry.snapshot.matches(circuit):
            entries[key] = entry
            return entry.compiled
    compiled = ql.compile(circuit)
    # A circuit that cannot be watched is compiled for each call.
    with suppress(*_NO_SNAPSHOT):
        entries[key] = _Entry(Snapshot(circuit), compiled, weakref.ref(circuit, lambda _: entries.pop(key, None)))
    if len(entries) > _MOST_CIRCUITS:
        entries.popitem(last=False)
    return compiled


def discarded_weight(results: list[ql.Result]) -> dict[str, float]:
    """For the metadata of a PUB: the largest, if a matrix product state has run."""
    plans = {id(result.plan): result.plan for result in results}.values()
    if not any(region.engine == "mps" for plan in plans for region in plan.regions):
        return {}
    return {"discarded_weight": max(result.discarded_weight for result in results)}
