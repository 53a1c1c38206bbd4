"""The circuit as every reader gives it and every engine takes it. `record` has the rest of its instructions."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import attrgetter, itemgetter

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.chain import NO_PARAMETERS, Chain
from qlockstep.circuit.channels import Channel
from qlockstep.circuit.classical import Expression
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.record import RecordInstruction
from qlockstep.circuit.saves import Save


@dataclass(frozen=True, eq=False)
class Gates:
    """A run of gates, which an engine may compile as a whole."""

    gates: list[Gate]

    @cached_property
    def qubits(self) -> frozenset[int]:
        roles = (map(attrgetter(role), self.gates) for role in ("targets", "controls", "open_controls"))
        return frozenset(chain.from_iterable(filter(None, chain(*roles))))

    @cached_property
    def kinds(self) -> bytes:
        return bytes(map(itemgetter(0), self.gates))

    @property
    def channels(self) -> int:
        return self.kinds.count(GateKind.CHANNEL)

    def remember(self, qubits: frozenset[int], kinds: bytes) -> None:
        """For a reader that has a quicker way to the same values."""
        cache = self.__dict__
        cache["qubits"], cache["kinds"] = qubits, kinds


@dataclass(frozen=True, slots=True)
class Measure:
    qubit: int
    clbit: int


@dataclass(frozen=True, slots=True)
class NoisyMeasure(Measure):
    """`channel` acts on the qubit first. It is part of the measurement, so outputs before a final one do not see it."""

    channel: Channel


@dataclass(frozen=True, slots=True, eq=False)
class Misread:
    """`probabilities[v, r]` is the chance that clbits which spell v, lowest bit first, are made to spell r."""

    clbits: tuple[int, ...]
    probabilities: NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Reset:
    qubit: int


@dataclass(frozen=True, slots=True, eq=False)
class Prepare:
    """Puts qubits that are known to be 0 in a state. The first qubit is the lowest bit of its index."""

    qubits: tuple[int, ...]
    amplitudes: NDArray[np.complex128]


@dataclass(frozen=True, slots=True, eq=False)
class PrepareMixed:
    """The same for a density matrix."""

    qubits: tuple[int, ...]
    matrix: NDArray[np.complex128]


@dataclass(frozen=True, slots=True)
class Restart:
    """Resets the qubits. If no others are in use, the state is that of the start, whatever its phase was."""

    qubits: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Store:
    """Writes the low bits of a value to clbits, lowest bit first."""

    clbits: tuple[int, ...]
    value: Expression


@dataclass(frozen=True, slots=True, eq=False)
class If:
    condition: Expression
    then: "Block"
    otherwise: "Block" = ()

    @property
    def blocks(self) -> tuple["Block", ...]:
        return self.then, self.otherwise


@dataclass(frozen=True, slots=True, eq=False)
class Switch:
    value: Expression
    cases: dict[int, "Block"]
    default: "Block" = ()

    @property
    def blocks(self) -> tuple["Block", ...]:
        """Each once, though several labels may share it."""
        return tuple({id(block): block for block in (*self.cases.values(), self.default)}.values())


@dataclass(frozen=True, slots=True, eq=False)
class While:
    """`source` and `line` place the loop in an error about it."""

    condition: Expression
    body: "Block"
    source: str | None = None
    line: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class For:
    """A counted loop that `Break` or `Continue` may cut short. Readers unroll all other counted loops."""

    iterations: tuple["Block", ...]


@dataclass(frozen=True, slots=True)
class Break:
    pass


@dataclass(frozen=True, slots=True)
class Continue:
    pass


Instruction = (
    Gates
    | Measure
    | Misread
    | Reset
    | Prepare
    | PrepareMixed
    | Restart
    | Save
    | Store
    | If
    | Switch
    | While
    | For
    | Break
    | Continue
    | RecordInstruction
)
Block = tuple[Instruction, ...]


@dataclass(frozen=True, eq=False)
class Circuit:
    """Qubits and clbits start at 0.

    `key_groups` lays out a key of the counts: its space-separated groups from left to right, and in each group the
    clbits from left to right. Clbits in no group hold classical variables. `counts_clbits` says that the source asks
    for those keys even if the body has no measurement left, as when its only one is in a loop of no turns.

    Results go either to clbits or, if it `counts_record`, to the record. A key is then the whole record, with the
    first result on the right.

    If nothing is measured, shots measure each qubit into the clbit of its number. `sampling` has those measurements
    where a noise model gives them errors.

    It `ignores_synthesis` if an evolution is exact although the source gave it a product formula.
    A source that `has_physical_qubits` declares no width, so its device may have more qubits, which stay 0.
    One that is read for its gradients has the `chain` to its parameters.
    """

    num_qubits: int
    key_groups: tuple[tuple[int, ...], ...]
    body: Block
    counts_clbits: bool = False
    counts_record: bool = False
    sampling: Block = ()
    ignores_synthesis: bool = False
    has_physical_qubits: bool = False
    chain: Chain = NO_PARAMETERS
