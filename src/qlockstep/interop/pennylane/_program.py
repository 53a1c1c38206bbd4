"""A tape, read as steps and angles, which runs for any request."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pennylane as qml
from numpy.typing import NDArray
from pennylane.measurements import CountsMP, StateMP
from pennylane.ops import MeasurementValue, MidMeasure

import qlockstep as ql
from qlockstep.interop.pennylane._circuits import Structure, compiled, compiled_once
from qlockstep.interop.pennylane._gates import RECIPES
from qlockstep.interop.pennylane._preprocess import labels_of
from qlockstep.interop.pennylane._steps import Step, angle_rows, dense, has_angles, innermost, state_of, step_of

# A circuit with more numbers than this in its matrices and states is not kept.
_MAX_KEPT_ENTRIES = 1 << 16


@dataclass(frozen=True)
class Outcome:
    """The label of a further wire or column, which holds the outcome of a mid-circuit measurement."""

    number: int


class Program:
    """If it `is_deferred`, each mid-circuit outcome stays on a wire, so that gradients meet gates alone.

    Attributes:
        wires: Those of the tape and those that hold outcomes. The first is the highest bit of an index.
        measurements: The tape's, with statistics of outcomes moved to the wires that hold those.
        postselected: The value that some of those wires must have.
        angles: With a row for each entry of the batch, if the tape is broadcast.
        places: The number of each angle among the tape's parameters.
    """

    def __init__(self, tape: Any, options: Mapping[str, Any], is_deferred: bool = False) -> None:
        self.options, self._entries, self._initial_state = options, 0, None
        self._outcomes: dict[Any, int] = {}
        self.places: list[int] = []
        self.is_pure = True
        own_order = (it.wires.labels for it in tape.measurements if type(it) is StateMP)
        # A circuit needs a qubit, even if it only measures the identity.
        self.wires: tuple[Hashable, ...] = tuple(dict.fromkeys(chain(*own_order, labels_of(tape)))) or (0,)
        self._steps, angles = self._read(tape.operations, self.places)
        self.angles = angle_rows(angles)
        self.measurements: list[Any] = tape.measurements
        self.postselected: dict[Hashable, int] = {}
        self._is_deferred = is_deferred and bool(self._outcomes)
        if self._outcomes:
            self._hold_outcomes(tape)
        if self._steps and self._steps[0][0] == "start":
            self._start_from(tape.operations[0])

    @property
    def outcomes(self) -> list[Outcome]:
        return list(map(Outcome, self._outcomes.values()))

    def qubits(self, wires: Sequence[Hashable]) -> list[int]:
        """In the order in which `qlockstep.run` takes them, so that the first wire is the highest bit."""
        return [len(self.wires) - 1 - self.wires.index(wire) for wire in reversed(wires)]

    def run(
        self, rotations: Sequence[Any] = (), sampled: Sequence[Hashable] = (), row: int | None = None, **request: Any
    ) -> list[ql.Result]:
        """A result for each row of angles, or for one. `rotations` are gates that come last."""
        steps, angles = self._steps, self.angles if row is None or self.angles.ndim == 1 else self.angles[row]
        if rotations:
            further, own = self._read(rotations, [])
            steps += further
            angles = np.concatenate([angles, np.broadcast_to(angle_rows(own), (*angles.shape[:-1], len(own)))], -1)
        structure = Structure(
            steps, self.wires, angles.shape[-1], len(self._outcomes), tuple(sampled), self._is_deferred
        )
        circuit = (compiled if self._entries <= _MAX_KEPT_ENTRIES else compiled_once)(structure)
        if self._initial_state is not None:
            request["initial_state"] = self._initial_state
        if angles.ndim == 1:
            return [circuit.run(parameters=angles, **request, **self.options)]
        return circuit.sweep(angles, **request, **self.options)

    def _read(self, operations: Iterable[Any], places: list[int]) -> tuple[tuple[Step, ...], list[Any]]:
        steps: list[Step] = []
        angles: list[Any] = []
        count = 0
        for operation in operations:
            kind, data = type(operation), operation.data
            if kind in RECIPES:
                steps.append((kind, operation.wires.labels, None))
            else:
                steps.append(self._uncommon_step(operation))
            if data:
                if kind in RECIPES or has_angles(operation):
                    angles += data
                    places += range(count, count + len(data))
                count += len(data)
        return tuple(steps), angles

    def _uncommon_step(self, operation: Any) -> Step:
        if isinstance(operation, qml.StatePrep | qml.QubitDensityMatrix):
            return "start", (), None
        if isinstance(operation, MidMeasure):
            self._outcomes[operation.meas_uid] = len(self._outcomes)
            self.is_pure = False
            return "measure", operation.wires.labels, (bool(operation.reset), None)
        base = innermost(operation)
        self.is_pure = self.is_pure and not isinstance(base, qml.operation.Channel)
        if not (has_angles(base) or isinstance(base, qml.BasisState)):
            self._entries += 4 ** len(base.wires)
        return step_of(operation, self._outcomes)

    def _start_from(self, preparation: Any) -> None:
        """A state of all wires stays out of the structure, since a loop over data brings another each time."""
        own, steps = preparation.wires.labels, self._steps[1:]
        if isinstance(preparation, qml.QubitDensityMatrix):
            self.is_pure = False
            self._initial_state = self._on_all_wires(dense(preparation.data[0]), own)
        elif len(own) == len(self.wires):
            self._initial_state = self._on_all_wires(state_of(preparation), own)
        else:
            self._entries += 2 ** len(own)
            steps = (step_of(preparation, {}), *steps)
        self._steps = steps

    def _on_all_wires(self, entries: NDArray[np.complex128], own: tuple[Hashable, ...]) -> Any:
        """A vector or a matrix, in the order of `wires`, and with 0 on those that it lacks."""
        width, sides = len(self.wires), range(entries.ndim)
        order = [side * len(own) + own.index(wire) for side in sides for wire in self.wires if wire in own]
        whole = np.zeros((2,) * width * entries.ndim, np.complex128)
        known = tuple(slice(None) if wire in own else 0 for _ in sides for wire in self.wires)
        whole[known] = entries.reshape((2,) * len(order)).transpose(order)
        return whole.reshape((1 << width,) * entries.ndim)

    def _hold_outcomes(self, tape: Any) -> None:
        """Shots have a column for each outcome. Exact results need a wire for those that they depend on."""
        counted = {it.meas_uid for own in tape.measurements for value in _values_in(own) for it in value.measurements}
        needed = {wire for own in tape.measurements if own.mv is None for wire in own.wires or self.wires}
        steps, holders = list(self._steps), {}
        for index, operation in reversed(list(enumerate(tape.operations))):
            if isinstance(operation, MidMeasure):
                (wire,), uid = operation.wires, operation.meas_uid
                holders[uid] = holder = Outcome(self._outcomes[uid]) if tape.shots or wire in needed else wire
                if not tape.shots and (self._is_deferred or uid in counted or operation.postselect is not None):
                    steps[index] = "measure", (wire,), (bool(operation.reset), holder)
                    self.wires += (holder,) * (holder not in self.wires)
                if operation.postselect is not None:
                    self.postselected[holder] = int(operation.postselect)
            needed.update(operation.wires)
        self._steps = tuple(steps)
        self.measurements = [own if own.mv is None else _moved(own, holders) for own in tape.measurements]


def _values_in(measurement: Any) -> list[Any]:
    value = measurement.mv
    return [] if value is None else [value] if isinstance(value, MeasurementValue) else list(value)


def _moved(measurement: Any, holders: Mapping[Any, Hashable]) -> Any:
    def moved(value: Any) -> Any:
        parts = [it.map_wires({it.wires[0]: holders.get(it.meas_uid, it.wires[0])}) for it in value.measurements]
        return MeasurementValue(parts, value.processing_fn if value.has_processing else None)

    values = list(map(moved, _values_in(measurement)))
    keywords = {"all_outcomes": measurement.all_outcomes} if isinstance(measurement, CountsMP) else {}
    return type(measurement)(obs=values[0] if isinstance(measurement.mv, MeasurementValue) else values, **keywords)
