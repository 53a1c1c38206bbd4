"""Turns a block into guarded operations. A reset or a write that always happens starts a new wire."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, assert_never

import numpy as np

from qlockstep.circuit import model
from qlockstep.circuit.channels import RESET
from qlockstep.circuit.classical import Expression
from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.gates import Gate, GateKind, channel_gate
from qlockstep.circuit.model import Block
from qlockstep.circuit.modifiers import moved
from qlockstep.circuit.record import RecordInstruction
from qlockstep.circuit.saves import Save
from qlockstep.engines.density.operations import SET_TO, Guard, Loop, Measuring, Operation
from qlockstep.errors import CircuitError

# An expression is tried on every value of the clbits that it reads.
MAX_READ_CLBITS = 12
MAX_CHANNEL_QUBITS = 10


class TooWideError(Exception):
    pass


class _Flags(NamedTuple):
    """The wires of a loop: it has not been left, and the rest of this turn is passed over."""

    running: int
    skipping: int


class _Table(NamedTuple):
    """Bit i of an index of `values` is the value of `wires[i]`."""

    wires: Sequence[int]
    values: Sequence[int]

    def mapped(self, function: Callable[[int], int]) -> "_Table":
        return _Table(self.wires, list(map(function, self.values)))

    def guards(self, wanted: int) -> Iterator[Guard]:
        """Exactly one of them holds wherever the table has this value."""
        if len(set(self.values)) == 1:
            yield from [()] * (self.values[0] == wanted)
            return
        *others, last = self.wires
        halves = self.values[: len(self.values) // 2], self.values[len(self.values) // 2 :]
        low, high = ([value == wanted for value in half] for half in halves)
        if low == high:
            yield from _Table(others, low).guards(True)
            return
        for bit, half in enumerate((low, high)):
            yield from ((*guard, (last, bit)) for guard in _Table(others, half).guards(True))


class _Qubits(dict[int, int]):
    """The wire of each qubit that has been used. The first has the qubit's own number, so most gates stay as is."""

    def __init__(self, num_qubits: int) -> None:
        self._unused, self._ended = count(num_qubits), set[int]()

    def __missing__(self, qubit: int) -> int:
        return self.setdefault(qubit, next(self._unused) if qubit in self._ended else qubit)

    def end(self, qubit: int) -> None:
        if self.pop(qubit, None) is not None:
            self._ended.add(qubit)


