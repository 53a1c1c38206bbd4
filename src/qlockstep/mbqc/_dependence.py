"""Finds how a pattern's corrected bits depend on its outcomes. Those of a correct pattern do not.

The state of any branch is that of the branch of all zeros, but for a Pauli on each row and for the signs of some angles
that are not Clifford angles. Those signs, and the bits that the controller then corrects wrongly, are parities of the
outcomes. A few more random branches than there are independent parities, the probes, show them all.
"""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qlockstep.mbqc._arrays import NOT_CLIFFORD, Bits, Geometry, Words
from qlockstep.mbqc._checks import Progress, report_round, stage
from qlockstep.mbqc._controller import Controller
from qlockstep.mbqc._packing import Packing

# Probe 0 is the branch of zeros. With this many to spare, the others miss a parity with probability below 2**-128.
_SPARE_PROBES = 130
_FIRST_PROBES = 144
# With more independent signs, hardly any two shots would share theirs.
_MAX_SIGN_CHANGES = 24


class Dependence(NamedTuple):
    """Both lists are empty for a correct pattern.

    Attributes:
        sign_changes: Tables of outcomes. XORing each subset of them into a branch gives each pattern of signs once.
        flips: Independent masks over the bits that are read. Among branches with the same signs, each flips its bits
            on a fair coin of its own.
    """

    sign_changes: list[Bits]
    flips: list[int]


class Basis:
    """Independent bit vectors, by a pivot bit that is 0 in all those that follow."""

    def __init__(self) -> None:
        self.vectors: dict[int, int] = {}

    def reduced(self, bits: int) -> int:
        for pivot, vector in self.vectors.items():
            if bits >> pivot & 1:
                bits ^= vector
        return bits

    def add(self, bits: int) -> None:
        if rest := self.reduced(bits):
            self.vectors[rest.bit_length() - 1] = rest


def dependence_of(words: Words, geometry: Geometry, read_rows: Sequence[int], progress: Progress) -> Dependence | None:
    """Bit i of a flip is `read_rows[i]`. None if so many signs vary that each shot needs a branch of its own."""
    enough = _SPARE_PROBES + _MAX_SIGN_CHANGES + len(read_rows)
    for num_probes, report in (_FIRST_PROBES, stage(progress, 0, 0.8)), (enough, stage(progress, 0.8, 1)):
        packing, signs, flips = Packing(words.shape[1], num_probes), Basis(), Basis()
        wrong_bits = _follow_probes(words, geometry, packing, signs, report)
        if wrong_bits is None:
            return None
        for flip in _transposed([signs.reduced(wrong_bits[row]) for row in read_rows], num_probes):
            flips.add(flip)
        if len(signs.vectors) + len(flips.vectors) + _SPARE_PROBES <= num_probes:
            break
    return Dependence(_outcomes_of(list(signs.vectors), packing, len(words)), list(flips.vectors.values()))


def _follow_probes(
    words: Words, geometry: Geometry, packing: Packing, signs: Basis, progress: Progress
) -> list[int] | None:
    """Adds the probes on which each angle has the wrong sign. Gives those on which each row's corrected bit is."""
    controller, stride = Controller(packing), packing.stride
    kinds = (geometry.edges + 2 * (geometry.turns % 2) + 4 * (geometry.turns == NOT_CLIFFORD)).astype(np.uint16)
    x = z = 0
    for column, outcomes in enumerate(_probes(packing, len(words))):
        report_round(progress, column, len(words))
        edges, measures_y, is_not_clifford = packing.masks(kinds[column])[:3]
        if edges:
            z ^= (edges & x >> stride) ^ (edges & x) << stride
        # An X turns the angle around, which the setting must undo. For a Pauli measurement that is at most a Z.
        turned = x ^ controller.s ^ packing.on_all_branches(controller.s)
        if wrong_signs := turned & is_not_clifford:
            for probes in packing.by_row(wrong_signs):
                signs.add(probes)
            if len(signs.vectors) > _MAX_SIGN_CHANGES:
                return None
        x, z = z ^ (turned & measures_y) ^ outcomes, x
        word = packing.masks(words[column])
        controller.sample_phase(word, outcomes)
        controller.boundary_phase(word)
    return packing.by_row(x ^ controller.x ^ packing.on_all_branches(controller.x))


def _probes(packing: Packing, num_rounds: int) -> Iterator[int]:
    """The outcomes of each round. They are the same in every call."""
    coins, drawn = random.Random(0), packing.on_all_branches(packing.first_branch) ^ packing.first_branch
    for _ in range(num_rounds):
        yield coins.getrandbits(drawn.bit_length()) & drawn


def _outcomes_of(probes: list[int], packing: Packing, num_rounds: int) -> list[Bits]:
    if not probes:
        return []
    tables = [bytearray() for _ in probes]
    for outcomes in _probes(packing, num_rounds):
        for probe, table in zip(probes, tables, strict=True):
            table += packing.low_bytes(outcomes >> probe & packing.first_branch)
    return [np.frombuffer(table, np.uint8).reshape(num_rounds, -1) for table in tables]


def _transposed(vectors: list[int], width: int) -> list[int]:
    if not any(vectors):
        return []
    lines = [f"{vector:0{width}b}" for vector in reversed(vectors)]
    return [int("".join(digits), 2) for digits in zip(*lines, strict=True)]
