"""A circuit without branches. Each wire starts as 0 and is dropped after its last use; classical ones are negative."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import Prepare, PrepareMixed, While

# The values that some classical wires must have.
Guard: TypeAlias = tuple[tuple[int, int], ...]
RealMatrix: TypeAlias = NDArray[np.float64]

# On a classical wire, whose bit picks the part of the state in which it has that value.
SET_TO = np.array([[1.0, 1], [0, 0]]), np.array([[0.0, 0], [1, 1]])


class Measuring(NamedTuple):
    qubit: int
    clbit: int


class Narrowing(NamedTuple):
    """Ends a qubit of which outputs read two Paulis only. Their entries are the two parts of a new classical wire."""

    qubit: int
    wire: int
    paulis: tuple[int, int]


class Loop(NamedTuple):
    """The body is run until the wire `running` is 0 everywhere. Wires that are new in it end with each turn."""

    body: list["Operation"]
    running: int
    source: While


class Operation(NamedTuple):
    """A matrix acts on the bits of the `changed` wires, the first being the lowest. `wires` adds those of the guard."""

    action: Gate | Prepare | PrepareMixed | Measuring | Narrowing | RealMatrix | Loop
    changed: tuple[int, ...]
    guard: Guard
    wires: tuple[int, ...]
