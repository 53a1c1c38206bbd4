"""Reads the targets that Stim prints. Each distinct word is read once, and all its uses share the result."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from qlockstep.circuit.record import PAULI_BITS, PauliProduct
from qlockstep.errors import CircuitError

_T = TypeVar("_T")
# XY, YZ and ZX are i times the third Pauli.
_CYCLIC_PAIRS = {(PAULI_BITS[first], PAULI_BITS[second]) for first, second in ("XY", "YZ", "ZX")}


class _Memo(dict[str, _T]):
    def __init__(self, read: Callable[[str], _T]) -> None:
        self._read = read

    def __missing__(self, word: str) -> _T:
        value = self[word] = self._read(word)
        return value


class Targets:
    def __init__(self) -> None:
        self._qubits = _Memo(int)
        self._lookbacks = _Memo(_lookback)
        self._products = _Memo(_hermitian_product)
        self._in_basis = {letter: _Memo(partial(_in_basis, letter)) for letter in "XYZ"}

    def qubits(self, words: list[str]) -> list[int]:
        return list(map(self._qubits.__getitem__, words))

    def lookbacks(self, words: list[str]) -> list[int]:
        return list(map(self._lookbacks.__getitem__, words))

    def products(self, words: list[str]) -> list[PauliProduct]:
        """From words such as !X1*Z2."""
        return list(map(self._products.__getitem__, words))

    def in_basis(self, letters: str, words: list[str]) -> list[PauliProduct]:
        """From words such as !1, of which each product takes one for each of its equal letters."""
        if len(letters) == 2:
            words = list(map(" ".join, zip(words[::2], words[1::2], strict=True)))
        return list(map(self._in_basis[letters[0]].__getitem__, words))


def product_of(words: list[str]) -> PauliProduct:
    """From a word such as !X1 for each factor."""
    factors = (word.removeprefix("!") for word in words)
    is_negated = sum(word[0] == "!" for word in words) % 2 == 1
    return PauliProduct(tuple([(int(factor[1:]), PAULI_BITS[factor[0]]) for factor in factors]), is_negated)


def _lookback(word: str) -> int:
    lookback = int(word[len("rec[-") : -1])
    if not lookback:
        raise CircuitError("rec[-0] is no measurement. The latest is rec[-1].")
    return lookback


def _in_basis(letter: str, words: str) -> PauliProduct:
    pauli = PAULI_BITS[letter]
    return PauliProduct(tuple([(int(word), pauli) for word in words.replace("!", "").split()]), words.count("!") == 1)


def _hermitian_product(word: str) -> PauliProduct:
    factors, is_negated = product_of(word.split("*"))
    so_far: dict[int, int] = {}
    powers_of_i = 0
    for qubit, pauli in factors:
        if (earlier := so_far.get(qubit, 0)) not in (0, pauli):
            powers_of_i += 1 if (earlier, pauli) in _CYCLIC_PAIRS else -1
        so_far[qubit] = earlier ^ pauli
    if powers_of_i % 2:
        raise CircuitError(f"the product {word:.60} is not Hermitian. Name each qubit in it once.")
    return PauliProduct(factors, is_negated != (powers_of_i % 4 == 2))
