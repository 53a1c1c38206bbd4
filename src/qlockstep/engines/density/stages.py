"""What a density matrix goes through, on the bits of its index. Bit 0 picks the part of an amplitude of `tiles`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import While
from qlockstep.engines.density.operations import RealMatrix


@dataclass(eq=False)
class Maps:
    """As `_native.MapList` takes them. Before a stage, the state is 0 wherever a bit outside `live` is 1."""

    live: int
    maps: list[tuple[RealMatrix | None, tuple[int, ...], int, int]] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    slots: dict[int, int] = field(default_factory=dict)


@dataclass(eq=False)
class ComplexGates:
    """Gates on the amplitudes, whose qubit q is bit q + 1. They are made when needed, since they may be large."""

    live: int
    parts: list[Callable[[], list[Gate]]] = field(default_factory=list)


@dataclass(eq=False)
class Turns:
    """The weight that is still in the loop is the sum of the entries at `running` plus each subset of `others`."""

    body: list["Stage"]
    running: int
    others: int
    source: While


Stage: TypeAlias = Maps | ComplexGates | Turns
