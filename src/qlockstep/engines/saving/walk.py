"""Takes shots through a script, depth first. All shots of a group have had the same outcomes and errors so far."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, assert_never, cast

import numpy as np

from qlockstep.circuit.model import Misread, PrepareMixed, Restart
from qlockstep.circuit.saves import Quantity, Save
from qlockstep.circuit.wires import bits_of
from qlockstep.engines.branching import steps as kinds
from qlockstep.engines.branching.loops import ALWAYS_HOLDING, MAX_TURNS, endless, holds_for_all, too_many_turns
from qlockstep.engines.branching.steps import MeasureQubit, MisreadBits, ResetQubit, RunGates, SavingStep
from qlockstep.engines.interface import Progress, part_of
from qlockstep.engines.keys import SPACE
from qlockstep.engines.saving.gathering import Gatherer, Reading, needs_order
from qlockstep.engines.saving.histories import History, NoisyRun
from qlockstep.engines.saving.script import Script
from qlockstep.engines.saving.state import MixedState, PureState, SavingState
from qlockstep.kernels import _native


@dataclass(slots=True)
class _Group:
    state: SavingState
    shots: int
    next_step: int = 0
    memory: int = 0
    turns: int = 0
    last_reading: Reading | None = None


# Some of a group's shots, and what happens to them.
_Side: TypeAlias = tuple[int, Callable[[_Group], None]]


class Walk:
    """The draws follow each other in the order of the walk, which no machine changes."""

    def __init__(
        self, script: Script, new_state: Callable[[], SavingState], shots: int, seed: int, progress: Progress
    ) -> None:
        self._script, self._new_state, self._progress = script, new_state, progress
        self._dice, self._shots, self._finished = np.random.Generator(np.random.Philox(key=seed)), shots, 0
        self._shown = 0.0
        saves = [step for step in script.steps if isinstance(step, Save)]
        order = self._dice.permutation(shots) if script.forks and needs_order(saves) else None
        self.gatherer = Gatherer(shots, order, is_shared=not script.forks)

    def run(self) -> None:
        self._follow(_Group(self._new_state(), self._shots))

    def _follow(self, group: _Group) -> None:
        script = self._script
        while group.next_step < script.tail:
            group.next_step += 1
            self._execute(script.steps[group.next_step - 1], group)
        self.gatherer.add(group.last_reading, group.shots, self._counts(group))
        self._finished += group.shots
        self._report(0.0)

    def _execute(self, step: SavingStep, group: _Group) -> None:
        match step:
            case RunGates() if step in self._script.noisy_runs:
                run = self._script.noisy_runs[step]
                histories = run.draw(group.shots, self._dice).items()
                self._fork(group, [(shots, partial(_suffer, run, history)) for history, shots in histories])
            case RunGates() | kinds.PrepareQubits() | PrepareMixed():
                group.state.run(step, self._progress_within(group))
            case ResetQubit() if step.qubit and not self._script.is_pure:
                cast(MixedState, group.state).reset(step.qubit.bit_length() - 1)
            case MeasureQubit() | ResetQubit():
                weights = group.state.outcome_weights(step.qubit.bit_length() - 1) if step.qubit else (1.0, 0.0)
                sides = self._split(group.shots, weights)
                self._fork(group, [(shots, partial(_collapse, step, it, weights[it])) for it, shots in sides])
            case MisreadBits():
                sides = self._misread(step.misread, group.memory, group.shots)
                self._fork(group, [(shots, partial(_remember, memory)) for memory, shots in sides])
            case Save():
                memory = group.memory & (1 << len(step.clbits)) - 1
                group.last_reading = Reading(step, memory, self._value(step, group), group.last_reading)
            case Restart():
                del group.state  # The next must not be allocated beside it.
                group.state = self._new_state()
            case kinds.StoreBits():
                group.memory = _written(group.memory, step.store.clbits, step.store.value.evaluate(group.memory))
            case kinds.Choose():
                group.next_step = step.targets.get(step.value.evaluate(group.memory), step.default)
            case kinds.Jump():
                group.next_step = step.target
            case kinds.RepeatLoop():
                _repeat(step, group)
            case kinds.EnterLoop():
                pass
            case _:
                assert_never(step)

    def _fork(self, group: _Group, sides: list[_Side]) -> None:
        """The side with the most shots goes on in place, after all others have ended."""
        *others, (shots, change) = sorted(sides, key=lambda side: side[0])
        for own_shots, own_change in others:
            side = replace(group, state=group.state.copy(), shots=own_shots)
            own_change(side)
            self._follow(side)
            del side
        group.shots = shots
        change(group)

    def _split(self, shots: int, weights: Sequence[float]) -> Iterator[tuple[int, int]]:
        """The outcomes that occur, with their shots."""
        *others, last = [outcome for outcome, weight in enumerate(weights) if weight > 0]
        for outcome in others:
            sides = math.fsum(weights[outcome + 1 :]), weights[outcome]
            if own := _native.count_ones(shots, sides, self._dice.bit_generator.random_raw(), 0, 1):
                yield outcome, own
                shots -= own
        if shots:
            yield last, shots

    def _misread(self, misread: Misread, memory: int, shots: int) -> Iterator[tuple[int, int]]:
        value = sum((memory >> clbit & 1) << place for place, clbit in enumerate(misread.clbits))
        for reading, own in self._split(shots, misread.probabilities[value].tolist()):
            yield _written(memory, misread.clbits, reading), own

    def _value(self, save: Save, group: _Group) -> Any:
        positions = [self._script.positions[qubit] for qubit in save.qubits]
        if save.quantity not in (Quantity.MEAN, Quantity.MEAN_AND_VARIANCE):
            return group.state.read(save, positions, is_last_use=group.next_step > self._script.frozen)

        def placed(mask: int) -> int:
            return sum(1 << positions[place] for place in bits_of(mask))

        means = group.state.means([(placed(term.x_mask), placed(term.z_mask)) for term in save.terms])
        terms = list(zip(save.terms, means, strict=True))
        mean = math.fsum(term.weight * own for term, own in terms) + 0.0
        if save.quantity is Quantity.MEAN:
            return mean
        return np.array([mean, math.fsum(term.square_weight * own for term, own in terms) - mean * mean])

    def _counts(self, group: _Group) -> dict[str, int]:
        """The measurements of the tail are drawn together, and its steps then only write clbits."""
        tail = self._script.steps[self._script.tail :]
        positions = sorted({it.qubit.bit_length() - 1 for it in tail if isinstance(it, MeasureQubit) and it.qubit})
        counts: Counter[str] = Counter()
        for outcome, shots in (
            group.state.sample(positions, group.shots, self._dice) if positions else [(0, group.shots)]
        ):
            for memory, own in self._through_tail(tail, outcome, group.memory, shots):
                counts["".join(" " if it == SPACE else "01"[memory >> it & 1] for it in self._script.columns)] += own
        return counts

    def _through_tail(
        self, tail: Sequence[SavingStep], outcome: int, memory: int, shots: int
    ) -> Iterable[tuple[int, int]]:
        sides = [(memory, shots)]
        for step in tail:
            if isinstance(step, MeasureQubit):
                bit = 1 << step.clbit
                sides = [(own | bit if outcome & step.qubit else own & ~bit, tally) for own, tally in sides]
            elif isinstance(step, MisreadBits):
                sides = [side for own, tally in sides for side in self._misread(step.misread, own, tally)]
        return sides

    def _progress_within(self, group: _Group) -> Progress:
        share = group.shots / (self._script.tail + 1)
        return self._progress and part_of(self._report, share * (group.next_step - 1), share * group.next_step)

    def _report(self, shots_under_way: float) -> None:
        if self._progress:
            # Loops and waiting groups go back in the circuit, but a bar should not.
            self._shown = max(self._shown, (self._finished + shots_under_way) / self._shots)
            self._progress(self._shown)


def _suffer(run: NoisyRun, history: History, group: _Group) -> None:
    run.follow(history, cast(PureState, group.state))


def _collapse(step: MeasureQubit | ResetQubit, outcome: int, weight: float, group: _Group) -> None:
    if step.qubit:
        group.state.collapse(step.qubit.bit_length() - 1, outcome, weight, isinstance(step, ResetQubit))
    if isinstance(step, MeasureQubit):
        group.memory = _written(group.memory, (step.clbit,), outcome)


def _remember(memory: int, group: _Group) -> None:
    group.memory = memory


def _written(memory: int, clbits: Sequence[int], value: int) -> int:
    for place, clbit in enumerate(clbits):
        memory = memory & ~(1 << clbit) | (value >> place & 1) << clbit
    return memory


def _repeat(step: kinds.RepeatLoop, group: _Group) -> None:
    if not step.loop.condition.evaluate(group.memory):
        group.next_step = step.exit
    elif not group.turns and step.written is not None and holds_for_all(step.loop, step.written, group.memory):
        raise endless(step.loop, ALWAYS_HOLDING)
    elif group.turns == MAX_TURNS:
        raise too_many_turns(step.loop)
    else:
        group.turns += 1