class Flattener:
    """A clbit has a wire in `clbits`, or else its value in `known`."""

    def __init__(self, num_qubits: int) -> None:
        self.operations: list[Operation] = []
        self.qubits = _Qubits(num_qubits)
        self.clbits: dict[int, int] = {}
        self.known = 0
        self.new_wires = count(-1, -1)
        self._loops: list[_Flags] = []

    def block(self, block: Block, guard: Guard = ()) -> None:
        for instruction in block:
            assert not isinstance(instruction, RecordInstruction | model.Restart | Save), "refusal_of keeps these out"
            match instruction:
                case model.Gates():
                    self._gates(instruction.gates, guard)
                case model.Measure():
                    self._measure(instruction, guard)
                case model.Misread():
                    wires = tuple(map(self._wire_of, instruction.clbits))
                    self._add(np.ascontiguousarray(instruction.probabilities.T), wires, guard)
                case model.Reset():
                    if not guard:
                        self.qubits.end(instruction.qubit)
                    elif instruction.qubit in self.qubits:
                        self._add(RESET, (self.qubits[instruction.qubit],), guard)
                case model.Prepare() | model.PrepareMixed():
                    wires = tuple(map(self.qubits.__getitem__, instruction.qubits))
                    self._add(replace(instruction, qubits=wires), wires, guard)
                case model.Store():
                    self._store(instruction, guard)
                case model.If():
                    self._choose(instruction.condition, {0: instruction.otherwise}, instruction.then, guard)
                case model.Switch():
                    self._choose(instruction.value, instruction.cases, instruction.default, guard)
                case model.While():
                    self._while(instruction, guard)
                case model.For():
                    flags = self._enter_loop(guard)
                    for body in instruction.iterations:
                        self._turn(body, flags)
                case model.Break():
                    self._set(self._loops[-1].running, 0, guard)
                case model.Continue():
                    self._set(self._loops[-1].skipping, 1, guard)
                case _:
                    assert_never(instruction)

    def _add(self, action: Any, changed: tuple[int, ...], guard: Guard) -> None:
        wires = changed + tuple(wire for wire, _ in guard) if guard else changed
        self.operations.append(Operation(action, changed, guard, wires))

    def _gates(self, gates: list[Gate], guard: Guard) -> None:
        wire_of = self.qubits.__getitem__
        for gate in gates:
            if qubits := gate.targets + gate.controls + gate.open_controls:
                if len(qubits) > MAX_CHANNEL_QUBITS and gate.kind == GateKind.CHANNEL:
                    raise TooWideError(f"a channel has more than {MAX_CHANNEL_QUBITS} qubits")
                wires = tuple(map(wire_of, qubits))
                self._add(gate if wires == qubits else moved([gate], self.qubits)[0], wires, guard)

    def _measure(self, measure: model.Measure, guard: Guard) -> None:
        if isinstance(measure, model.NoisyMeasure):
            self._gates([channel_gate(measure.channel, (measure.qubit,))], guard)
        if measure.qubit not in self.qubits:
            self._write(measure.clbit, 0, guard)
            return
        if not guard:
            self._write(measure.clbit, 0, ())
        wires = self.qubits[measure.qubit], self._wire_of(measure.clbit)
        self._add(Measuring(*wires), wires, guard)

    def _wire_of(self, clbit: int) -> int:
        if clbit not in self.clbits:
            self.clbits[clbit] = next(self.new_wires)
            if self.known >> clbit & 1:
                self.known ^= 1 << clbit
                self._set(self.clbits[clbit], 1, ())
        return self.clbits[clbit]

    def _set(self, wire: int, value: int, guard: Guard) -> None:
        if (wire, value) not in guard:
            self._add(SET_TO[value], (wire,), tuple(test for test in guard if test[0] != wire))

    def _write(self, clbit: int, value: int, guard: Guard) -> None:
        if guard:
            self._set(self._wire_of(clbit), value, guard)
        else:
            self.clbits.pop(clbit, None)
            self.known = self.known & ~(1 << clbit) | value << clbit

    def _table(self, expression: Expression, guard: Guard) -> _Table:
        fixed, memories, wires = dict(guard), [self.known], list[int]()
        for clbit in sorted(self.clbits.keys() & set(expression.clbits)):
            if (wire := self.clbits[clbit]) in fixed:
                memories = [memory | fixed[wire] << clbit for memory in memories]
            elif len(wires) == MAX_READ_CLBITS:
                raise TooWideError(f"an expression reads more than {MAX_READ_CLBITS} outcomes")
            else:
                wires.append(wire)
                memories += [memory | 1 << clbit for memory in memories]
        try:
            return _Table(wires, list(map(expression.evaluate, memories)))
        except CircuitError as error:
            raise TooWideError(f"for some outcomes, {error.reason.rstrip('.')}") from None

    def _flag(self, guards: Sequence[Guard]) -> int:
        """A new wire, which is 1 where one of the guards holds."""
        wire = next(self.new_wires)
        for guard in guards:
            self._set(wire, 1, guard)
        return wire

    def _store(self, store: model.Store, guard: Guard) -> None:
        table = self._table(store.value, guard)
        ones = [list(table.mapped((1 << place).__and__).guards(1 << place)) for place in range(len(store.clbits))]
        # The value may read the clbits that it goes to, so all its bits are found first.
        flags = [self._flag(guards) if any(guards) else None for guards in ones]
        for clbit, guards, flag in zip(store.clbits, ones, flags, strict=True):
            self._write(clbit, len(guards) if flag is None else 0, guard)
            if flag is not None and guard:
                self._set(self.clbits[clbit], 1, (*guard, (flag, 1)))
            elif flag is not None:
                self.clbits[clbit] = flag

    def _choose(self, value: Expression, cases: dict[int, Block], default: Block, guard: Guard) -> None:
        blocks = {id(block): block for block in (*cases.values(), default) if block}
        table = self._table(value, guard).mapped(lambda label: id(cases.get(label, default)))
        written = {self.clbits.get(clbit) for block in blocks.values() for clbit in footprint(block).written}
        chosen = []
        for key, block in blocks.items():
            guards = list(table.guards(key))
            if len(guards) == 1 and written.isdisjoint(wire for wire, _ in guards[0]):
                chosen.append((block, guards[0]))
            elif guards:
                chosen.append((block, ((self._flag(guards), 1),)))
        for block, own in chosen:
            self.block(block, guard + own)

    def _enter_loop(self, guard: Guard) -> _Flags:
        return _Flags(self._flag([guard]), next(self.new_wires))

    def _turn(self, body: Block, flags: _Flags) -> None:
        may_skip = model.Continue in footprint(body).kinds
        self._loops.append(flags)
        self.block(body, ((flags.running, 1), *[(flags.skipping, 0)] * may_skip))
        self._loops.pop()
        if may_skip:
            self._set(flags.skipping, 0, ())

    def _while(self, loop: model.While, guard: Guard) -> None:
        def test() -> None:
            for failing in self._table(loop.condition, ()).mapped(bool).guards(False):
                self._set(flags.running, 0, failing)

        flags, used = self._enter_loop(guard), footprint(loop.body)
        test()
        # Every turn is the same operations, so what the body may change needs its wire beforehand.
        lasting = {flags.running, *map(self._wire_of, sorted(used.written))}
        lasting.update(map(self.qubits.__getitem__, sorted(used.driven)))
        lasting.update(self.qubits.values(), self.clbits.values())
        outer, self.operations = self.operations, []
        self._turn(loop.body, flags)
        test()
        body, self.operations = self.operations, outer
        wires = lasting.intersection(wire for operation in body for wire in operation.wires) | {flags.running}
        self._add(Loop(body, flags.running, loop), tuple(sorted(wires)), ())
