"""Light cones: the instructions on which the mean of a Pauli product depends.

Going backwards, an instruction can be left out if it commutes with what the product has become. A product's cone is
the union of its letters' cones, so one pass traces all letters at once, each as one bit of a mask.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Block, Gates, Instruction
from qlockstep.circuit.wires import roles_of, wires_of


class Letter(NamedTuple):
    """X and Y flip their qubit, and have the same cone. That of Z passes over diagonal gates and controls."""

    qubit: int
    flips: bool


class _Element(NamedTuple):
    """Gates that are kept or left out together, or one other instruction."""

    content: list[Gate] | Instruction
    flipped: Sequence[int]
    read: Sequence[int]


class Cones:
    """Sets of letters are masks over `letters`. Sets of wires are masks too, in an order of their own."""

    def __init__(self, body: Block, letters: Sequence[Letter]) -> None:
        """The body has no final measurements."""
        # For each wire, the letters that have reached it, and those of them that may not commute with Z there.
        reached: defaultdict[int, int] = defaultdict(int)
        flipping: defaultdict[int, int] = defaultdict(int)
        for bit, (qubit, flips) in enumerate(letters):
            reached[qubit] |= 1 << bit
            flipping[qubit] |= flips << bit

        # Both are in reverse order. An element is listed under one of its wires, with the letters that need it.
        self._contents: list[list[Gate] | Instruction] = []
        self._needed_on: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for content, flipped, read in reversed(list(_elements(body))):
            needing = 0
            for wire in flipped:
                needing |= reached[wire]
            for wire in read:
                needing |= flipping[wire]
            if needing:
                for wire in flipped:
                    reached[wire] |= needing
                    flipping[wire] |= needing
                for wire in read:
                    reached[wire] |= needing
                self._needed_on[(flipped or read)[0]].append((len(self._contents), needing))
                self._contents.append(content)

        # Qubits come first, so that the low bits of a set of wires are its qubits.
        self._wires = sorted((wire for wire, mask in reached.items() if mask), key=lambda wire: (wire < 0, wire))
        self.qubits = (1 << sum(wire >= 0 for wire in self._wires)) - 1
        self.wires_of_letter = _transposed([reached[wire] for wire in self._wires], len(letters))
        self.elements = len(self._contents)

    def body(self, letters: int, wires: Iterable[int]) -> Block:
        """The instructions in the cones of these letters. `wires` are the bits of the wires that they reach."""
        listed = (self._needed_on.get(self._wires[bit], ()) for bit in wires)
        builder = BlockBuilder()
        for index in sorted((index for own in listed for index, needing in own if needing & letters), reverse=True):
            content = self._contents[index]
            if isinstance(content, list):
                builder.gates += content
            else:
                builder.add(content)
        return builder.finish()


def _elements(body: Block) -> Iterator[_Element]:
    for instruction in body:
        if not isinstance(instruction, Gates):
            yield _Element(instruction, wires_of(instruction), ())
            continue
        gates, index = instruction.gates, 0
        while index < len(gates):
            flipped, read = roles_of(gates[index])
            length = 1
            if read and gates[index].kind == GateKind.X and _is_zz_rotation(gates[index : index + 3]):
                flipped, read, length = (), read + flipped, 3
            yield _Element(gates[index : index + length], flipped, read)
            index += length


def _is_zz_rotation(gates: list[Gate]) -> bool:
    """A phase between two equal controlled X gates is diagonal. OpenQASM 2 files spell ZZ rotations this way."""
    if len(gates) < 3:
        return False
    flip, phase, last = gates
    return last.kind == GateKind.X and last == flip and roles_of(phase) == ((), flip.targets)


def _transposed(rows: list[int], columns: int) -> list[int]:
    size = (columns + 7) // 8
    packed = np.frombuffer(b"".join(row.to_bytes(size, "little") for row in rows), np.uint8).reshape(len(rows), size)
    bits = np.unpackbits(packed, axis=1, count=columns, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits.T, axis=1, bitorder="little")]
