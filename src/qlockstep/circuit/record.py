"""The instructions of error-correction circuits: whole layers at once, Pauli noise, and loops that stay loops.

Their results go to the record, a list that only grows, and are read by how far back they lie: look-back 1 is the
latest. So every turn of a loop is the same instructions, which a result with a clbit of its own would not allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, assert_never

# What a gate on one or two qubits makes of X and Z on each in turn, such as ("+Z", "+X") for H. "_" is the identity.
Clifford: TypeAlias = tuple[str, ...]

# A Pauli is two bits, so that XOR multiplies two of them.
PAULI_BITS = {"_": 0, "X": 1, "Z": 2, "Y": 3}


class PauliProduct(NamedTuple):
    """Each factor is a qubit and a Pauli. A qubit may come again, and the phase that this gives is left out."""

    factors: tuple[tuple[int, int], ...]
    is_negated: bool = False


@dataclass(frozen=True, slots=True)
class CliffordLayer:
    """One gate on each qubit in turn, or on each pair."""

    gate: Clifford
    qubits: Sequence[int]


@dataclass(frozen=True, slots=True)
class PauliRotations:
    """exp(-i angle P / 2) for each product P in turn. `line` places it in a message."""

    products: Sequence[PauliProduct]
    angle: float
    line: int | None = None


@dataclass(frozen=True, slots=True)
class MeasurePaulis:
    """Records for each product whether it is -1, wrongly with `flip_probability`. Only one factor can be reset.

    `basis` is the letters of every product, if the source says that they all have the same.
    """

    products: Sequence[PauliProduct]
    flip_probability: float = 0.0
    resets: bool = False
    basis: str = ""


@dataclass(frozen=True, slots=True)
class ResetPaulis:
    """Makes each product, which has one factor, +1."""

    products: Sequence[PauliProduct]
    basis: str = ""


@dataclass(frozen=True, slots=True)
class Feedback:
    """Applies the product if a bit is 1: the result at this look-back, or the sweep bit of this number."""

    bit: int
    product: PauliProduct
    is_sweep_bit: bool = False


@dataclass(frozen=True, slots=True)
class PauliChannel:
    """Acts on each `width` qubits in turn. Paulis count in the order I, X, Y, Z, the last qubit's fastest.

    The `probabilities` start after the identity, and those that are left out at the end are 0.
    """

    qubits: Sequence[int]
    width: int
    probabilities: Sequence[float]


@dataclass(frozen=True, slots=True)
class HeraldedChannel:
    """Applies I, X, Y or Z to each qubit with these probabilities, and records whether it did."""

    qubits: Sequence[int]
    probabilities: Sequence[float]


@dataclass(frozen=True, slots=True)
class CorrelatedError:
    """One that `is_else` may only happen if none has since the last that was not."""

    product: PauliProduct
    probability: float
    is_else: bool = False


@dataclass(frozen=True, slots=True)
class Detector:
    lookbacks: Sequence[int]


@dataclass(frozen=True, slots=True)
class ObservablePart:
    """Adds results, and the present value of a product, to the logical observable with this index."""

    index: int
    lookbacks: Sequence[int]
    product: PauliProduct


@dataclass(frozen=True, slots=True)
class Repeat:
    turns: int
    body: "RecordBlock"


RecordInstruction: TypeAlias = (
    CliffordLayer
    | PauliRotations
    | MeasurePaulis
    | ResetPaulis
    | Feedback
    | PauliChannel
    | HeraldedChannel
    | CorrelatedError
    | Detector
    | ObservablePart
    | Repeat
)
RecordBlock: TypeAlias = tuple[RecordInstruction, ...]


def on_one_qubit(qubit: int, letter: str) -> PauliProduct:
    return PauliProduct(((qubit, PAULI_BITS[letter]),))


def size_of(instruction: RecordInstruction) -> tuple[int, int]:
    """Its operations, and the results that it records, with every turn of a loop counted."""
    match instruction:
        case Detector() | Feedback() | CorrelatedError() | ObservablePart():
            return 1, 0
        case CliffordLayer():
            return 2 * len(instruction.qubits) // len(instruction.gate), 0
        case PauliChannel():
            return len(instruction.qubits) // instruction.width, 0
        case HeraldedChannel():
            return len(instruction.qubits), len(instruction.qubits)
        case MeasurePaulis():
            return len(instruction.products), len(instruction.products)
        case PauliRotations() | ResetPaulis():
            return len(instruction.products), 0
        case Repeat():
            sizes = list(map(size_of, instruction.body))
            return instruction.turns * sum(size[0] for size in sizes), instruction.turns * sum(
                size[1] for size in sizes
            )
        case _:
            assert_never(instruction)
