"""Writes a circuit as a flat program. It depends on the circuit alone, and holds for all values of its open angles."""

from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import assert_never

from qlockstep.circuit.channels import Channel, PauliMixture
from qlockstep.circuit.classical import Constant, Expression
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.model import Block, Gates, Misread, Prepare
from qlockstep.circuit.noise import with_plain_measurements
from qlockstep.circuit.rewrites import preparing_gates
from qlockstep.circuit.unravelling import Unravelling, unravelled
from qlockstep.engines.branching import steps as kinds
from qlockstep.engines.branching.schedule import final_steps, jump_targets, noisy_schedule
from qlockstep.engines.branching.steps import NoisyStep
from qlockstep.engines.interface import Task
from qlockstep.engines.keys import key_columns
from qlockstep.engines.lanes.expressions import TooWideError, fits, opcodes
from qlockstep.engines.lanes.limits import are_narrow
from qlockstep.kernels import _native

_ZERO = opcodes(Constant(0))
_STEPS_AHEAD = 32


def state_program(body: Block, active: Sequence[int]) -> _native.LaneProgram:
    """For gates, preparations and final measurements, which it leaves out."""
    builder, positions = _native.LaneBuilder(len(active), 0), _positions(active)
    for instruction in body:
        if isinstance(instruction, Gates):
            builder.add_gates(instruction.gates, positions, len(active))
        elif isinstance(instruction, Prepare):
            builder.add_gates(preparing_gates(instruction), positions, len(active))
    return builder.finish()


def reversible_program(body: Block, active: Sequence[int]) -> _native.LaneProgram:
    """The same, with every step from the first open angle on unitary. Nothing has touched a qubit that is prepared."""
    builder, positions = _native.LaneBuilder(len(active), 0), _positions(active)
    preparing = [gate for it in body if isinstance(it, Prepare) for gate in preparing_gates(it)]
    builder.add_gates(preparing, positions, len(active))
    builder.add_barrier()
    builder.add_gates([gate for it in body if isinstance(it, Gates) for gate in it.gates], positions, len(active))
    return builder.finish()


def shot_program(task: Task) -> _native.LaneProgram | None:
    """None if a gate, a channel or a classical value is too wide for the kernels."""
    used, active, body = task.used, sorted(task.used.driven), task.circuit.body
    clbits = max([0, *used.written, *used.read, *key_columns(task.circuit.key_groups)]) + 1
    steps = noisy_schedule(
        with_plain_measurements(body) if used.is_noisy else body, active, True, task.has_final_measurements
    )
    try:
        return _Writer(active, -(-clbits // 64)).program(steps)
    except TooWideError:
        return None


def _positions(active: Sequence[int]) -> dict[int, int]:
    return dict(zip(active, range(len(active)), strict=True))


def _is_reset_next(qubit: int, steps: Sequence[NoisyStep], start: int) -> bool:
    """Whether every way from here resets the qubit before it is used. Doing so at once halves the state until then."""
    furthest = start
    for index, step in enumerate(steps[start : start + _STEPS_AHEAD], start):
        match step:
            case kinds.ResetQubit() if step.qubit == qubit:
                return furthest <= index
            case kinds.MeasureQubit(used) | kinds.RunGates(_, used) | kinds.PrepareQubits(_, _, used) if used & qubit:
                return False
            case kinds.Choose() | kinds.Jump() | kinds.RepeatLoop():
                if min(targets := jump_targets([step])) <= index:
                    return False
                furthest = max(furthest, *targets)
    return False


class _Writer:
    """A step's number in the schedule is its label."""

    def __init__(self, active: Sequence[int], memory_words: int) -> None:
        self._active, self._positions = active, _positions(active)
        self._out = _native.LaneBuilder(len(active), memory_words)
        self._unravelled: dict[Channel, Unravelling] = {}

    def program(self, steps: Sequence[NoisyStep]) -> _native.LaneProgram:
        out, final, targets = self._out, final_steps(steps), jump_targets(steps)
        for index, step in enumerate(steps):
            if isinstance(step, kinds.RepeatLoop):
                out.add_loop_label(index)
            elif index in targets:
                out.add_label(index)
            if index not in final:
                self._add(step, index, steps)
        out.add_label(len(steps))
        if final:
            out.add_sample()
        for step in (steps[index] for index in sorted(final)):
            if isinstance(step, kinds.MeasureQubit):
                out.add_copy(step.qubit, step.clbit)
            elif isinstance(step, kinds.MisreadBits):
                self._add_misreading(step.misread)
        return out.finish()

    def _add(self, step: NoisyStep, index: int, steps: Sequence[NoisyStep]) -> None:
        out, following = self._out, index + 1
        match step:
            case kinds.RunGates():
                self._add_gates(step.gates)
            case kinds.MeasureQubit() if step.qubit:
                out.add_measurement(
                    step.qubit.bit_length() - 1, step.clbit, _is_reset_next(step.qubit, steps, following)
                )
            case kinds.MeasureQubit():
                out.add_store(_ZERO, (step.clbit,))
            case kinds.ResetQubit():
                if step.qubit:
                    out.add_reset(step.qubit.bit_length() - 1)
            case kinds.Jump():
                # An `if` with no `else` has the same jump twice in a row.
                if step.target != following and not (step.target == following + 1 and steps[following] is step):
                    out.add_branch(_ZERO, step.target, {})
            case kinds.Choose():
                self._add_branch(step.value, step.default, step.targets)
            case kinds.RepeatLoop():
                self._add_branch(step.loop.condition, following, {0: step.exit})
                out.add_label(following)
                out.add_turn()
            case kinds.StoreBits():
                out.add_store(opcodes(step.store.value), step.store.clbits)
            case kinds.MisreadBits():
                self._add_misreading(step.misread)
            case kinds.PrepareQubits():
                qubits = tuple(map(self._active.__getitem__, step.positions))
                self._add_gates(preparing_gates(Prepare(qubits, step.amplitudes)))
            case kinds.EnterLoop():
                pass
            case _:
                assert_never(step)

    def _add_branch(self, value: Expression, default: int, targets: dict[int, int]) -> None:
        self._out.add_branch(opcodes(value), default, {case: step for case, step in targets.items() if fits(case)})

    def _add_misreading(self, misread: Misread) -> None:
        self._out.add_misreading(misread.clbits, misread.probabilities.cumsum(axis=1).ravel().tolist())

    def _add_gates(self, gates: list[Gate]) -> None:
        if not are_narrow(gates):
            raise TooWideError
        for is_noise, run in groupby(gates, lambda gate: gate.kind == GateKind.CHANNEL):
            if is_noise:
                for gate in run:
                    self._add_channel(channel_in(gate), [self._positions[qubit] for qubit in gate.targets])
            else:
                self._out.add_gates(list(run), self._positions, len(self._active))

    def _add_channel(self, channel: Channel, positions: list[int]) -> None:
        if isinstance(channel, PauliMixture):
            masks = [0]
            for position in positions:
                masks += [mask | 1 << position for mask in masks]
            ends = list(accumulate(channel.probabilities))
            self._out.add_paulis(ends, [masks[x] for x, _ in channel.paulis], [masks[z] for _, z in channel.paulis])
            return
        if channel not in self._unravelled:
            self._unravelled[channel] = unravelled(channel)
        rate, operators = self._unravelled[channel]
        self._out.add_operators(rate, positions, operators)
