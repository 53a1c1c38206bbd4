"""Programs in a form that belongs to no SDK. A worker can unpickle them with NumPy alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# Gates that change the number of photons, and gates that no Gaussian simulator has.
ACTIVE = ("Dgate", "Sgate", "S2gate")
KERR = ("Kgate", "CKgate")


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


def _only_in_a_family(program: object) -> None:
    """An adapter that was written for `Optics` or a `Pulse` must not run a part of a richer program."""
    raise NotImplementedError(f"This backend runs the built-in families, and no {type(program).__name__}.")


class Step(NamedTuple):
    """A gate as Strawberry Fields names and defines it, on ascending modes.

    It is one of `ACTIVE`, `KERR`, Rgate, BSgate, MZgate, LossChannel or Interferometer, whose parameters are its rows.
    """

    name: str
    modes: tuple[int, ...]
    parameters: tuple[Any, ...]


@dataclass(frozen=True, kw_only=True)
class PhotonicProgram:
    """A user's program: `inputs` photons in each mode, then `steps`.

    The answer is the probability of each of `patterns` in the `measured` modes. `cutoff_dim` is the user's choice.
    """

    inputs: tuple[int, ...]
    steps: tuple[Step, ...]
    measured: tuple[int, ...]
    patterns: tuple[tuple[int, ...], ...]
    cutoff_dim: int | None = None

    photons = squeezers = splitters = cutoff = property(_only_in_a_family)

    def has(self, *names: str) -> bool:
        return any(step.name in names for step in self.steps)

    @property
    def hides_photons(self) -> bool:
        return self.has("LossChannel") or len(self.measured) < len(self.inputs)

    @property
    def most_counted(self) -> int:
        return max(map(sum, self.patterns))

    def exact_cutoff(self) -> int | None:
        """A cutoff at which truncation leaves the patterns exactly as they are, if there is one."""
        used: set[int] = set()
        for step in self.steps:
            # Photons past the cutoff could then come back into a pattern.
            if step.name in ACTIVE and (self.hides_photons or used.intersection(step.modes)):
                return None
            used.update(step.modes)
        return max(self.most_counted, sum(self.inputs)) + 1


class Piece(NamedTuple):
    """A polynomial in the time since `start`, with the constant first."""

    start: float
    stop: float
    coefficients: tuple[float, ...]


class Field(NamedTuple):
    """A waveform of pieces that follow each other from time 0, and each atom's share of it. It is 0 after its end."""

    weights: tuple[float, ...]
    pieces: tuple[Piece, ...]


@dataclass(frozen=True, kw_only=True)
class AtomProgram:
    """A user's program, in micrometres, microseconds and radians. Each atom feels the sum of the fields of a kind.

    H = sum of amplitude/2 (exp(i phase) |g><r| + h.c.) - detuning n, and of C6 n n / distance^6.
    """

    positions: tuple[tuple[float, float], ...]
    amplitude: tuple[Field, ...]
    phase: tuple[Field, ...] = ()
    detuning: tuple[Field, ...] = ()

    places = rabi = microseconds = property(_only_in_a_family)

    @property
    def stops(self) -> list[float]:
        """The times at which a piece ends."""
        return sorted({piece.stop for own in self.amplitude + self.phase + self.detuning for piece in own.pieces})


def photonic_program(given: Optics | PhotonicProgram) -> PhotonicProgram:
    if isinstance(given, PhotonicProgram):
        return given
    steps = [Step("S2gate", tuple(pair), (squeezing, 0.0)) for squeezing, *pair in given.squeezers]
    steps += [Step("BSgate", tuple(pair), (theta, phi)) for theta, phi, *pair in given.splitters]
    modes = tuple(range(len(given.photons)))
    return PhotonicProgram(inputs=given.photons, steps=tuple(steps), measured=modes, patterns=given.patterns)


def atom_program(given: Pulse | AtomProgram) -> AtomProgram:
    if isinstance(given, AtomProgram):
        return given
    drive = Field((1.0,) * len(given.places), (Piece(0.0, given.microseconds, (given.rabi,)),))
    return AtomProgram(positions=tuple((place, 0.0) for place in given.places), amplitude=(drive,))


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


def photon_tolerance(chances: Any) -> float:
    """It shrinks where every pattern is rare, or an answer of zeros would pass."""
    return min(1e-5, 1e-3 * float(np.max(chances)))


def atom_tolerance(chances: Any) -> float:
    return min(1e-3, 1e-2 * float(np.max(chances)))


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
    description: Optics | Pulse | PhotonicProgram | AtomProgram
    answer: Callable[[], KnownAnswer]
