"""Walks a circuit and writes Stim's text for it."""

from collections.abc import Iterator
from typing import NamedTuple

from qlockstep.circuit.clifford.gates import NotCliffordError, gate_recipe, state_recipe
from qlockstep.circuit.clifford.parities import MAX_TABLE_BITS, ONE, Parity, ParityMemory, fitted
from qlockstep.circuit.limits import MAX_GATES
from qlockstep.circuit.model import Block, Circuit, Gates, If, Instruction, Measure, Prepare, Reset, Store, Switch

# Conditions on the values of a register may be no parities one by one, and yet be parities together.
_MAX_JOINED_CONDITIONS = 64
_NO_PARITY = "depends on measurements through more than their parity"


class Translation(NamedTuple):
    """`text` ends with a detector for each of `key_bits`: the clbits of a key, from left to right."""

    text: str
    key_bits: list[Parity]


def translate(circuit: Circuit) -> Translation:
    """Raises NotCliffordError, with the reason, for a circuit that Pauli frames cannot follow exactly."""
    writer = _Writer()
    try:
        writer.block(circuit.body)
    except RecursionError:
        raise NotCliffordError("a classical expression is nested too deeply") from None
    key_bits = [writer.memory[clbit] for group in circuit.key_groups for clbit in group]
    writer.lines += (" ".join(["DETECTOR", *writer.records(parity)]) for parity in key_bits)
    return Translation("\n".join(writer.lines), key_bits)


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.memory = ParityMemory()
        self._measurements = 0
        self._terms = 0

    def records(self, parity: Parity) -> list[str]:
        self._count_terms(parity)
        return [f"rec[{index - self._measurements}]" for index in sorted(parity - {ONE})]

    def block(self, block: Block) -> None:
        instructions = iter(block)
        for instruction in instructions:
            match instruction:
                case Gates():
                    for gate in instruction.gates:
                        self.lines.append(
                            gate_recipe(gate).text.format(*gate.targets, *gate.controls, *gate.open_controls)
                        )
                case Measure():
                    self.lines.append(f"M {instruction.qubit}")
                    self.memory.clbits[instruction.clbit] = frozenset({self._measurements})
                    self._measurements += 1
                case Reset():
                    self.lines.append(f"R {instruction.qubit}")
                case Prepare():
                    self.lines.append(state_recipe(instruction.amplitudes).text.format(*instruction.qubits))
                case Store():
                    self._store(instruction)
                case If() | Switch():
                    self._conditional(instruction, instructions)
                case _:
                    raise NotCliffordError("a loop depends on measurements")

    def _store(self, store: Store) -> None:
        bits = self.memory.of_value(store.value, len(store.clbits))
        if bits is None:
            raise NotCliffordError(f"a stored value {_NO_PARITY}")
        for clbit, parity in zip(store.clbits, bits, strict=True):
            self._count_terms(parity)
            self.memory.clbits[clbit] = parity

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
        feedback = _Feedback(first)
        while (flips := feedback.flips(self.memory)) is None:
            further = next(following, None)
            if not isinstance(further, If | Switch) or not feedback.has_room(self.memory):
                raise NotCliffordError(f"a condition {_NO_PARITY}")
            feedback.add(further)
        qubits = list(feedback.places)
        for place, parity in sorted(flips.items()):
            pauli, qubit = "XZ"[place % 2], qubits[place // 2]
            self.lines += (f"C{pauli} {record} {qubit}" for record in self.records(parity))
            if ONE in parity:
                self.lines.append(f"{pauli} {qubit}")


class _Feedback:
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
        if isinstance(conditional, If):
            selector, blocks = conditional.condition, [conditional.then, conditional.otherwise]
        else:
            selector, blocks = conditional.value, [*conditional.cases.values(), conditional.default]
        self._clbits.update(selector.clbits)
        for instruction in {id(instruction): instruction for block in blocks for instruction in block}.values():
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
            if (paulis := gate_recipe(gate).paulis) is None:
                raise complaint
            for qubit, bits in zip(gate.targets + gate.controls + gate.open_controls, paulis, strict=True):
                product ^= bits << 2 * self.places.setdefault(qubit, len(self.places))
        return product


def _chosen(conditional: If | Switch, memory: int) -> Block:
    if isinstance(conditional, If):
        return conditional.then if conditional.condition.evaluate(memory) else conditional.otherwise
    return conditional.cases.get(conditional.value.evaluate(memory), conditional.default)
