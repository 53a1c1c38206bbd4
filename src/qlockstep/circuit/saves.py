"""Aer's `save_` instructions, which read the state in mid-circuit and change nothing."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Quantity(Enum):
    """The values are their names in messages."""

    STATEVECTOR = "statevector"
    AMPLITUDES = "amplitudes"
    SQUARED_AMPLITUDES = "squared amplitudes"
    PROBABILITIES = "probabilities"
    DENSITY_MATRIX = "density matrix"
    MEAN = "expectation"
    MEAN_AND_VARIANCE = "variance"
    TABLEAU = "stabilizer"
    UNITARY = "unitary"


# These belong to the whole state, so they cannot leave out a qubit that is in use.
OF_ALL_QUBITS = frozenset({Quantity.STATEVECTOR, Quantity.AMPLITUDES, Quantity.TABLEAU, Quantity.UNITARY})


class Gathering(Enum):
    """What is kept of the shots that pass. The values are Aer's names."""

    LAST = "single"
    EACH = "list"
    MEAN = "average"
    SUM = "accum"


class SavedTerm(NamedTuple):
    """A Pauli product on a save's qubits, with its weights in the observable and in the observable's square."""

    x_mask: int
    z_mask: int
    weight: float
    square_weight: float


@dataclass(frozen=True, slots=True, eq=False)
class Save:
    """The first qubit is the lowest bit of an index or a mask. It sees the outcomes in `clbits`, which are all.

    Attributes:
        is_conditional: Shots are gathered apart for each value of the clbits.
        is_sparse: The value is a dictionary, which leaves out zeros.
        indices: Of the amplitudes.
    """

    label: str
    quantity: Quantity
    gathering: Gathering
    qubits: tuple[int, ...]
    clbits: range
    is_conditional: bool = False
    is_sparse: bool = False
    indices: tuple[int, ...] = ()
    terms: tuple[SavedTerm, ...] = ()
