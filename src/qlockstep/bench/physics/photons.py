"""Makes a `PhotonicProgram` from a listing of Strawberry Fields, and chooses the patterns to ask for."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np

from qlockstep.bench.physics.programs import ACTIVE, KERR, PhotonicProgram, Step

# On the vacuum these gates make the same states. Strawberry Fields keeps a state pure under gates alone.
_PREPARATIONS = {"Vacuum": None, "Fock": None, "Coherent": "Dgate", "Squeezed": "Sgate"}
_GATES = (*ACTIVE, *KERR, "Rgate", "BSgate", "MZgate", "Interferometer", "LossChannel")
_MOST_INPUT_PHOTONS = 20
_MOST_PATTERNS = 2048
# Squeezed and coherent light has no largest photon number, and each further photon multiplies a Fock state's size.
_MOST_ADDED_PHOTONS = 8
_ENOUGH_PATTERNS = 500


def read_listing(listing: dict[str, Any]) -> PhotonicProgram:
    """Raises ValueError with the place and the cause."""
    inputs, steps, used, measured = [0] * listing["modes"], list[Step](), set[int](), set[int]()
    for place, name, modes, parameters, is_daggered in listing["operations"]:
        if name not in (*_GATES, *_PREPARATIONS, "MeasureFock"):
            known = ", ".join((*_PREPARATIONS, *_GATES))
            raise ValueError(f"{place} is not read. Write it with {known} and MeasureFock")
        if measured.intersection(modes):
            raise ValueError(f"{place} acts on a mode that was measured. Measure each mode once, at its end")
        if name in _PREPARATIONS and used.intersection(modes):
            raise ValueError(f"{place} prepares a mode that is in use. Give it a mode of its own")
        used.update(modes)
        values = _checked_values(place, name, parameters)
        if name == "MeasureFock":
            measured.update(modes)
        elif name == "Fock":
            inputs[modes[0]] = int(values[0])
        elif name != "Vacuum":
            steps += _steps(_PREPARATIONS.get(name) or name, tuple(modes), values, is_daggered)
    if sum(inputs) > _MOST_INPUT_PHOTONS:
        raise ValueError(f"it prepares more than {_MOST_INPUT_PHOTONS} photons, the limit")
    if (cutoff := listing["cutoff_dim"]) is not None and (type(cutoff) is not int or cutoff < 1):
        raise ValueError(f"its cutoff_dim must be a positive integer, not {cutoff!r}")
    counted = tuple(sorted(measured) or range(len(inputs)))
    program = PhotonicProgram(
        inputs=tuple(inputs), steps=tuple(steps), measured=counted, patterns=(), cutoff_dim=cutoff
    )
    return replace(program, patterns=_patterns(len(counted), _totals(program)))


def _checked_values(place: str, name: str, parameters: list[Any]) -> Any:
    if None in parameters or not all(np.isfinite(pairs).all() for pairs in parameters):
        raise ValueError(f"{place} has a parameter that is no finite number")
    values = [np.array(pairs, float).view(complex)[..., 0] for pairs in parameters]
    if name == "Interferometer":
        matrix = values[0]
        # The tolerance is that of Strawberry Fields.
        if matrix.shape != (len(matrix),) * 2 or abs(matrix @ matrix.conj().T - np.eye(len(matrix))).max() > 1e-6:
            raise ValueError(f"{place} has a matrix that is not unitary to 1e-6. Give it more digits")
        return matrix
    if any(value.ndim for value in values):
        raise ValueError(f"{place} has a batch of parameters. Give a program for each value")
    if any(abs(value.imag) > 1e-12 for value in values):
        raise ValueError(f"{place} has a complex parameter. Give its magnitude and its phase")
    numbers = tuple(float(value.real) for value in values)
    if name == "Fock" and (numbers[0] < 0 or numbers[0] % 1):
        raise ValueError(f"{place} needs a whole number of photons, not {numbers[0]:g}")
    if name == "LossChannel" and not 0 <= numbers[0] <= 1:
        raise ValueError(f"{place} needs a transmission from 0 to 1, not {numbers[0]:g}")
    return numbers


def _steps(name: str, modes: tuple[int, ...], values: Any, is_daggered: bool) -> Iterator[Step]:
    """The same gate in a form that the Fock backend of Strawberry Fields 0.23 gets right.

    On a pure state it mixes up the modes of a gate whose second mode is 0. It also skips an MZgate whose first phase
    is 0, and takes the inverse of one to be that with the first phase negated.
    """
    ascending = tuple(sorted(modes))
    if name == "MZgate" and (is_daggered or modes != ascending or not values[0]):
        splitter = ("BSgate", modes, (math.pi / 4, math.pi / 2))
        parts = [("Rgate", modes[:1], values[1:]), splitter, ("Rgate", modes[:1], values[:1]), splitter]
        for gate, targets, angles in reversed(parts) if is_daggered else parts:
            yield from _steps(gate, targets, angles, is_daggered)
        return
    if is_daggered:
        values = (-values[0], *values[1:])
    if name == "Interferometer":
        order = np.argsort(modes)
        values = tuple(map(tuple, values[np.ix_(order, order)].tolist()))
    elif name == "BSgate" and modes != ascending:
        values = (-values[0], -values[1])
    yield Step(name, ascending, values)


def _totals(program: PhotonicProgram) -> range:
    """The numbers of photons that the patterns have."""
    given, modes = sum(program.inputs), len(program.measured)
    if not program.has(*ACTIVE):
        return range(0 if program.hides_photons else given, given + 1)
    choices = range(given + 2, given + _MOST_ADDED_PHOTONS + 1)
    most = max((own for own in choices if math.comb(own + modes, modes) <= _ENOUGH_PATTERNS), default=choices[0])
    return range(min(most + 1, program.cutoff_dim or most + 1))


def _patterns(modes: int, totals: range) -> tuple[tuple[int, ...], ...]:
    """All of them, or else a fixed choice."""
    if sum(math.comb(total + modes - 1, total) for total in totals) <= _MOST_PATTERNS:
        exits = (own for total in totals for own in combinations_with_replacement(range(modes), total))
        return tuple(tuple(map(own.count, range(modes))) for own in exits)
    # The patterns are hashed, and only `random()` is promised to repeat in every release of Python.
    draw, chosen = random.Random(0).random, set()
    for index in range(_MOST_PATTERNS):
        slots = totals[index % len(totals)] + modes - 1
        bars = sorted(sorted(range(slots), key=lambda _: draw())[: modes - 1])
        chosen.add(tuple(right - left - 1 for left, right in pairwise([-1, *bars, slots])))
    return tuple(sorted(chosen))
