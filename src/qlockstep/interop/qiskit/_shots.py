"""Counts of a circuit's clbits, and the single shots behind them."""

from collections import Counter
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray
from qiskit.circuit import Clbit, Qubit

import qlockstep as ql
from qlockstep.interop.qiskit._cache import results_for
from qlockstep.interop.qiskit._errors import InvalidValueError

# Less than this is not worth the time that it takes to ask what is free.
_SMALL_BYTES = 1 << 24


def sampled(
    circuit: Any, parameter_sets: NDArray[np.float64], shots: int, seed: int, keywords: dict[str, Any]
) -> list[ql.Result]:
    """For each set of values, a result whose keys end in all the clbits, with clbit 0 last. Keys may hold spaces."""
    request = {"shots": shots, **keywords}
    if "measure" in circuit.count_ops():
        return results_for(circuit, parameter_sets, seed, request)
    # With no measurement anywhere, the qubits would be sampled. The clbit of a spare qubit leads each key.
    circuit = circuit.copy()
    circuit._layout = None  # Qiskit would warn that the spare qubit is not in it.
    circuit.add_bits([qubit := Qubit(), clbit := Clbit()])
    circuit.measure(qubit, clbit)
    return list(map(_without_first_bit, results_for(circuit, parameter_sets, seed, request)))


def _without_first_bit(result: ql.Result) -> ql.Result:
    """A noise model may have it misread."""
    merged: Counter[str] = Counter()
    shorter = {key: key.replace(" ", "")[1:] for key in result.counts or ()}
    for key, tally in (result.counts or {}).items():
        merged[shorter[key]] += tally
    saved = result.saved
    if saved and "memory" in saved:
        saved = saved | {"memory": list(map(shorter.__getitem__, saved["memory"]))}
    return replace(result, counts=dict(merged), saved=saved)


def check_room(shots: int, bytes_per_shot: int, keywords: dict[str, Any]) -> None:
    """Refuses single shots that could not be kept, before any is drawn."""
    needed = shots * (bytes_per_shot + np.intp().itemsize)
    if needed <= _SMALL_BYTES:
        return
    limit = keywords.get("memory_limit")
    room = float(limit) if isinstance(limit, Real) else psutil.virtual_memory().available
    if needed > room:
        raise InvalidValueError(
            f"{shots:,} single shots need {needed >> 20:,} MiB, but there is room for {room / 2**20:,.0f} MiB. "
            "Take fewer shots, or only their counts, from a Backend with memory=False."
        )


def shuffled_shots(counts: dict[str, int], generator: np.random.Generator) -> NDArray[np.intp]:
    """For each shot, the position of its key. Shots are independent, so every order of them is equally likely."""
    positions = np.repeat(np.arange(len(counts)), np.fromiter(counts.values(), np.intp, len(counts)))
    generator.shuffle(positions)
    return positions
