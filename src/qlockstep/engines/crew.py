"""What the jobs of one run on several ranks share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from qlockstep.hardware.ranks import Ranks

# A state is saved in pieces of this many qubits. Ctrl-C is only noticed between them.
PIECE_QUBITS = 20


@dataclass(slots=True)
class Traffic:
    """What the busiest rank sends. A forecast for a circuit that may branch follows only one branch."""

    exchanges: int = 0
    amplitudes: int = 0
    is_one_branch: bool = False


class Factor(NamedTuple):
    """The state of some qubits, ascending. If it is split, these are the amplitudes of slice `number`."""

    qubits: Sequence[int]
    amplitudes: NDArray[Any]
    number: int = 0


@dataclass(slots=True)
class Crew:
    """A run that is only predicted has no `ranks`, and takes rank 0's view.

    Unless it `gathers` the statevector on rank 0, jobs leave their states in `factors`.
    """

    size: int
    ranks: Ranks | None
    gathers: bool
    traffic: Traffic = field(default_factory=Traffic)
    factors: list[Factor] = field(default_factory=list)

    @property
    def rank_bits(self) -> int:
        return self.size.bit_length() - 1

    @property
    def is_first(self) -> bool:
        return self.ranks is None or self.ranks.rank == 0

    @property
    def running(self) -> Ranks:
        assert self.ranks is not None
        return self.ranks
