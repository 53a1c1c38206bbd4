"""The channels that Braket's noise pragmas name."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from qlockstep.circuit.channels import ROUNDING, PauliMixture
from qlockstep.circuit.gates import Gate, channel_gate
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.operations import gates_of, operation

# The X mask and the Z mask of a Pauli.
_X, _Y, _Z = (1, 0), (1, 1), (0, 1)


class NamedChannel(NamedTuple):
    """`build` takes the probabilities, and gives gates on the qubits below `width`."""

    width: int
    num_probabilities: int
    build: Callable[..., list[Gate]]


def _mixture(width: int, paulis: Sequence[tuple[int, int]], probabilities: Sequence[float]) -> list[Gate]:
    if math.fsum(probabilities) > 1 + ROUNDING:
        raise CircuitError("the probabilities of the channel add up to more than 1.")
    possible = {pauli: chance for pauli, chance in zip(paulis, probabilities, strict=True) if chance}
    mixture = PauliMixture(width, tuple(possible), tuple(possible.values()))
    return [channel_gate(mixture, tuple(range(width)))] if possible else []


def _one_of(width: int, *paulis: tuple[int, int]) -> NamedChannel:
    return NamedChannel(width, 1, lambda total: _mixture(width, paulis, [total / len(paulis)] * len(paulis)))


def _amplitude_damping(gamma: float, towards_zero: float = 1.0) -> list[Gate]:
    down, up = math.sqrt(towards_zero), math.sqrt(1 - towards_zero)
    kept, lost = math.sqrt(1 - gamma), math.sqrt(gamma)
    falling = [[[down, 0], [0, down * kept]], [[0, down * lost], [0, 0]]]
    rising = [[[up * kept, 0], [0, up]], [[0, 0], [up * lost, 0]]]
    return gates_of(operation("kraus", 1, falling + rising))


def _phase_damping(gamma: float) -> list[Gate]:
    # This is (1 - sqrt(1 - gamma)) / 2, without the cancellation.
    return _mixture(1, [_Z], [gamma / (2 + 2 * math.sqrt(1 - gamma))])


CHANNELS = {
    "bit_flip": _one_of(1, _X),
    "phase_flip": _one_of(1, _Z),
    "depolarizing": _one_of(1, _X, _Y, _Z),
    "two_qubit_depolarizing": _one_of(2, *[(x, z) for x in range(4) for z in range(4) if x | z]),
    "two_qubit_dephasing": _one_of(2, (0, 1), (0, 2), (0, 3)),
    "pauli_channel": NamedChannel(1, 3, lambda *probabilities: _mixture(1, [_X, _Y, _Z], probabilities)),
    "amplitude_damping": NamedChannel(1, 1, _amplitude_damping),
    "generalized_amplitude_damping": NamedChannel(1, 2, _amplitude_damping),
    "phase_damping": NamedChannel(1, 1, _phase_damping),
}
