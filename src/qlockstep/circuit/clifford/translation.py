"""Walks a circuit, and follows its clbits as parities of the record."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, assert_never

from qlockstep.circuit import model
from qlockstep.circuit.channels import Channel
from qlockstep.circuit.clifford import noise
from qlockstep.circuit.clifford.gates import NotCliffordError, Recipe, gate_recipe, is_open, pauli_layer, state_recipe
from qlockstep.circuit.clifford.noise import Flips
from qlockstep.circuit.clifford.parities import MAX_TABLE_BITS, ONE, ZERO, Parity, ParityMemory, fitted
from qlockstep.circuit.clifford.rotations import described, gate_as_rotations, true_rotations
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.limits import MAX_GATES
from qlockstep.circuit.model import Block, Circuit, Gates, If, Instruction, Store, Switch
from qlockstep.circuit.record import (
    CliffordLayer,
    Detector,
    Feedback,
    MeasurePaulis,
    PauliChannel,
    PauliProduct,
    RecordBlock,
    RecordInstruction,
    ResetPaulis,
    on_one_qubit,
)
from qlockstep.circuit.rewrites import final_measurements
from qlockstep.circuit.saves import Save

# Conditions on the values of a register may be no parities one by one, and yet be parities together.
_MAX_JOINED_CONDITIONS = 64
_NO_PARITY = "depends on measurements through more than their parity"


class Translation(NamedTuple):
    """`body` ends with a detector for each of `key_bits`: the clbits of a key, from left to right.

    A misreading that favours one value is no parity. If there is any, there are three `planes` of such bits, each
    filled up to whole bytes: the true values, whether a 0 is misread, and whether a 1 is.
    """

    body: RecordBlock
    key_bits: list[Parity]
    planes: int = 1


def translate(circuit: Circuit, rotations: bool = False) -> Translation:
    """Raises NotCliffordError, with the reason, for a circuit that Pauli frames cannot follow exactly.

    With `rotations`, a non-Clifford gate that no measurement controls becomes rotations about Pauli products.
    """
    has_misreading = model.Misread in map(type, circuit.body)
    writer = _written(circuit.body, final_measurements(circuit.body) if has_misreading else (), rotations)
    clbits = [clbit for group in circuit.key_groups for clbit in group]
    planes = [[writer.memory[clbit] for clbit in clbits]]
    if writer.misread:
        planes += ([writer.coin(writer.misread.get(clbit, (0, 0))[value]) for clbit in clbits] for value in (0, 1))
        planes = [plane + [ZERO] * (-len(clbits) % 8) for plane in planes]
    key_bits = [bit for plane in planes for bit in plane]
    return Translation((*writer.body, *map(Detector, map(writer.lookbacks, key_bits))), key_bits, len(planes))


def translate_without_keys(body: Block, rotations: bool = False) -> RecordBlock:
    """What the block does to the qubits. It raises as `translate` does."""
    return tuple(_written(body, (), rotations).body)


def is_ruled_out(body: Block) -> bool:
    """Whether a gate or a channel outside control flow keeps it from being translated, whatever its open angles are."""
    gates = (gate for instruction in body if isinstance(instruction, Gates) for gate in instruction.gates)
    try:
        for gate in gates:
            if gate.kind == GateKind.CHANNEL:
                noise.as_paulis(channel_in(gate), gate.targets)
            elif not is_open(gate):
                gate_recipe(gate)
    except NotCliffordError:
        return True
    return False


def _written(body: Block, final: Collection[int], rotations: bool) -> "_Writer":
    writer = _Writer(rotations)
    try:
        writer.block(body, final)
    except RecursionError:
        raise NotCliffordError("a classical expression is nested too deeply") from None
    if not rotations and (first := next(true_rotations(tuple(writer.body)), None)):
        raise NotCliffordError(f"{described(first[0])} is not a Clifford gate")
    return writer


class _Writer:
    """Equal operations in a row join the last layer, whose list stays open for them."""

    def __init__(self, rotations: bool) -> None:
        self._has_rotations = rotations
        self.body: list[RecordInstruction] = []
        self.memory = ParityMemory()
        # For the clbits that are only read at the end.
        self.misread: dict[int, Flips] = {}
        self._measurements = 0
        self._terms = 0
        self._open_kind: object = None
        self._open_list: list[Any] = []

    def lookbacks(self, parity: Parity) -> list[int]:
        self._count_terms(parity)
        return [self._measurements - index for index in sorted(parity - {ONE})]

    def coin(self, chance: float) -> Parity:
        """A result that is 1 by chance alone."""
        if not chance:
            return ZERO
        self._add(MeasurePaulis([PauliProduct(())], min(chance, 1.0)))
        self._measurements += 1
        return frozenset({self._measurements - 1})

    def block(self, block: Block, final: Collection[int] = ()) -> None:
        numbered = enumerate(block)
        for index, instruction in numbered:
            if isinstance(instruction, RecordInstruction):
                self._add(instruction)
                continue
            match instruction:
                case Gates():
                    for gate in instruction.gates:
                        if gate.kind == GateKind.CHANNEL:
                            self._channel(channel_in(gate), gate.targets)
                        else:
                            self._gate(gate)
                case model.Measure():
                    if isinstance(instruction, model.NoisyMeasure):
                        self._channel(instruction.channel, (instruction.qubit,))
                    self.misread.pop(instruction.clbit, None)
                    self._layer_of(MeasurePaulis).append(on_one_qubit(instruction.qubit, "Z"))
                    self.memory.clbits[instruction.clbit] = frozenset({self._measurements})
                    self._measurements += 1
                case model.Misread():
                    self._misread(instruction, index in final)
                case model.Reset():
                    self._layer_of(ResetPaulis).append(on_one_qubit(instruction.qubit, "Z"))
                case model.Prepare():
                    self._follow(state_recipe(instruction.amplitudes), instruction.qubits)
                case Store():
                    self._store(instruction)
                case If() | Switch():
                    self._conditional(instruction, (later for _, later in numbered))
                case model.While() | model.For() | model.Break() | model.Continue():
                    raise NotCliffordError("a loop depends on measurements")
                case model.PrepareMixed() | model.Restart() | Save():
                    raise NotCliffordError("it sets or saves the state")
                case _:
                    assert_never(instruction)

    def _gate(self, gate: Gate) -> None:
        try:
            self._follow(gate_recipe(gate), gate.targets + gate.controls + gate.open_controls)
        except NotCliffordError:
            if not self._has_rotations:
                raise
            for rotations in gate_as_rotations(gate):
                self._add(rotations)

    def _follow(self, recipe: Recipe, qubits: Sequence[int]) -> None:
        for layer in recipe.layers:
            self._layer_of(CliffordLayer, layer.gate).extend(map(qubits.__getitem__, layer.qubits))

    def _channel(self, channel: Channel, qubits: tuple[int, ...]) -> None:
        mixture = noise.as_paulis(channel, qubits)
        if len(qubits) <= 2:
            self._add(PauliChannel(qubits, len(qubits), noise.listed_probabilities(mixture)))
        else:
            for error in noise.correlated_errors(mixture, qubits):
                self._add(error)

    def _misread(self, misread: model.Misread, is_final: bool) -> None:
        clbit = misread.clbits[0]
        up, down = noise.flips_after(self.misread.pop(clbit, (0, 0)), misread)
        if up == down:
            self.memory.clbits[clbit] = self.memory[clbit] ^ self.coin(up)
        elif is_final:
            self.misread[clbit] = up, down
        else:
            raise NotCliffordError("a clbit that is used later is misread more often as one value than as the other")

    def _layer_of(self, *kind: Any) -> list[Any]:
        """Takes the class of a layer, and its arguments before the list."""
        if kind != self._open_kind:
            self._open_list = []
            self._add(kind[0](*kind[1:], self._open_list))
            self._open_kind = kind
        return self._open_list

    def _add(self, instruction: RecordInstruction) -> None:
        self.body.append(instruction)
        self._open_kind = None

    def _store(self, store: Store) -> None:
        bits = self.memory.of_value(store.value, len(store.clbits))
        if bits is None:
            raise NotCliffordError(f"a stored value {_NO_PARITY}")
        for clbit, parity in zip(store.clbits, bits, strict=True):
            self._count_terms(parity)
            self.memory.clbits[clbit] = parity
            self.misread.pop(clbit, None)

    def _count_terms(self, parity: Parity) -> None:
        """A running parity has a term more at each step, so these can grow with the square of the circuit."""
        self._terms += len(parity)
        if self._terms > MAX_GATES:
            raise NotCliffordError(f"its parities of measurements have more than {MAX_GATES:,} terms")

    def _conditional(self, first: If | Switch, following: Iterator[Instruction]) -> None:
        selector = first.condition if isinstance(first, If) else first.value
        if not self.memory.unknown(selector.clbits):
            self.block(_chosen(first, self.memory.known(selector.clbits)))
            return
        joined = _Conditionals(first)
        while (flips := joined.flips(self.memory)) is None:
            further = next(following, None)
            if not isinstance(further, If | Switch) or not joined.has_room(self.memory):
                raise NotCliffordError(f"a condition {_NO_PARITY}")
            joined.add(further)
        qubits = list(joined.places)
        for place, parity in sorted(flips.items()):
            pauli, qubit = "XZ"[place % 2], qubits[place // 2]
            for lookback in self.lookbacks(parity):
                self._add(Feedback(lookback, on_one_qubit(qubit, pauli)))
            if ONE in parity:
                self._add(pauli_layer(pauli, [qubit]))


class _Conditionals:
    """Conditionals that hold only Paulis. Bits 2 i and 2 i + 1 of a product are X and Z on the qubit at place i."""

    def __init__(self, first: If | Switch) -> None:
        self.places: dict[int, int] = {}
        self._block: Block = ()
        self._clbits: set[int] = set()
        self._is_flat = True
        self._products: dict[int, int] = {}
        self.add(first)

    def add(self, conditional: If | Switch) -> None:
        self._block += (conditional,)
        self._scan(conditional)

    def has_room(self, memory: ParityMemory) -> bool:
        return len(self._block) < _MAX_JOINED_CONDITIONS and len(memory.unknown(self._clbits)) <= MAX_TABLE_BITS

    def flips(self, memory: ParityMemory) -> dict[int, Parity] | None:
        """When each bit of the product is set, if those are all parities."""
        first, *others = self._block
        if (
            isinstance(first, If)
            and self._is_flat
            and not others
            and (test := memory.of_bit(first.condition)) is not None
        ):
            then, otherwise = self._paulis(first.then, 0), self._paulis(first.otherwise, 0)
            return fitted(lambda bits: then if bits[0] else otherwise, [test])
        return memory.of_function(lambda values: self._paulis(self._block, values), self._clbits)

    def _paulis(self, block: Block, values: int) -> int:
        product = 0
        for it in block:
            product ^= (
                self._paulis(_chosen(it, values), values) if isinstance(it, If | Switch) else self._products[id(it)]
            )
        return product

    def _scan(self, conditional: If | Switch) -> None:
        selector = conditional.condition if isinstance(conditional, If) else conditional.value
        self._clbits.update(selector.clbits)
        for instruction in {id(it): it for block in conditional.blocks for it in block}.values():
            if isinstance(instruction, If | Switch):
                self._is_flat = False
                self._scan(instruction)
            else:
                self._products[id(instruction)] = self._product(instruction)

    def _product(self, instruction: Instruction) -> int:
        complaint = NotCliffordError("a measurement controls something other than Pauli gates")
        if not isinstance(instruction, Gates):
            raise complaint
        product = 0
        for gate in instruction.gates:
            if gate.kind == GateKind.CHANNEL:
                raise NotCliffordError("a measurement controls noise")
            if (paulis := gate_recipe(gate).paulis) is None:
                raise complaint
            for qubit, bits in zip(gate.targets + gate.controls + gate.open_controls, paulis, strict=True):
                product ^= bits << 2 * self.places.setdefault(qubit, len(self.places))
        return product


def _chosen(conditional: If | Switch, memory: int) -> Block:
    if isinstance(conditional, If):
        return conditional.then if conditional.condition.evaluate(memory) else conditional.otherwise
    return conditional.cases.get(conditional.value.evaluate(memory), conditional.default)
