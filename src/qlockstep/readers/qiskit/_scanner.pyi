from collections.abc import Iterable
from typing import Any

from qlockstep.circuit.gates import Gate, GateKind

class Scanner:
    def __init__(
        self,
        addresses: tuple[int, ...],
        named_gates: list[tuple[str, GateKind | None, int, int, int]],
        gate_type: type[Gate],
        max_angle: float,
        /,
    ) -> None:
        """A named gate has its kind, or None for a composite, and its numbers of controls, qubits and angles."""

    def scan(
        self, data: Any, start: int, alone: list[tuple[int]], gates: list[Gate], /
    ) -> tuple[int, int, tuple[str, tuple[int, ...], Any] | None]:
        """Appends the primitive gates of a `CircuitData` from `start` on, with `alone[q]` in place of qubit q.

        Returns the range of instructions that the caller must read next, which may be empty. If that is one
        composite gate, measurement, reset or barrier with no fault, its name and qubits follow, and then the angles of
        the gate or the index of the measurement's clbit.
        """

def summary(gates: list[Gate], /) -> tuple[frozenset[int], bytes]:
    """The `qubits` and `kinds` of a `Gates`."""

def are_clearly_unitary(matrices: Iterable[Any], tolerance: float, /) -> bool:
    """Whether all are small, and each part of their products with their adjoints is that near the identity's."""
