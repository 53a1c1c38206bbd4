"""A pattern's cells as arrays, by round and row."""

from itertools import chain
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.clifford.gates import quarter_turns_in
from qlockstep.mbqc._checks import PatternError
from qlockstep.mbqc._pattern import MBQCPattern

Bits: TypeAlias = NDArray[np.uint8]
Words: TypeAlias = NDArray[np.uint16]

NOT_CLIFFORD = 4


class Geometry(NamedTuple):
    """What the quantum side needs, and the words do not hold.

    Attributes:
        turns: Each angle in quarter turns from 0 to 3, or NOT_CLIFFORD if it misses them by more than rounding.
        edges: 1 on the lower row of each edge.
    """

    angles: NDArray[np.float64]
    turns: Bits
    edges: Bits


def words_of(pattern: MBQCPattern) -> Words:
    words = list(map(attrgetter("program_word"), chain.from_iterable(pattern.rounds)))
    # A long pattern repeats a few objects, and their identity is far quicker to look up than their value.
    numbers = {identity: word.to_int() for identity, word in dict(zip(map(id, words), words, strict=True)).items()}
    return np.fromiter(map(numbers.__getitem__, map(id, words)), np.uint16).reshape(len(pattern.rounds), -1)


def geometry_of(pattern: MBQCPattern) -> Geometry:
    """Refuses a pattern that lacks an angle."""
    listed = list(map(attrgetter("theta"), chain.from_iterable(pattern.rounds)))
    turns_by_angle = dict.fromkeys(listed, NOT_CLIFFORD)
    if None in turns_by_angle:
        index, row = divmod(listed.index(None), pattern.num_logical_qubits)
        raise PatternError(
            f"Round {index}, row {row} has no angle. A COE file holds only words, which are enough to replay "
            "or verify a trace. To simulate, use the circuit or the pattern's JSON form."
        )
    for angle in turns_by_angle:
        if (count := quarter_turns_in(angle)) is not None:
            turns_by_angle[angle] = count % 4
    shape = len(pattern.rounds), pattern.num_logical_qubits
    turns = np.frombuffer(bytes(map(turns_by_angle.__getitem__, listed)), np.uint8)
    edges = np.zeros(shape, np.uint8)
    edges[tuple(np.array(pattern.edges, np.intp).reshape(-1, 2).T)] = 1
    return Geometry(np.array(listed).reshape(shape), turns.reshape(shape), edges)
