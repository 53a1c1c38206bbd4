"""Which qubits a circuit's gates join, and by how many ebits at most. An ebit can double a bond."""

from collections import Counter
from collections.abc import Sequence

from qlockstep.circuit import exponential
from qlockstep.circuit.channels import PauliMixture
from qlockstep.circuit.gate_table import PRIMITIVES
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.model import Block, For, Gates, If, Prepare, Switch, While

MAX_MATRIX_TARGETS = exponential.MAX_QUBITS
MAX_TABLE_QUBITS = 20
# Stands for any number of turns: no bond that fits in memory has as many ebits.
_TURNS_OF_A_LOOP = 64
_MOST_EBITS_ON_A_PAIR = 2
_ROTATIONS = frozenset(kind for kind, primitive in PRIMITIVES.items() if primitive.axis)

Wires = tuple[int, ...]


class UnfitGateError(Exception):
    """Its message is the reason for a refusal."""


class Links:
    """A wire is named by the qubit that starts on it. If it `relabels`, a swap moves two qubits to each other's wires.

    Attributes:
        ebits, blocks: For each set of wires, ascending. Gates on one pair with no others between them are one block.
        widest: The most ebits of one block.
        may_relabel: Whether there are swaps, and all run on every path.
    """

    def __init__(self, body: Block, relabels: bool) -> None:
        self.relabels = relabels
        self.ebits: Counter[Wires] = Counter()
        self.blocks: Counter[Wires] = Counter()
        self.widest: dict[Wires, int] = {}
        self._moved: dict[int, int] = {}
        # For each wire, the ebits so far of its last block, in a list that the block's wires share.
        self._latest: dict[int, list[int]] = {}
        self._swap_depths: set[int] = set()
        self._add_block(body, 0, 1)
        self.may_relabel = self._swap_depths == {0}

    def _add_block(self, block: Block, depth: int, turns: int) -> None:
        for instruction in block:
            inner: Sequence[Block] = ()
            match instruction:
                case Gates():
                    for gate in instruction.gates:
                        if len(gate.targets) > 1 or gate.controls or gate.open_controls:
                            self._add_gate(gate, depth, turns)
                case Prepare():
                    _check_table("a state that is given by its amplitudes", len(instruction.qubits))
                    self._add(instruction.qubits, len(instruction.qubits) // 2, turns)
                case If() | Switch():
                    inner = instruction.blocks
                case For():
                    inner = instruction.iterations
                case While():
                    inner = (instruction.body,)
            for own in inner:
                self._latest.clear()
                self._add_block(own, depth + 1, _TURNS_OF_A_LOOP if isinstance(instruction, While) else turns)
                self._latest.clear()

    def _add_gate(self, gate: Gate, depth: int, turns: int) -> None:
        kind, targets, _, controls, open_controls = gate
        qubits = targets + controls + open_controls
        if kind == GateKind.SWAP and qubits == targets:
            self._swap_depths.add(depth)
            if self.relabels:
                first, second = (self._moved.get(qubit, qubit) for qubit in targets)
                self._moved |= {targets[0]: second, targets[1]: first}
                return
        if kind != GateKind.CHANNEL or not isinstance(channel_in(gate), PauliMixture):
            self._add(qubits, _ebits_of_targets(kind, len(targets)) + (qubits != targets), turns)

    def _add(self, qubits: Wires, ebits: int, turns: int) -> None:
        if len(qubits) < 2:
            return
        wires = tuple(sorted(map(self._moved.get, qubits, qubits) if self._moved else qubits))
        block = self._latest.get(wires[0])
        if len(wires) > 2:
            for wire in wires:
                self._latest.pop(wire, None)
            block = None
        if block is None or block is not self._latest.get(wires[1]):
            block = [0]
            self.blocks[wires] += 1
        if len(wires) == 2:
            self._latest[wires[0]] = self._latest[wires[1]] = block
            ebits = min(ebits, _MOST_EBITS_ON_A_PAIR - block[0])
        block[0] += ebits
        self.ebits[wires] += ebits * turns
        if block[0] > self.widest.get(wires, 0):
            self.widest[wires] = block[0]


def _ebits_of_targets(kind: GateKind, targets: int) -> int:
    if targets < 2:
        return 0
    if kind == GateKind.EVOLUTION:
        raise UnfitGateError(
            f"an exact evolution on {targets:,} qubits is too wide for it, so pass evolution='formula'"
        )
    if kind == GateKind.DIAGONAL:
        _check_table("a diagonal gate", targets)
    elif targets > MAX_MATRIX_TARGETS:
        raise UnfitGateError(f"it takes a matrix on at most {MAX_MATRIX_TARGETS} qubits, not {targets}")
    return targets // 2 * (1 if kind == GateKind.DIAGONAL or kind in _ROTATIONS else 2)


def _check_table(what: str, qubits: int) -> None:
    if qubits > MAX_TABLE_QUBITS:
        raise UnfitGateError(f"it takes {what} on at most {MAX_TABLE_QUBITS} qubits, not {qubits}")
