"""Lays a circuit out as a flat list of steps on the state's positions."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import assert_never, cast

from qlockstep.circuit.classical import Expression
from qlockstep.circuit.model import (
    Block,
    Break,
    Continue,
    For,
    Gates,
    If,
    Measure,
    Misread,
    Prepare,
    PrepareMixed,
    Reset,
    Restart,
    Store,
    Switch,
    While,
)
from qlockstep.circuit.record import RecordInstruction
from qlockstep.circuit.rewrites import drop_fresh_resets, drop_unmeasured_tail, final_measurements, hoist_gates
from qlockstep.circuit.saves import Save
from qlockstep.engines.branching.loops import useful_turns, written_condition_bits
from qlockstep.engines.branching.steps import (
    Choose,
    EnterLoop,
    Jump,
    MeasureQubit,
    MisreadBits,
    NoisyStep,
    PrepareQubits,
    RepeatLoop,
    ResetQubit,
    RunGates,
    SavingStep,
    Step,
    StoreBits,
)


def schedule(body: Block, active: Sequence[int], counts_only: bool, has_final_measurements: bool) -> list[Step]:
    """For a circuit without noise. `active` lists the circuit's qubit at each position."""
    return cast(list[Step], noisy_schedule(body, active, counts_only, has_final_measurements))


def noisy_schedule(
    body: Block, active: Sequence[int], counts_only: bool, has_final_measurements: bool
) -> list[NoisyStep]:
    """The channels of measurements must stand before them, as gates."""
    if len(body) == 1 and isinstance(run := body[0], Gates) and not counts_only and len(run.qubits) == len(active):
        return [RunGates(run.gates, (1 << len(active)) - 1)]
    body = hoist_gates(drop_fresh_resets(body))
    if counts_only:
        body = drop_unmeasured_tail(body)
    layout = _Layout({qubit: position for position, qubit in enumerate(active)})
    layout.add_block(body, final_measurements(body) if has_final_measurements else ())
    return cast(list[NoisyStep], layout.steps)


def saving_schedule(body: Block, active: Sequence[int]) -> list[SavingStep]:
    """The same for a circuit with saves. No measurement is marked as final."""
    layout = _Layout({qubit: position for position, qubit in enumerate(active)})
    layout.add_block(hoist_gates(body))
    return layout.steps


def jump_targets(steps: Sequence[NoisyStep]) -> set[int]:
    targets = set[int]()
    for step in steps:
        if isinstance(step, Choose):
            targets.update((*step.targets.values(), step.default))
        elif isinstance(step, Jump | RepeatLoop):
            targets.add(step.target if isinstance(step, Jump) else step.exit)
    return targets


def final_steps(steps: Sequence[NoisyStep]) -> set[int]:
    """Those that can wait for the end, since nothing that cannot wait writes their clbits later."""
    final, written = set(), set[int]()
    for index, step in reversed(list(enumerate(steps))):
        if isinstance(step, StoreBits):
            written.update(step.store.clbits)
        elif isinstance(step, MeasureQubit | MisreadBits):
            clbits = (step.clbit,) if isinstance(step, MeasureQubit) else step.misread.clbits
            if step.final and written.isdisjoint(clbits):
                final.add(index)
            else:
                written.update(clbits)
    return final


@dataclass(slots=True)
class _LoopExits:
    """One jump serves every `Break` of a loop, and one every `Continue`; their targets are set once known."""

    leave: Jump = field(default_factory=Jump)
    next_turn: Jump = field(default_factory=Jump)


class _Layout:
    def __init__(self, positions: Mapping[int, int]) -> None:
        self.steps: list[SavingStep] = []
        self._positions = positions
        self._bits = {qubit: 1 << position for qubit, position in positions.items()}
        self._loops: list[_LoopExits] = []

    def add_block(self, block: Block, final: Collection[int] = ()) -> None:
        add = self.steps.append
        for index, instruction in enumerate(block):
            assert not isinstance(instruction, RecordInstruction), "refusal_of keeps these out"
            match instruction:
                case Measure():
                    add(MeasureQubit(self._bits.get(instruction.qubit, 0), instruction.clbit, index in final))
                case Gates():
                    add(RunGates(instruction.gates, self._mask(instruction.qubits)))
                case Misread():
                    add(MisreadBits(instruction, index in final))
                case Reset():
                    add(ResetQubit(self._bits.get(instruction.qubit, 0)))
                case Prepare():
                    positions = [self._positions[qubit] for qubit in instruction.qubits]
                    add(PrepareQubits(positions, instruction.amplitudes, self._mask(instruction.qubits)))
                case Store():
                    add(StoreBits(instruction, instruction.value.clbits))
                case If():
                    self._add_choice(instruction.condition, {0: instruction.otherwise}, instruction.then)
                case Switch():
                    self._add_choice(instruction.value, instruction.cases, instruction.default)
                case While():
                    self._add_while(instruction)
                case For():
                    self._add_for(instruction)
                case Break():
                    add(self._loops[-1].leave)
                case Continue():
                    add(self._loops[-1].next_turn)
                case Save() | Restart() | PrepareMixed():
                    add(instruction)
                case _:
                    assert_never(instruction)

    def _mask(self, qubits: Iterable[int]) -> int:
        return sum(map(self._bits.__getitem__, qubits))

    def _add_choice(self, value: Expression, cases: Mapping[int, Block], default: Block) -> None:
        choice = Choose(value, value.clbits)
        end = Jump()
        self.steps.append(choice)
        starts = {}
        for block in (default, *cases.values()):
            if id(block) not in starts:
                starts[id(block)] = len(self.steps)
                self.add_block(hoist_gates(block))
                self.steps.append(end)
        choice.targets = {label: starts[id(block)] for label, block in cases.items()}
        choice.default = starts[id(default)]
        end.target = len(self.steps)

    def _add_while(self, loop: While) -> None:
        self.steps.append(EnterLoop(loop))
        exits = _LoopExits(next_turn=Jump(len(self.steps)))
        repeat = RepeatLoop(loop, loop.condition.clbits, useful_turns(loop), written_condition_bits(loop))
        self.steps.append(repeat)
        self._add_turn(loop.body, exits)
        self.steps.append(exits.next_turn)
        repeat.exit = exits.leave.target = len(self.steps)

    def _add_for(self, loop: For) -> None:
        leave = Jump()
        for body in loop.iterations:
            exits = _LoopExits(leave)
            self._add_turn(body, exits)
            exits.next_turn.target = len(self.steps)
        leave.target = len(self.steps)

    def _add_turn(self, body: Block, exits: _LoopExits) -> None:
        self._loops.append(exits)
        self.add_block(hoist_gates(body))
        self._loops.pop()
