"""The steps of a schedule. Control flow is jumps, so that a branch's place in the circuit is one index."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.classical import Expression
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import Misread, PrepareMixed, Restart, Store, While
from qlockstep.circuit.saves import Save


@dataclass(slots=True, eq=False)
class RunGates:
    gates: list[Gate]
    qubits: int


@dataclass(slots=True)
class PrepareQubits:
    positions: list[int]
    amplitudes: NDArray[np.complex128]
    qubits: int


@dataclass(slots=True)
class MeasureQubit:
    """`qubit` is a mask of one bit, or 0 for an idle qubit."""

    qubit: int
    clbit: int
    final: bool


@dataclass(slots=True)
class MisreadBits:
    misread: Misread
    final: bool


@dataclass(slots=True)
class ResetQubit:
    qubit: int


@dataclass(slots=True)
class StoreBits:
    store: Store
    reads: tuple[int, ...]


@dataclass(slots=True)
class Jump:
    target: int = 0


@dataclass(slots=True)
class Choose:
    """Jumps to the target of a value."""

    value: Expression
    reads: tuple[int, ...]
    targets: dict[int, int] = field(default_factory=dict)
    default: int = 0


@dataclass(slots=True)
class EnterLoop:
    loop: While


@dataclass(slots=True)
class RepeatLoop:
    """Starts a turn of the loop, or jumps to `exit`. A loop that outlasts `useful_turns` turns never ends."""

    loop: While
    reads: tuple[int, ...]
    useful_turns: int | None
    written: tuple[int, ...] | None
    exit: int = 0


Step = RunGates | PrepareQubits | MeasureQubit | ResetQubit | StoreBits | Jump | Choose | EnterLoop | RepeatLoop
NoisyStep = Step | MisreadBits
# The last three still name the circuit's own qubits.
SavingStep = NoisyStep | Save | Restart | PrepareMixed
