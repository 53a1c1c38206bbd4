"""Classical memory in which every bit is an XOR of measurement results, which is all that Pauli frames can follow."""

from collections.abc import Callable, Iterable

from qlockstep.circuit.classical import Bits, Expression, Operation
from qlockstep.errors import QlockstepError

# The numbers of the measurements that are XORed, and ONE if the result is inverted.
Parity = frozenset[int]
ONE = -1
ZERO: Parity = frozenset()

# A function of more bits than this is only understood if it is built from functions of fewer.
MAX_TABLE_BITS = 10


class ParityMemory:
    def __init__(self) -> None:
        self.clbits: dict[int, Parity] = {}

    def __getitem__(self, clbit: int) -> Parity:
        return self.clbits.get(clbit, ZERO)

    def unknown(self, clbits: Iterable[int]) -> list[int]:
        return sorted({clbit for clbit in clbits if self[clbit] - {ONE}})

    def known(self, clbits: Iterable[int]) -> int:
        """The memory in which unknown bits are 0."""
        return sum(1 << clbit for clbit in set(clbits) if self[clbit] == {ONE})

    def of_function(self, function: Callable[[int], int], clbits: Iterable[int]) -> dict[int, Parity] | None:
        """Each bit that a function of the memory may set, if all are parities. It reads only `clbits`."""
        clbits = set(clbits)
        unknown, known = self.unknown(clbits), self.known(clbits)
        return fitted(
            lambda bits: function(known | sum(bit << clbit for bit, clbit in zip(bits, unknown, strict=True))),
            [self[clbit] for clbit in unknown],
        )

    def of_value(self, value: Expression, width: int) -> list[Parity] | None:
        """The low bits of an expression."""
        if isinstance(value, Bits):
            return [self[clbit] for clbit in value.clbits[:width]] + [ZERO] * (width - len(value.clbits))
        if (bit := self.of_bit(value)) is not None:
            return [bit] + [ZERO] * (width - 1)
        bits = self.of_function(lambda memory: value.evaluate(memory) % (1 << width), value.clbits)
        return None if bits is None else [bits.get(place, ZERO) for place in range(width)]

    def of_bit(self, value: Expression) -> Parity | None:
        """For an expression that is always 0 or 1. Goes operation by operation, so a chain of XORs may be long."""
        if isinstance(value, Bits) and len(value.clbits) == 1:
            return self[value.clbits[0]]
        bits = None
        if isinstance(value, Operation):
            operands = [parity for parity in map(self.of_bit, value.operands) if parity is not None]
            if len(operands) == len(value.operands):
                bits = fitted(lambda inputs: int(value.function(*inputs)), operands)
        if bits is None:
            bits = self.of_function(value.evaluate, value.clbits)
        return None if bits is None or bits.keys() - {0} else bits.get(0, ZERO)


def fitted(function: Callable[[list[int]], int], inputs: list[Parity]) -> dict[int, Parity] | None:
    """Guesses an affine function from the inputs with at most one bit set, and checks it on all the others."""
    if len(inputs) > MAX_TABLE_BITS:
        return None
    values: list[int] = []
    try:
        for number in range(1 << len(inputs)):
            values.append(function([number >> place & 1 for place in range(len(inputs))]))
            lowest = number & -number
            if values[number] < 0 or values[number] != values[0] ^ values[lowest] ^ values[number ^ lowest]:
                return None
    except QlockstepError:  # such as a division by zero, which only a run can show to be reached
        return None
    bits: dict[int, Parity] = {}
    terms = [(values[0], frozenset({ONE})), *((values[0] ^ values[1 << i], it) for i, it in enumerate(inputs))]
    for mask, parity in terms:
        while mask:
            place = mask.bit_length() - 1
            bits[place] = bits.get(place, ZERO) ^ parity
            mask ^= 1 << place
    return bits
