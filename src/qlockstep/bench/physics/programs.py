"""Programs in a form that belongs to no SDK. A worker can unpickle them with NumPy alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Optics:
    """Photons or squeezed pairs `(r, mode, mode)`, through beam splitters `(theta, phi, mode, mode)`.

    The answer is the probability of each of `patterns`. Photon numbers below `cutoff` hold them all.
    """

    photons: tuple[int, ...]
    squeezers: tuple[tuple[float, int, int], ...] = ()
    splitters: tuple[tuple[float, float, int, int], ...] = ()
    patterns: tuple[tuple[int, ...], ...]
    cutoff: int


@dataclass(frozen=True, kw_only=True)
class Pulse:
    """One resonant pulse on atoms in a line: places in micrometres, rabi in radians a microsecond."""

    places: tuple[float, ...]
    rabi: float
    microseconds: float


def interferometer(modes: int, splitters: Iterable[tuple[float, float, int, int]]) -> Any:
    """The amplitude for a photon to go from the mode of a column to the mode of a row."""
    matrix = np.eye(modes, dtype=complex)
    for theta, phi, *pair in splitters:
        through, across = np.cos(theta), np.exp(1j * phi) * np.sin(theta)
        matrix[pair] = np.array([[through, -across.conjugate()], [across, through]]) @ matrix[pair]
    return matrix


def pattern_key(pattern: tuple[int, ...]) -> str:
    """Photon numbers with mode 0 last, as qubit 0 is in a key of counts."""
    return " ".join(map(str, reversed(pattern)))


@dataclass(frozen=True)
class KnownAnswer:
    probabilities: dict[str, float]
    label: str
    tolerance: float = 1e-5


@dataclass(frozen=True, kw_only=True)
class Program:
    """`answer` works out the reference, or raises `RunError` with the reason why there is none."""

    name: str
    kind: str
    width: int
    description: Optics | Pulse
    answer: Callable[[], KnownAnswer]
