"""The measurements of a tape that has no shots. Each has an entry for each row of the program's angles."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pennylane import measurements as kinds
from pennylane.wires import Wires

from qlockstep.interop.pennylane._errors import UnsupportedError
from qlockstep.interop.pennylane._observables import has_strings, pauli_sum, projector, sentence_of
from qlockstep.interop.pennylane._preprocess import rotations_of
from qlockstep.interop.pennylane._program import Program

_OF_PROBABILITIES = (kinds.ExpectationMP, kinds.VarianceMP, kinds.ProbabilityMP)
_OF_SOME_WIRES = (kinds.DensityMatrixMP, kinds.PurityMP, kinds.VnEntropyMP, kinds.MutualInfoMP)
# Rounding can leave this much on an outcome that is impossible.
_LEAST_CHANCE = {"double": 1e-14, "single": 1e-6}
# A variance needs the square of its observable.
_MAX_SQUARED_TERMS = 256


def exact_results(program: Program) -> list[Sequence[Any]]:
    measurements = program.measurements
    sentences = {index: own for index, it in enumerate(measurements) if (own := _sentences_for(it, program))}
    results: dict[int, Sequence[Any]] = {}
    if sentences:
        columns = iter(means_of(program, [it for own in sentences.values() for it in own])[0].T)
        for index, own in sentences.items():
            mean = next(columns)
            results[index] = mean if len(own) == 1 else next(columns) - mean**2
    plain = [it for it in measurements if isinstance(it, _OF_PROBABILITIES) and it.obs is None]
    shared = _probabilities(program, [], Wires.all_wires([it.wires for it in plain]).labels) if plain else None
    for index, measurement in enumerate(measurements):
        if shared and isinstance(measurement, _OF_PROBABILITIES) and measurement.obs is None:
            results[index] = _from_probabilities(measurement, *shared)
        elif index not in results:
            results[index] = _from_state(program, measurement)
    return [results[index] for index in range(len(measurements))]


def _sentences_for(measurement: Any, program: Program) -> list[Any]:
    observable, kind = measurement.obs, type(measurement)
    if kind not in (kinds.ExpectationMP, kinds.VarianceMP) or observable is None or not has_strings(observable):
        return []
    sentence = sentence_of(observable)
    if kind is kinds.ExpectationMP:
        return [sentence]
    return [sentence, sentence @ sentence] if len(sentence) <= _MAX_SQUARED_TERMS or not program.is_pure else []


def means_of(program: Program, sentences: list[Any], gradients: bool = False) -> tuple[NDArray[np.float64], Any]:
    """By row and observable, among the postselected outcomes. The gradients have a further axis for the angles."""
    if program.postselected:
        kept = projector(program.postselected)
        sentences = [*(sentence @ kept for sentence in sentences), kept]
    results = program.run(
        observables=[pauli_sum(sentence, program.wires) for sentence in sentences], gradients=gradients
    )
    means = np.array([result.expectations for result in results])
    slopes = np.array([result.gradients for result in results]) if gradients else None
    if not program.postselected:
        return means, slopes
    chances = _possible(means[:, -1:], results[0])
    means = means[:, :-1] / chances
    return means, None if slopes is None else (slopes[:, :-1] - means[..., None] * slopes[:, -1:]) / chances[..., None]


def _possible(chances: Any, result: Any) -> Any:
    """As on PennyLane's devices, an impossible postselection gives NaN."""
    return np.where(chances > _LEAST_CHANCE[result.plan.precision], chances, np.nan)


def _with_postselected(program: Program, wires: Sequence[Hashable]) -> list[Hashable]:
    return list(dict.fromkeys([*wires, *program.postselected])) or [program.wires[0]]


def _kept_values(program: Program, wires: Sequence[Hashable]) -> NDArray[np.bool_]:
    is_kept = np.zeros((2,) * len(wires), bool)
    is_kept[tuple(program.postselected.get(wire, slice(None)) for wire in wires)] = True
    return is_kept.ravel()


def _probabilities(program: Program, rotations: list[Any], wires: Sequence[Hashable]) -> tuple[list[Any], Any]:
    every = _with_postselected(program, wires)
    results = program.run(rotations, probabilities=program.qubits(every))
    rows = [np.asarray(result.probabilities).clip(0) for result in results]
    if program.postselected:
        is_kept = _kept_values(program, every)
        rows = [row * is_kept / _possible(row[is_kept].sum(), results[0]) for row in rows]
    return rows, Wires(every)


def _from_probabilities(measurement: Any, rows: list[Any], wires: Any) -> list[Any]:
    if isinstance(measurement, kinds.ProbabilityMP) and measurement.wires == wires:
        return rows
    return [measurement.process_state(np.sqrt(row), wires) for row in rows]


def _from_state(program: Program, measurement: Any) -> list[Any]:
    observable, order = measurement.obs, Wires(program.wires)
    is_moment = isinstance(measurement, kinds.ExpectationMP | kinds.VarianceMP)
    if is_moment and program.is_pure and observable.has_sparse_matrix:
        matrix = observable.sparse_matrix(wire_order=order)
        return [_moment(measurement, matrix, result.statevector) for result in program.run(statevector=True)]
    if isinstance(measurement, _OF_PROBABILITIES):
        return _from_probabilities(measurement, *_probabilities(program, rotations_of(measurement), measurement.wires))
    if program.is_pure and not isinstance(measurement, _OF_SOME_WIRES):
        return [measurement.process_state(result.statevector, order) for result in program.run(statevector=True)]
    if type(measurement) is kinds.StateMP:
        raise UnsupportedError(
            "A circuit with channels or mid-circuit measurements has no single final state. Return "
            "qml.density_matrix(wires) instead."
        )
    return _from_density_matrix(program, measurement)


def _moment(measurement: Any, matrix: Any, state: Any) -> Any:
    image = matrix @ state
    mean = np.float64(np.vdot(state, image).real)
    return mean if isinstance(measurement, kinds.ExpectationMP) else np.vdot(image, image).real - mean**2


def _from_density_matrix(program: Program, measurement: Any) -> list[Any]:
    every = _with_postselected(program, measurement.wires)
    results = program.run(density_matrix=program.qubits(every))
    matrices: list[Any] = [result.density_matrix for result in results]
    if program.postselected:
        is_kept = _kept_values(program, every)
        matrices = [matrix * np.outer(is_kept, is_kept) for matrix in matrices]
        matrices = [matrix / _possible(matrix.trace().real, results[0]) for matrix in matrices]
    # Some of them take their labels for positions.
    numbered = measurement.map_wires({wire: place for place, wire in enumerate(every)})
    return [numbered.process_density_matrix(matrix, Wires(range(len(every)))) for matrix in matrices]
