"""The measurements of a tape that has shots. Those that need the same basis on their common wires share the shots."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml
from numpy.typing import NDArray
from pennylane import measurements as kinds
from pennylane.ops import SProd, Sum
from pennylane.wires import Wires

from qlockstep.interop._single_shots import lack_of_room, shuffled_shots
from qlockstep.interop.pennylane._errors import UnsupportedError
from qlockstep.interop.pennylane._observables import number
from qlockstep.interop.pennylane._preprocess import SHADOWS, rotations_of
from qlockstep.interop.pennylane._program import Outcome, Program

_SEED_LIMIT = 1 << 53
# What PennyLane puts in the place of a discarded sample, where JAX needs a fixed shape.
_PADDING = np.iinfo(np.int32).min
# "fill-shots" gives up once it has drawn this many more shots than it is asked for.
_MAX_DISCARDED_SHOTS = 10**12
_PAULIS = {"X": qml.X, "Y": qml.Y, "Z": qml.Z}


class _Term(NamedTuple):
    """A part of the measurement at that place. A Pauli string has no `measurement`, and is a parity of its wires."""

    place: int
    weight: float | None
    wires: tuple[Hashable, ...]
    rotations: Sequence[Any]
    measurement: Any = None


class _Group:
    def __init__(self) -> None:
        self.terms: list[_Term] = []
        self.rotations: list[Any] = []
        self.bases: dict[Hashable, list[Hashable]] = {}

    def takes(self, term: _Term) -> bool:
        bases = {wire: [gate.hash for gate in term.rotations if wire in gate.wires] for wire in term.wires}
        if any(self.bases.get(wire, basis) != basis for wire, basis in bases.items()):
            return False
        self.rotations += [gate for gate in term.rotations if not any(wire in self.bases for wire in gate.wires)]
        self.bases |= bases
        self.terms.append(term)
        return True


class Sampler:
    def __init__(self, program: Program, shots: Any, postselect_mode: Any, generator: np.random.Generator) -> None:
        self._program, self._shots, self._mode, self._generator = program, shots, postselect_mode, generator
        self._groups: list[_Group] = []
        for index, measurement in enumerate(program.measurements):
            for term in () if isinstance(measurement, SHADOWS) else _terms(index, measurement):
                if not any(group.takes(term) for group in self._groups):
                    self._groups.append(group := _Group())
                    group.takes(term)

    def results(self, row: int) -> list[list[Any]]:
        """For each entry of the shot vector and each measurement."""
        bins = list(self._shots.bins())
        table: list[list[Any]] = [[np.float64(0)] * len(self._program.measurements) for _ in bins]
        for group in self._groups:
            wires = [wire for wire in group.bases if not isinstance(wire, Outcome)] or [self._program.wires[0]]
            columns = Wires([*self._program.outcomes, *wires])
            distinct, is_kept, order = self._drawn(group, wires, columns, row)
            for results, (start, end) in zip(table, bins, strict=True):
                own = order[start:end]
                kept = own[is_kept[own]]
                for term in group.terms:
                    if self._mode == "pad-invalid-samples" and isinstance(term.measurement, kinds.SampleMP):
                        values = term.measurement.process_samples(distinct[own].astype(np.int64), columns)
                        results[term.place] = np.where(is_kept[own], values.T, _PADDING).T
                    elif term.weight is None:
                        results[term.place] = _value(term, distinct, kept, columns)
                    else:
                        results[term.place] += term.weight * _value(term, distinct, kept, columns)
        for index, measurement in enumerate(self._program.measurements):
            if isinstance(measurement, SHADOWS):
                for results, shadow in zip(table, self._shadows(measurement, row), strict=True):
                    results[index] = shadow
        return table

    def _drawn(
        self, group: _Group, wires: list[Hashable], columns: Any, row: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.bool_], NDArray[np.intp]]:
        """The distinct outcomes, which of them pass the postselection, and that of each shot."""
        wanted = shots = self._shots.total_shots
        # PennyLane's samples have eight bytes for a bit.
        listed = any(isinstance(term.measurement, kinds.SampleMP) for term in group.terms)
        if lack := lack_of_room(wanted, 8 + listed * 8 * len(columns), self._program.options):
            raise UnsupportedError(f"{lack} Take fewer shots, or none for exact values.")
        while True:
            seed = int(self._generator.integers(_SEED_LIMIT))
            counts = self._program.run(group.rotations, wires, row, shots=shots, seed=seed)[0].counts or {}
            digits = np.frombuffer("".join(counts).encode(), np.uint8).reshape(len(counts), -1)
            distinct, tallies = digits[:, ::-1] - ord("0"), np.array(list(counts.values()))
            is_kept = np.ones(len(counts), bool)
            for wire, value in self._program.postselected.items():
                is_kept &= distinct[:, columns.index(wire)] == value
            if self._mode != "fill-shots" or not self._program.postselected:
                return distinct, is_kept, shuffled_shots(counts.values(), self._generator)
            if (passed := int((tallies := tallies * is_kept).sum())) >= wanted:
                chosen = self._generator.choice(passed, wanted, replace=False)
                return distinct, is_kept, np.searchsorted(tallies.cumsum(), chosen, side="right")
            shots = shots * 2 * wanted // passed if passed else shots * 100
            if shots > wanted + _MAX_DISCARDED_SHOTS or (not passed and shots > 10**8 + 100 * wanted):
                raise UnsupportedError(
                    "The postselected outcomes are impossible, or too rare to fill the shots. Use "
                    'postselect_mode="hw-like", or leave the shots out.'
                )

    def _shadows(self, measurement: Any, row: int) -> Iterator[Any]:
        program = self._program
        if not program.is_pure:
            raise UnsupportedError(
                "A classical shadow needs a circuit without channels or mid-circuit measurements. Sample the Pauli "
                "observables instead."
            )
        state = np.asarray(program.run(row=row, statevector=True)[0].statevector).reshape((2,) * len(program.wires))
        for shots in self._shots:
            yield measurement.process_state_with_shots(state, Wires(program.wires), shots, rng=self._generator)


def _terms(index: int, measurement: Any, weight: float | None = None) -> Iterator[_Term]:
    observable = measurement.obs
    is_mean = type(measurement) is kinds.ExpectationMP and observable is not None
    scale = 1.0 if weight is None else weight
    if is_mean and observable.pauli_rep is not None:
        for word, coefficient in observable.pauli_rep.items():
            rotations = [gate for wire, letter in word.items() for gate in _to_z_basis(wire, letter)]
            yield _Term(index, scale * number(coefficient).real, tuple(word), rotations)
    elif is_mean and isinstance(observable, Sum):
        for operand in observable.operands:
            yield from _terms(index, kinds.ExpectationMP(operand), scale)
    elif is_mean and isinstance(observable, SProd):
        yield from _terms(index, kinds.ExpectationMP(observable.base), scale * number(observable.scalar).real)
    else:
        yield _Term(index, weight, measurement.wires.labels, rotations_of(measurement), measurement)


@lru_cache(maxsize=1024)
def _to_z_basis(wire: Hashable, letter: str) -> Any:
    return _PAULIS[letter]([wire]).diagonalizing_gates()


def _value(term: _Term, distinct: NDArray[np.uint8], shots: NDArray[np.intp], columns: Any) -> Any:
    measurement = term.measurement
    if not len(shots) and isinstance(measurement, kinds.CountsMP):
        keys = measurement.process_samples(distinct[:1].astype(np.int64), columns) if measurement.all_outcomes else ()
        return dict.fromkeys(keys, 0)
    if not len(shots) and not isinstance(measurement, kinds.SampleMP):
        is_table = isinstance(measurement, kinds.ProbabilityMP)
        return np.full(1 << len(term.wires), np.nan) if is_table else np.float64(np.nan)
    if measurement is not None:
        return measurement.process_samples(distinct[shots].astype(np.int64), columns)
    is_odd = np.bitwise_xor.reduce(distinct[:, [columns.index(wire) for wire in term.wires]], axis=1)
    return np.float64(1 - 2 * np.count_nonzero(is_odd[shots]) / len(shots))
