"""A Stim circuit as the Pauli-frame engine sees it: flat arrays, with loops kept as loops."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import stim


class Action(IntEnum):
    """What an instruction does. The numbers are shared with kernels/frames/compiler/program.h."""

    CLIFFORD = 0  # detail: bit 4 i + j says that part j of the frame (X, Z, X, Z) is a term of the new part i
    MEASURE = 1  # detail: the Pauli, unless the targets carry their own. Argument: the chance of a wrong result
    MEASURE_AND_RESET = 2
    RESET = 3
    PRODUCT_PHASE = 4
    PAD = 5
    PAULI_NOISE = 6  # arguments: the probabilities of the Paulis other than the identity, in Stim's order
    HERALDED_NOISE = 7  # arguments: the probabilities of I, X, Y and Z
    CORRELATED_ERROR = 8
    ELSE_ERROR = 9
    DETECTOR = 10
    OBSERVABLE = 11  # detail: its index
    REPEAT = 12  # detail: the number of turns
    END = 13


PAULI_BITS = {"X": 1, "Z": 2, "Y": 3}

# A target is a qubit or a look-back, under these flags.
VALUE_MASK = (1 << 24) - 1
PAULI_SHIFT = 24
JOINS_NEXT = 1 << 26  # in a product
CONSTANT = 1 << 27  # a sweep bit, or a value of MPAD: neither is ever flipped
RECORD = 1 << 28


@dataclass(frozen=True, slots=True, eq=False)
class StabilizerCircuit:
    """Signs and inverted targets are not here: they change the reference sample, and no frame.

    Attributes:
        instructions: Rows of action, targets per operation (0 for any), detail, target count and argument count.
        targets: Those of all instructions in turn. Qubits are numbered by their place in `qubits`.
        arguments: Those of all instructions in turn.
        qubits: The qubits that some operation names, ascending.
        num_operations: With every turn of a loop counted. A product, a detector and a correlated error count once.
        num_collapses: How many of those are measurements or resets.
        original: The checked circuit, without tags.
    """

    instructions: NDArray[np.uint64]
    targets: NDArray[np.uint32]
    arguments: NDArray[np.float64]
    qubits: NDArray[np.uint32]
    num_measurements: int
    num_detectors: int
    num_observables: int
    num_operations: int
    num_collapses: int
    original: stim.Circuit
