"""What an adapter is asked to run. A worker can unpickle all of it with NumPy alone."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

KINDS = {
    "gates": "gate circuits",
    "dynamic": "dynamic circuits",
    "stim": "Stim circuits",
    "photonic": "photonic workloads",
    "atoms": "neutral-atom workloads",
}


class Gate(NamedTuple):
    """Named as in Qiskit. The first qubit is the lowest bit of the matrix's index."""

    name: str
    qubits: tuple[int, ...]
    parameters: tuple[float, ...]
    matrix: Any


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


@dataclass(frozen=True, kw_only=True)
class Job:
    """`gates` is filled in only for an adapter that names a `basis`."""

    kind: str
    width: int
    shots: int
    seed: int
    precision: str
    threads: int
    pickled_circuit: bytes
    gates: tuple[Gate, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def circuit(self) -> Any:
        """A Qiskit or Stim circuit, `Optics` or a `Pulse`. It loads on use, as not every worker has Qiskit."""
        return pickle.loads(self.pickled_circuit)
