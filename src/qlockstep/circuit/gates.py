"""The few gates that engines know. Readers express every other gate through these, as `gate_table` says."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.channels import Channel

# The kernels' sine and cosine keep full accuracy up to here.
MAX_ANGLE = 1e14
MAX_MATRIX_QUBITS = 12
# The series of an evolution takes a step for each unit of this.
MAX_EVOLUTION_NORM = 1e7


class GateKind(IntEnum):
    """Matrices and angle order are Qiskit's. The numbers are shared with kernels/dense/compiler/gate.h."""

    GLOBAL_PHASE = 0
    X = 1
    Y = 2
    Z = 3
    H = 4
    S = 5
    SDG = 6
    T = 7
    TDG = 8
    SX = 9
    SXDG = 10
    PHASE = 11
    RX = 12
    RY = 13
    RZ = 14
    U = 15
    SWAP = 16
    RXX = 17
    RYY = 18
    RZZ = 19
    MATRIX = 20
    DIAGONAL = 21
    EVOLUTION = 22
    # Noise is a kind of gate, so that it never breaks a run of gates. The kernels do not know it.
    CHANNEL = 23


@dataclass(frozen=True, slots=True)
class PauliSum:
    """Each term is an X mask and a Z mask over a gate's targets, and a real weight."""

    terms: tuple[tuple[int, int, float], ...]

    @property
    def norm_bound(self) -> float:
        return math.fsum(abs(weight) for _, _, weight in self.terms)

    def times(self, factor: float) -> "PauliSum":
        return PauliSum(tuple((x, z, weight * factor) for x, z, weight in self.terms))

    def transposed(self) -> "PauliSum":
        return PauliSum(tuple((x, z, -weight if (x & z).bit_count() % 2 else weight) for x, z, weight in self.terms))


class Gate(NamedTuple):
    """A gate that acts where all `controls` are 1 and all `open_controls` are 0. Any kind may have controls.

    `values` holds the angles as floats, or a C-contiguous complex128 array: the square matrix of a MATRIX, or the
    entries of a DIAGONAL. The first target is the lowest bit of that array's index. GLOBAL_PHASE has no target.
    A CHANNEL has its channel there, and never has controls. An EVOLUTION is exp(-iH), and has the PauliSum H there.
    """

    kind: GateKind
    targets: tuple[int, ...]
    values: tuple[float, ...] | NDArray[np.complex128] = ()
    controls: tuple[int, ...] = ()
    open_controls: tuple[int, ...] = ()


def channel_gate(channel: Channel, qubits: tuple[int, ...]) -> Gate:
    return Gate(GateKind.CHANNEL, qubits, cast(Any, channel))


def evolution_gate(hamiltonian: PauliSum, qubits: tuple[int, ...]) -> Gate:
    return Gate(GateKind.EVOLUTION, qubits, cast(Any, hamiltonian))


def hamiltonian_in(gate: Gate) -> PauliSum:
    return cast(PauliSum, gate.values)


def with_hamiltonian(gate: Gate, hamiltonian: PauliSum) -> Gate:
    return gate._replace(values=cast(Any, hamiltonian))


def channel_in(gate: Gate) -> Channel:
    return cast(Channel, gate.values)
