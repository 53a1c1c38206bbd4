"""The number by which noise multiplies each Pauli product: 1 less twice the chance of an error that negates it.

A product's number comes from the same multiplications in the same order, whichever products are beside it.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.record import PAULI_BITS
from qlockstep.engines.frames.means.products import flags_of

# For each value of the bits that a channel looks at. The first is 1.
Factors: TypeAlias = tuple[float, ...]

# Counts are kept for this many distinct factors, and for those of one more channel. It decides the rounding.
MAX_COUNTED_FACTORS = 256
# In the order I, X, Y, Z, the bits of a product that each error negates: X those with a Z part, and Z those with an X.
_NEGATED_BITS = tuple(PAULI_BITS[letter] for letter in "_ZYX")
_HERALD_BIT = 4


@lru_cache(maxsize=4096)
def channel_factors(width: int, probabilities: tuple[float, ...]) -> Factors:
    """For the X and the Z part on each qubit of a `PauliChannel`."""
    errors = [0]
    for place in range(width):
        errors = [earlier | own << 2 * place for earlier in errors for own in _NEGATED_BITS]
    return _factors(2 * width, list(zip(errors[1:], probabilities, strict=False)))


@lru_cache(maxsize=256)
def heralded_factors(probabilities: tuple[float, ...]) -> Factors:
    """For the X part, the Z part, and whether the herald negates the product."""
    return _factors(3, [(own | _HERALD_BIT, chance) for own, chance in zip(_NEGATED_BITS, probabilities, strict=False)])


def _factors(bits: int, errors: Sequence[tuple[int, float]]) -> Factors:
    return tuple(
        max(1 - 2 * math.fsum([chance for error, chance in errors if (error & value).bit_count() % 2]), -1.0)
        for value in range(1 << bits)
    )


class Damping:
    """Counts how often each product meets each factor, which takes integers alone, and multiplies late."""

    def __init__(self, count: int) -> None:
        self._values = np.ones(count)
        # For each factor, in the order of meeting them: a mask of the products for each bit of their counts.
        self._counts: dict[float, list[int]] = {}
        # For the later part of a chain of correlated errors: the chance that it negates, if it gets its turn.
        self._chain: NDArray[np.float64] | None = None

    def pass_channel(self, factors: Factors, uses: Iterable[Sequence[int]]) -> None:
        """Each use has a mask of the products for each bit that the channel looks at."""
        if len(self._counts) >= MAX_COUNTED_FACTORS:
            self._multiply_counted()
        counts = {factor: self._counts.setdefault(factor, []) for factor in factors[1:]}
        for masks in uses:
            if not (met := reduce(or_, masks)):
                continue
            if len(counts) == 1:
                _count(counts[factors[1]], met)
                continue
            by_factor = dict.fromkeys(counts, 0)
            for value, mask in _by_value(met, masks):
                by_factor[factors[value]] |= mask
            for factor, mask in by_factor.items():
                if mask and factor != 1:
                    _count(counts[factor], mask)

    def pass_correlated_error(self, negated: int, chance: float, is_else: bool) -> None:
        if negated or self._chain is not None:
            own = np.where(flags_of(negated, len(self._values)), chance, 0.0)
            self._chain = own if self._chain is None else own + (1 - chance) * self._chain
        if not is_else:
            self._end_chain()

    def values(self) -> NDArray[np.float64]:
        self._end_chain()
        self._multiply_counted()
        return self._values

    def _end_chain(self) -> None:
        if self._chain is not None:
            self._values *= 1 - 2 * self._chain
            self._chain = None

    def _multiply_counted(self) -> None:
        for power, masks in self._counts.items():
            for mask in masks:
                if mask:
                    self._values *= np.where(flags_of(mask, len(self._values)), power, 1.0)
                power *= power
        self._counts = {}


def _count(counts: list[int], mask: int) -> None:
    for bit, earlier in enumerate(counts):
        counts[bit] = earlier ^ mask
        if not (mask := mask & earlier):
            return
    counts.append(mask)


def _by_value(chosen: int, masks: Sequence[int]) -> list[tuple[int, int]]:
    """Splits the chosen products by the value that their bits in the masks spell."""
    parts = [(0, chosen)]
    for bit, mask in enumerate(masks):
        whole, parts = parts, []
        for value, part in whole:
            if ones := part & mask:
                parts.append((value | 1 << bit, ones))
            if ones != part:
                parts.append((value, part ^ ones))
    return parts
