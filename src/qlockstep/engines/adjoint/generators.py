"""Gates with open angles, as rotations about sums of commuting Pauli products."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from qlockstep.circuit.gate_table import PRIMITIVES
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.open_angles import Angles, OpenAngle, Slots, is_open

_PHASES = (GateKind.PHASE, GateKind.GLOBAL_PHASE)


class Term(NamedTuple):
    """A gate is exp(-iG), where G adds up each of its terms' products times the weight and the angle in the slot."""

    x: int
    z: int
    weight: float
    slot: int


class OwnAngles:
    """Multiples of a circuit's open angles, in slots of a job's own, since the circuit's are shared and complete."""

    def __init__(self, widest: int) -> None:
        self._slots, self._widest = Slots(), widest

    def rotations(self, gates: Iterable[Gate]) -> list[Gate]:
        """The same but for a global phase. An open gate now has one angle, and at most `widest` qubits."""
        return [part for gate in gates for part in (self._parts(gate) if is_open(gate) else (gate,))]

    def values(self, angles: Angles) -> Angles:
        return angles.take(np.array(self._slots.expressions, np.intp)) * self._slots.factors

    def generator(self, rotation: Gate) -> list[Term]:
        """Its slots are the circuit's. It lacks the identity, which moves no expectation."""
        kind, targets, (angle,), ones, zeros = cast(Any, rotation)
        if kind in _PHASES:
            x, z, weight, ones = 0, 0, -1.0, ones + targets
        else:
            letters = list(zip(targets, PRIMITIVES[kind].axis or "", strict=True))
            x, z = (sum(1 << qubit for qubit, letter in letters if letter != other) for other in "ZX")
            weight = 0.5
        weight *= self._slots.factors[angle.slot] / (1 << len(ones + zeros))
        parts = [(z, weight)]
        for qubit in ones + zeros:
            parts += [(mask | 1 << qubit, -share if qubit in ones else share) for mask, share in parts]
        return [Term(x, mask, share, self._slots.expressions[angle.slot]) for mask, share in parts if x or mask]

    def _parts(self, gate: Gate) -> Iterator[Gate]:
        own = [OpenAngle(self._slots, it.slot, 1.0, it) if isinstance(it, OpenAngle) else it for it in gate.values]
        kinds = [(gate.kind, 0)] if len(own) == 1 else [(GateKind.PHASE, 2), (GateKind.RY, 0), (GateKind.PHASE, 1)]
        for kind, place in kinds:
            yield from self._narrowed(gate._replace(kind=kind, values=cast(Any, (own[place],))))

    def _narrowed(self, gate: Gate) -> Iterator[Gate]:
        """A generator has a term for each subset of the controls, so a few fixed gates take those over."""
        kind, targets, (angle,), ones, zeros = cast(Any, gate)
        if kind in _PHASES:
            ones, zeros = ones + targets, zeros
            while len(ones + zeros) > self._widest and isinstance(angle, OpenAngle):
                qubit, own = (ones[-1], angle) if ones else (zeros[-1], -angle)
                ones, zeros, angle = ones[:-1], zeros if ones else zeros[:-1], angle / 2
                yield from self._narrowed(Gate(GateKind.RZ, (qubit,), cast(Any, (own,)), ones, zeros))
            if ones or zeros:
                yield Gate(GateKind.PHASE if ones else GateKind.GLOBAL_PHASE, ones[-1:], (angle,), ones[:-1], zeros)
        elif len(targets + ones + zeros) > self._widest and isinstance(angle, OpenAngle):
            reversing = GateKind.Z if (PRIMITIVES[kind].axis or "")[0] == "X" else GateKind.X
            for half in (angle / 2, -angle / 2):
                yield Gate(kind, targets, cast(Any, (half,)))
                yield Gate(reversing, targets[:1], (), ones, zeros)
        else:
            yield gate
