"""The probabilities of a neutral-atom program, from Schrödinger's equation."""

import math
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from qlockstep.bench.errors import RunError
from qlockstep.bench.physics.programs import AtomProgram, Field, KnownAnswer, atom_tolerance
from qlockstep.bench.physics.waveforms import seen_from

# Bloqade's value for rubidium, in radians a microsecond times micrometres^6.
C6 = math.tau * 862690
# In updates of an amplitude by an atom, of which this many take some tens of seconds.
_MOST_WORK = 1e10
_WORK_OF_A_CALL = 1000


def atom_answer(program: AtomProgram) -> KnownAnswer:
    """Takes twice the steps until the probabilities stay as they are."""
    count = len(program.positions)
    excited = np.arange(1 << count)[:, None] >> np.arange(count) & 1
    energies, strongest = np.zeros(1 << count), 0.0
    for (first, one), (second, two) in combinations(enumerate(program.positions), 2):
        energy = C6 * math.dist(one, two) ** -6
        energies, strongest = energies + energy * excited[:, first] * excited[:, second], max(strongest, energy)
    spans, steps, earlier = list(pairwise([0.0, *program.stops])), [], None
    for start, stop in spans:
        times = np.linspace(0, stop - start, 17)
        rate = sum(abs(_values(own, count, start, times)).max() for own in (program.amplitude, program.detuning))
        # Longer steps could hide a fast rotation from both of two runs.
        steps.append(2 + (stop - start) * (2 * rate + strongest / 2))
    while sum(steps) * count * ((1 << count) + _WORK_OF_A_CALL) * (2 if earlier is None else 1) <= _MOST_WORK:
        state = np.eye(1, 1 << count, dtype=complex)[0]
        for span, own in zip(spans, steps, strict=True):
            state = _evolved(state, program, energies, *span, int(own))
        chances = abs(state) ** 2
        if earlier is not None and abs(chances - earlier).max() < atom_tolerance(chances) / 10:
            named = {f"{index:0{count}b}": own for index, own in enumerate(chances.tolist())}
            return KnownAnswer(named, "Schrödinger's equation", atom_tolerance(chances))
        earlier, steps = chances, [2 * own for own in steps]
    raise RunError("unchecked", "The reference would take too long: the atoms are too many or too close for this time.")


def _evolved(state: Any, program: AtomProgram, energies: Any, start: float, stop: float, steps: int) -> Any:
    """Strang's splitting, a method that Bloqade does not have: the interactions and each atom's drive take turns."""
    count, step = len(program.positions), (stop - start) / steps
    half = np.exp(-0.5j * step * energies)
    for first in range(0, steps, 1024):
        times = (np.arange(first, min(first + 1024, steps)) + 0.5) * step
        amplitude, phase, detuning = (
            _values(own, count, start, times) for own in (program.amplitude, program.phase, program.detuning)
        )
        # Each atom's exact turn at the fields of the step's middle, without its global phase.
        angle = np.hypot(amplitude, detuning) * step / 2
        share = -0.5j * step * np.sinc(angle / np.pi)
        down, up = share * amplitude * np.exp(1j * phase), share * amplitude * np.exp(-1j * phase)
        turns = np.stack([np.cos(angle) + share * detuning, down, up, np.cos(angle) - share * detuning], -1)
        for matrices in turns.reshape(-1, count, 2, 2):
            state = state * half
            for matrix in matrices:
                # It takes the lowest bit and makes it the highest, so the atoms come round in order.
                state = matrix @ state.reshape(-1, 2).T
            state = state.ravel() * half
    return state


def _values(fields: tuple[Field, ...], atoms: int, start: float, times: Any) -> Any:
    """A row for each time since `start`, and a column for each atom."""
    shares = (np.outer(polyval(times, seen_from(own.pieces, start)), own.weights) for own in fields)
    return sum(shares, np.zeros((len(times), atoms)))
