"""Observables as sums of Pauli strings."""

from dataclasses import dataclass
from typing import NamedTuple


class PauliTerm(NamedTuple):
    """Bit q of a mask is qubit q. A qubit that is in both masks has Y."""

    x_mask: int
    z_mask: int
    coefficient: complex


@dataclass(frozen=True, slots=True)
class Observable:
    terms: tuple[PauliTerm, ...]
