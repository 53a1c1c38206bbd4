"""`partition_circuit`."""

import numpy as np
import stim

from qlockstep.errors import RequestError
from qlockstep.frames._sampler import StimSource
from qlockstep.pauli_frames.batches import partition

_WORD_BITS = (1, 8, 16, 32, 64)


def partition_circuit(circuit: StimSource, word_bits: int = 1) -> list[list[stim.CircuitInstruction]]:
    """Splits a circuit into the fewest batches of single operations, no two of which in a batch share memory.

    Running the batches in order equals running the circuit. Loops are unrolled, look-backs are counted from an
    operation's new place, and `TICK` and the coordinate annotations are left out.

    Args:
        circuit: A `stim.Circuit`, or Stim's language as a path, as text or in a binary stream.
        word_bits: How many qubits share a word: 1, 8, 16, 32 or 64. Qubit q is in column `q // word_bits`.

    >>> [list(map(str, batch)) for batch in partition_circuit("H 0 1 \\n CX 0 2 \\n S 3")]
    [['H 0', 'H 1', 'S 3'], ['CX 0 2']]
    """
    if isinstance(word_bits, bool) or not isinstance(word_bits, int | np.integer) or word_bits not in _WORD_BITS:
        raise RequestError(f"word_bits must be 1, 8, 16, 32 or 64, not {word_bits!r}.")
    return partition(circuit, int(word_bits))
