"""Counts of a circuit's clbits, and the single shots behind them."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import Clbit, Qubit

import qlockstep as ql
from qlockstep.interop._single_shots import lack_of_room
from qlockstep.interop.qiskit._cache import results_for
from qlockstep.interop.qiskit._errors import InvalidValueError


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


def check_room(shots: int, bytes_per_shot: int, keywords: dict[str, Any], held_bytes: int = 0) -> None:
    """Refuses single shots that could not be kept, before any is drawn."""
    if lack := lack_of_room(shots, bytes_per_shot, keywords, held_bytes):
        raise InvalidValueError(f"{lack} Take fewer shots, or only their counts, from a Backend with memory=False.")
