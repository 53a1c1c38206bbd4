"""Many Pauli products, held so that one operation on integers serves all. Bit k of every mask is product k."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.record import PAULI_BITS, Clifford, PauliProduct
from qlockstep.engines.frames.means.conjugation import backwards_through
from qlockstep.engines.interface import Product

_X, _Y, _Z = (PAULI_BITS[letter] for letter in "XYZ")
# While the products are turned into masks, each of this many qubits takes a byte for each product.
QUBITS_AT_ONCE = 256


class Products:
    """`x[q]` and `z[q]` are the products with those parts on qubit q. Those in `lost` are 0, whatever their letters."""

    def __init__(self, products: Sequence[Product]) -> None:
        self.x = defaultdict(int, _by_qubit([x for x, _ in products]))
        self.z = defaultdict(int, _by_qubit([z for _, z in products]))
        self.negated = self.lost = 0
        self._count = len(products)

    def signs_at_start(self) -> NDArray[np.float64]:
        """The mean of each where all qubits are 0."""
        lost = reduce(or_, self.x.values(), self.lost)
        return np.where(flags_of(lost, self._count), 0.0, np.where(flags_of(self.negated, self._count), -1.0, 1.0))

    def anticommuting(self, other: PauliProduct) -> int:
        mask = 0
        for qubit, pauli in other.factors:
            if pauli & _X:
                mask ^= self.z[qubit]
            if pauli & _Z:
                mask ^= self.x[qubit]
        return mask

    def pass_layer(self, gate: Clifford, qubits: Sequence[int]) -> None:
        steps, places, sign = backwards_through(gate)
        x, z, is_pair = self.x, self.z, len(gate) == 4
        # A lone qubit is taken as both the first and the last.
        firsts, lasts = (qubits[-2::-2], qubits[::-2]) if is_pair else (qubits[::-1],) * 2
        for first, last in zip(firsts, lasts, strict=True):
            masks = [x[first], z[first], x[last], z[last]] if is_pair else [x[first], z[first]]
            if any(masks):
                for operation, left, right in steps:
                    masks.append(operation(masks[left], masks[right]))
                x[first], z[first] = masks[places[0]], masks[places[1]]
                if is_pair:
                    x[last], z[last] = masks[places[2]], masks[places[3]]
                if sign is not None:
                    self.negated ^= masks[sign]

    def pass_quarter_turn(self, axis: PauliProduct, is_clockwise: bool) -> None:
        """Through exp(-i pi P / 4) a product O that anticommutes with P becomes -i O P. Clockwise, it is i O P."""
        turned = self.anticommuting(axis)
        self._multiply(turned, axis, times_i=turned)
        if not is_clockwise:
            self.negated ^= turned

    def pass_measurement(self, measured: PauliProduct, reading: int) -> None:
        """The products in `reading` are negated if the result is 1. The measured product has just that sign."""
        self.lost |= self.anticommuting(measured)
        self._multiply(reading, measured, times_i=0)

    def pass_reset(self, basis: PauliProduct) -> None:
        self.lost |= self.anticommuting(basis)
        for qubit, _ in basis.factors:
            self.x[qubit] = self.z[qubit] = 0

    def _multiply(self, chosen: int, other: PauliProduct, times_i: int) -> None:
        """From the right. `times_i` and `negated` are the low and the high bit of a count of the powers of i."""
        if not chosen:
            return
        for qubit, pauli in _merged(other.factors):
            x, z = self.x[qubit] & chosen, self.z[qubit] & chosen
            # XY, YZ and ZX are i times the third Pauli, and the reverse orders -i times.
            if pauli == _X:
                differing, reverse = z, x & z
            elif pauli == _Y:
                differing, reverse = x ^ z, z & ~x
            else:
                differing, reverse = x, x & ~z
            self.negated ^= times_i & differing ^ reverse
            times_i ^= differing
            if pauli & _X:
                self.x[qubit] ^= chosen
            if pauli & _Z:
                self.z[qubit] ^= chosen
        if other.is_negated:
            self.negated ^= chosen


def flags_of(mask: int, count: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(mask.to_bytes(-(-count // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)


def _merged(factors: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    paulis: defaultdict[int, int] = defaultdict(int)
    for qubit, pauli in factors:
        paulis[qubit] ^= pauli
    return ((qubit, pauli) for qubit, pauli in paulis.items() if pauli)


def _by_qubit(masks: Sequence[int]) -> Iterator[tuple[int, int]]:
    """From a mask of qubits for each product to a mask of products for each qubit that is in any."""
    union = reduce(or_, masks, 0)
    width = -(-union.bit_length() // 8)
    table = np.frombuffer(b"".join([mask.to_bytes(width, "little") for mask in masks]), np.uint8)
    table, used = table.reshape(len(masks), width), np.flatnonzero(flags_of(union, 8 * width))
    for start in range(0, len(used), QUBITS_AT_ONCE):
        qubits = used[start : start + QUBITS_AT_ONCE]
        flags = table.T[qubits >> 3]
        flags &= (1 << (qubits & 7)).astype(np.uint8)[:, None]
        for qubit, row in zip(qubits.tolist(), np.packbits(flags, axis=1, bitorder="little"), strict=True):
            yield qubit, int.from_bytes(row.tobytes(), "little")
