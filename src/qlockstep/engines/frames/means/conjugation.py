"""What a Clifford gate makes of the Pauli products that pass it backwards, as a few operations on bits.

A product on the gate's qubits is numbered with bits 2 i and 2 i + 1 for X and for Z at place i. Both together are Y.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial, reduce
from operator import and_, xor
from typing import NamedTuple, TypeAlias

from qlockstep.circuit.record import PAULI_BITS, Clifford

# An operation, and the places of its operands.
_Step: TypeAlias = tuple[Callable[[int, int], int], int, int]
_X_BITS = 0b0101


class Conjugation(NamedTuple):
    """Works on a list that starts as the bits of a product, and to which each step appends.

    The list then has the new bits at the places in `bits`, and at `sign` whether the product is negated, if any is.
    """

    steps: tuple[_Step, ...]
    bits: tuple[int, ...]
    sign: int | None


@cache
def backwards_through(gate: Clifford) -> Conjugation:
    bits = range(len(gate))
    before, negated = [0] * (1 << len(gate)), [0] * (1 << len(gate))
    for product in range(len(before)):
        image, is_negated = _image(gate, product)
        before[image], negated[image] = product, is_negated
    # From the table of the sign to its terms as a polynomial over GF(2).
    for bit in bits:
        negated = [own ^ (index >> bit & 1 and negated[index ^ 1 << bit]) for index, own in enumerate(negated)]

    places: dict[_Step, int] = {}

    def step(operation: Callable[[int, int], int], first: int, second: int) -> int:
        return places.setdefault((operation, first, second), len(gate) + len(places))

    def joined(operation: Callable[[int, int], int], operands: Iterable[int]) -> int:
        return reduce(partial(step, operation), operands)

    new_bits = tuple(joined(xor, (old for old in bits if before[1 << old] >> new & 1)) for new in bits)
    terms = [joined(and_, (bit for bit in bits if term >> bit & 1)) for term, is_in in enumerate(negated) if is_in]
    sign = joined(xor, terms) if terms else None
    return Conjugation(tuple(places), new_bits, sign)


def _image(gate: Clifford, product: int) -> tuple[int, int]:
    """Forwards, with 1 if it is negated. Powers of i are counted for Y = iXZ, with each X left of each Z."""
    image, powers_of_i = 0, _count_of_y(product)
    for bit, text in enumerate(gate):
        if product >> bit & 1:
            factor = sum(PAULI_BITS[letter] << 2 * place for place, letter in enumerate(text[1:]))
            exchanges = (image >> 1 & factor & _X_BITS).bit_count()
            powers_of_i += _count_of_y(factor) + 2 * (exchanges + (text[0] == "-"))
            image ^= factor
    return image, (powers_of_i - _count_of_y(image)) % 4 // 2


def _count_of_y(product: int) -> int:
    return (product & product >> 1 & _X_BITS).bit_count()
