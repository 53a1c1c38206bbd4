"""Adjoint derivatives, in the shapes that PennyLane expects of a device."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pennylane as qml
from numpy.typing import NDArray
from pennylane.measurements import ExpectationMP
from pennylane.ops import Conditional, SProd, Sum
from pennylane.pauli import PauliSentence

from qlockstep.interop.pennylane._errors import UnsupportedError
from qlockstep.interop.pennylane._exact import means_of
from qlockstep.interop.pennylane._gates import RECIPES
from qlockstep.interop.pennylane._observables import has_strings, sentence_of
from qlockstep.interop.pennylane._preprocess import is_trained, parts_of
from qlockstep.interop.pennylane._program import Program
from qlockstep.interop.pennylane._steps import has_angles, innermost, is_step

# Decomposing these only to find rotations would add a third to a training step.
_OF_ROTATIONS = frozenset(
    {qml.AngleEmbedding, qml.BasicEntanglerLayers, qml.StronglyEntanglingLayers, qml.AllSinglesDoubles, qml.UCCSD}
)
_WAY_OUT = 'Use diff_method="parameter-shift" or "finite-diff".'


def has_adjoint(tape: Any) -> bool:
    """For a tape whose parameters still say whether they are trained."""
    if tape.shots or not all(map(_is_mean, tape.measurements)):
        return False
    if any(is_trained(it.obs) and _scaled_terms(it.obs) is None for it in tape.measurements):
        return False
    with qml.QueuingManager.stop_recording():
        return all(type(operation) in RECIPES or _has_slopes(operation) for operation in tape.operations)


def _is_mean(measurement: Any) -> bool:
    return type(measurement) is ExpectationMP and measurement.obs is not None and has_strings(measurement.obs)


def _has_slopes(operation: Any) -> bool:
    base = innermost(operation)
    if isinstance(operation, Conditional) and isinstance(base, qml.operation.Channel):
        return False
    if has_angles(base) or type(base) in _OF_ROTATIONS or isinstance(base, qml.BasisState) or not is_trained(base):
        return True
    return not is_step(base) and base.has_decomposition and all(map(_has_slopes, parts_of(base)))


def _scaled_terms(observable: Any) -> list[Any] | None:
    """What each of its parameters multiplies, if it is linear in them."""
    if not observable.data:
        return []
    if isinstance(observable, SProd) and not observable.base.data:
        return [observable.base]
    if isinstance(observable, Sum):
        terms = list(map(_scaled_terms, observable.operands))
        return None if None in terms else [term for own in terms for term in own or ()]
    return None


class Derivatives:
    """Arrays have an axis for the rows of the batch, one for the observables, and one for the trained parameters."""

    def __init__(self, tape: Any, options: Mapping[str, Any]) -> None:
        if tape.shots:
            raise UnsupportedError(f"The adjoint method is exact, and takes no shots. {_WAY_OUT}")
        for measurement in tape.measurements:
            if not _is_mean(measurement):
                raise UnsupportedError(
                    f"The adjoint method takes expectations of sums of Pauli strings or of small matrices, and not "
                    f'{measurement}. Use diff_method="finite-diff", or "parameter-shift" if nothing is postselected.'
                )
        self._tape, self._program = tape, Program(tape, options, is_deferred=True)
        self._sentences = [sentence_of(measurement.obs) for measurement in tape.measurements]
        self.is_broadcast = self._program.angles.ndim == 2
        angle_of = {place: angle for angle, place in enumerate(self._program.places)}
        self._count = len(trained := tape.trainable_params)
        self._columns = [column for column, place in enumerate(trained) if place in angle_of]
        self._angles = [angle_of[trained[column]] for column in self._columns]
        # For each trained coefficient: its column, its observable, and what it multiplies.
        self._coefficients: list[tuple[int, int, Any]] = []
        if len(self._columns) < self._count:
            self._find_coefficients({place: column for column, place in enumerate(trained) if place not in angle_of})

    def _find_coefficients(self, columns: dict[int, int]) -> None:
        tape, terms = self._tape, {}
        for place, column in columns.items():
            info = tape.par_info[place]
            operator, which = info["op"], info["op_idx"] - len(tape.operations)
            if which >= 0 and which not in terms:
                terms[which] = _scaled_terms(operator)
            if own := terms.get(which):
                self._coefficients.append((column, which, sentence_of(own[info["p_idx"]])))
            # Bits cannot vary, though PennyLane's arrays are all marked as trained by default.
            elif not isinstance(innermost(operator), qml.BasisState):
                raise UnsupportedError(
                    f"The adjoint method cannot differentiate the parameters of {operator.name}. Mark them as not "
                    f"trainable. Or else: {_WAY_OUT}"
                )

    def means_and_jacobian(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        means, jacobian = self._with_slopes(self._sentences)
        for (column, which, _), values in zip(self._coefficients, self._term_means(), strict=True):
            jacobian[:, which, column] = values
        return means, jacobian

    def vector_jacobian_product(self, cotangents: NDArray[np.float64]) -> NDArray[np.float64]:
        """The cotangents have a row for each observable. The products have one for each of their columns."""
        if cotangents.shape[1] > 1 or self.is_broadcast or len(self._sentences) == 1:
            # The same observables keep their plan, and serve a whole batch.
            return np.asarray((cotangents.T[..., None] * self.means_and_jacobian()[1]).sum(axis=1))
        total = PauliSentence()
        for weight, sentence in zip(cotangents[:, 0].tolist(), self._sentences, strict=True):
            for word, coefficient in sentence.items():
                total[word] += weight * coefficient
        products = self._with_slopes([total])[1][:, 0]
        for (column, which, _), values in zip(self._coefficients, self._term_means(), strict=True):
            products[:, column] = cotangents[which] * values
        return products

    def _with_slopes(self, sentences: list[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        means, slopes = means_of(self._program, sentences, gradients=bool(self._angles))
        jacobian = np.zeros((*means.shape, self._count))
        if self._angles:
            jacobian[..., self._columns] = slopes[..., self._angles]
        return means, jacobian

    def _term_means(self) -> Any:
        return means_of(self._program, [term for *_, term in self._coefficients])[0].T if self._coefficients else []
