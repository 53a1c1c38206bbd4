"""Random inputs that are the same bits on every machine: no libm, no LAPACK, and no generator that may change."""

import random
from fractions import Fraction

import numpy as np


class Draws:
    """Python promises the stream of `random()` alone, so everything else is made from it here."""

    def __init__(self, seed):
        self.share = random.Random(seed).random

    def below(self, count):
        return int(self.share() * count)

    def pick(self, items):
        return items[self.below(len(items))]

    def some(self, items, count):
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in range(count)]

    def angle(self):
        return 12 * self.share() - 6

    def angles(self, count):
        return [self.angle() for _ in range(count)]

    def label(self, qubits, weight):
        letters = {qubit: self.pick("XYZZ") for qubit in self.some(range(qubits), weight)}
        return "".join(letters.get(qubit, "I") for qubit in range(qubits))

    def phases(self, qubits):
        return [complex(*self._on_the_circle()) for _ in range(1 << qubits)]

    def unitary(self, qubits, error=0):
        """Each entry is rounded once, and is off by a share of up to `error`."""
        entries = zip(*(part.flat for part in self._rotated(np.eye(1 << qubits, dtype=int))), strict=True)
        scales = [1 + Fraction(error) * Fraction(self.share()) for _ in range(4**qubits)]
        rounded = [complex(real * scale, imag * scale) for (real, imag), scale in zip(entries, scales, strict=True)]
        return np.array(rounded).reshape(1 << qubits, -1)

    def state(self, qubits):
        real, imag = self._rotated(np.eye(1 << qubits, 1, dtype=int))
        return list(map(complex, real.flat, imag.flat))

    def _on_the_circle(self):
        """A rational cosine and sine, such as 3/5 and 4/5."""
        slope = Fraction(self.pick((-1, 1)) * (1 + self.below(20)), 11) + Fraction(1, 22)
        return (1 - slope * slope) / (1 + slope * slope), 2 * slope / (1 + slope * slope)

    def _rotated(self, columns):
        real, imag = columns.astype(object), 0 * columns.astype(object)
        size = len(columns)
        for bit in range(size.bit_length() - 1):
            for low in (row for row in range(size) if not row >> bit & 1):
                high = low | 1 << bit
                cos, sin = self._on_the_circle()
                for part in (real, imag):
                    part[low], part[high] = cos * part[low] - sin * part[high], sin * part[low] + cos * part[high]
                for row in (low, high):
                    cos, sin = self._on_the_circle()
                    real[row], imag[row] = cos * real[row] - sin * imag[row], sin * real[row] + cos * imag[row]
        return real, imag
