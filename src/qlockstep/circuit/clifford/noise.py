"""Channels and misreadings as Stim's language has them."""

from functools import lru_cache

from qlockstep.circuit.channels import Channel, PauliMixture
from qlockstep.circuit.clifford.gates import NotCliffordError
from qlockstep.circuit.model import Misread
from qlockstep.circuit.record import CorrelatedError, PauliProduct

# The chances that a 0 is read as 1, and a 1 as 0.
Flips = tuple[float, float]

# From the two bits of a Pauli to its place in the order I, X, Y, Z.
_PLACES = (0, 1, 3, 2)


def as_paulis(channel: Channel, qubits: tuple[int, ...]) -> PauliMixture:
    if not isinstance(channel, PauliMixture):
        raise NotCliffordError(f"the noise on qubit {', '.join(map(str, qubits))} is not a mixture of Paulis")
    return channel


@lru_cache(maxsize=256)
def listed_probabilities(channel: PauliMixture) -> tuple[float, ...]:
    """Those of a `PauliChannel`."""
    probabilities = [0.0] * 4**channel.width
    for (x, z), probability in zip(channel.paulis, channel.probabilities, strict=True):
        index = 0
        for place in range(channel.width):
            index = 4 * index + _PLACES[_pauli_at(place, x, z)]
        probabilities[index] += probability
    return tuple(probabilities[1:])


def correlated_errors(channel: PauliMixture, qubits: tuple[int, ...]) -> list[CorrelatedError]:
    errors, rest = list[CorrelatedError](), 1.0
    for (x, z), probability in zip(channel.paulis, channel.probabilities, strict=True):
        factors = tuple((qubit, pauli) for place, qubit in enumerate(qubits) if (pauli := _pauli_at(place, x, z)))
        share = probability / rest if probability < rest else 1.0
        errors.append(CorrelatedError(PauliProduct(factors), share, is_else=bool(errors)))
        rest -= probability
    return errors


def flips_after(earlier: Flips, misread: Misread) -> Flips:
    """Those of two misreadings in a row."""
    if len(misread.clbits) > 1:
        raise NotCliffordError("several clbits are misread together")
    (stays_zero, up), (down, stays_one) = misread.probabilities.tolist()
    return (1 - earlier[0]) * up + earlier[0] * stays_one, (1 - earlier[1]) * down + earlier[1] * stays_zero


def _pauli_at(place: int, x: int, z: int) -> int:
    return x >> place & 1 | (z >> place & 1) << 1
