"""Takes a state through a program, depth first over the outcomes of its measurements and resets.

Branches share the work up to the outcome that parts them. The order of the branches and every number in them are the
same whether a waiting branch keeps a copy of the state or is replayed from the start.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, assert_never

from qlockstep.engines.branching import loops
from qlockstep.engines.branching.branch import Branch
from qlockstep.engines.branching.progress import ProgressMeter
from qlockstep.engines.branching.state import CompiledGates, Program, State
from qlockstep.engines.branching.steps import (
    Choose,
    EnterLoop,
    Jump,
    MeasureQubit,
    PrepareQubits,
    RepeatLoop,
    ResetQubit,
    RunGates,
    Step,
    StoreBits,
)
from qlockstep.errors import RandomStateError, TooManyBranchesError
from qlockstep.kernels import _native

MAX_BRANCHES = 2**16
# A repeat-until-success loop has no last branch. All that this cuts off together weighs at most 2**-44.
MIN_BRANCH_PROBABILITY = 2.0**-60

_State = TypeVar("_State", bound=State[Any])


class Load(NamedTuple):
    """What a branch carries. The probability is 0 unless expectations are wanted of it."""

    probability: float
    shots: int


class _Outcome(NamedTuple):
    value: int
    weights: tuple[float, float]
    is_random: bool


class _Waiting(NamedTuple):
    """The other side of a random outcome, as it was just before the collapse."""

    outcome: _Outcome
    load: Load
    branch: Branch
    state: Any


@dataclass
class Walk(Generic[_State]):
    """`single_state` refuses random outcomes. `finish` gets the end of each branch.

    If it `settles`, that state owes no collapse but those of final measurements.
    """

    program: Program[CompiledGates]
    total: Load
    seed: int
    threads: int
    single_state: bool
    settles: bool
    spare_states: int
    new_state: Callable[[], _State]
    finish: Callable[[Branch, _State, Load], None]
    meter: ProgressMeter | None
    # The outcomes on the way to the current branch. A branch that is behind this list is catching up with it.
    _history: list[_Outcome] = field(default_factory=list)
    _waiting: list[_Waiting] = field(default_factory=list)
    _load: Load = field(init=False)
    _weighted_branches: int = 1

    def run(self) -> None:
        self._load = self.total
        try:
            self._follow(Branch(), self.new_state())
            while self._waiting:
                self._resume()
        finally:
            # A traceback keeps this object alive, and a notebook keeps the traceback.
            self._waiting.clear()

    def _resume(self) -> None:
        outcome, self._load, branch, state = self._waiting.pop()
        self._history[branch.collapses :] = [outcome]
        if self.meter:
            self.meter.branch_resumes()
        if state is None:
            self._follow(Branch(), self.new_state())
        else:
            self.spare_states += 1
            self._follow(branch, state)

    def _follow(self, branch: Branch, state: _State) -> None:
        steps = self.program.steps
        while True:
            if self.meter:
                self.meter.report(branch.next_step, self._share(self._load))
            step = steps[branch.next_step] if branch.next_step < len(steps) else None
            if owed := self._collapses_before(step, branch):
                if not self._collapse(branch, state, owed & -owed):
                    return
            elif step is None:
                self.finish(branch, state, self._load)
                return
            else:
                branch.next_step += 1
                self._execute(step, branch, state)

    def _collapses_before(self, step: Step | None, branch: Branch) -> int:
        if not branch.deferred or isinstance(step, MeasureQubit):
            return 0
        match step:
            case RunGates() | PrepareQubits():
                return branch.deferred & step.qubits
            case StoreBits() | Choose() | RepeatLoop():
                return branch.qubits_awaited_by(step.reads)
            case ResetQubit() | Jump() | EnterLoop():
                return 0
            case None:
                return branch.dephased | branch.cleared if self.settles else 0
            case _:
                assert_never(step)

    def _execute(self, step: Step, branch: Branch, state: _State) -> None:
        match step:
            case MeasureQubit():
                branch.measure(step.qubit, step.clbit, step.final)
            case RunGates():
                compiled = self.program.compiled(step, branch.live)
                state.run(compiled, self._progress_within(branch.next_step - 1))
                branch.live = compiled.live_after
            case ResetQubit():
                branch.reset(step.qubit)
            case Choose():
                branch.next_step = step.targets.get(step.value.evaluate(branch.memory), step.default)
            case Jump():
                branch.next_step = step.target
            case StoreBits():
                branch.store(step.store)
            case PrepareQubits():
                state.prepare(step.positions, step.amplitudes)
                branch.live |= step.qubits
            case EnterLoop():
                branch.loops[step.loop] = loops.LoopWatch()
            case RepeatLoop():
                if step.loop.condition.evaluate(branch.memory):
                    _start_turn(step, branch, state)
                else:
                    branch.next_step = step.exit
            case _:
                assert_never(step)

    def _collapse(self, branch: Branch, state: _State, qubit: int) -> bool:
        """False if neither outcome carries anything, which ends the branch."""
        position = qubit.bit_length() - 1
        if branch.collapses == len(self._history):
            outcome = self._choose_outcome(branch, state, position)
            if outcome is None:
                return False
            self._history.append(outcome)
        value, weights, is_random = self._history[branch.collapses]
        reset = bool(qubit & branch.cleared)
        if weights[1 - value] or (reset and value):
            state.collapse(position, value, weights[value], reset)
        if is_random:
            branch.place = _native.branch_place(branch.place, value)
        branch.record_outcome(qubit, value)
        return True

    def _choose_outcome(self, branch: Branch, state: _State, position: int) -> _Outcome | None:
        """Picks the outcome to follow now, and leaves the other one waiting if it carries anything."""
        weights = state.outcome_weights(position)
        total = weights[0] + weights[1]
        if min(weights) <= state.noise_weight * total:
            return _Outcome(int(weights[1] > weights[0]), weights, is_random=False)
        if self.single_state:
            raise RandomStateError(self.program.active[position], weights[1] / total)

        probability, shots = self._load
        ones = _native.count_ones(shots, weights, self.seed, branch.place, self.threads) if shots else 0
        if not probability and ones in (0, shots):
            return _Outcome(int(ones > 0), weights, is_random=True)

        loads = self._split_load(weights, ones)
        # The lighter side goes first: each branch that waits then halves the load, which keeps them few.
        values = [value for value in ((0, 1) if loads[0] <= loads[1] else (1, 0)) if any(loads[value])]
        if not values:
            return None
        if len(values) == 2:
            self._postpone(_Outcome(values[1], weights, is_random=True), loads[values[1]], branch, state)
        self._load = loads[values[0]]
        return _Outcome(values[0], weights, is_random=True)

    def _split_load(self, weights: tuple[float, float], ones: int) -> list[Load]:
        probability, shots = self._load
        if probability:
            self._weighted_branches += 1
            if self._weighted_branches > MAX_BRANCHES:
                raise TooManyBranchesError(MAX_BRANCHES)
        parts = (probability * weight / (weights[0] + weights[1]) for weight in weights)
        return [
            Load(part if part >= MIN_BRANCH_PROBABILITY else 0.0, part_shots)
            for part, part_shots in zip(parts, (shots - ones, ones), strict=True)
        ]

    def _postpone(self, outcome: _Outcome, load: Load, branch: Branch, state: _State) -> None:
        stored = None
        if self.spare_states:
            with suppress(MemoryError):  # A replay gives the same bits.
                stored = state.copy()
                self.spare_states -= 1
        self._waiting.append(_Waiting(outcome, load, branch.copy(), stored))
        if self.meter:
            self.meter.branch_waits(branch.next_step, self._share(load))

    def _progress_within(self, step: int) -> Callable[[float], None] | None:
        return partial(self.meter.report, step, self._share(self._load)) if self.meter else None

    def _share(self, load: Load) -> float:
        return load.probability if self.total.probability else load.shots / self.total.shots


def _start_turn(step: RepeatLoop, branch: Branch, state: State[Any]) -> None:
    watch = branch.loops[step.loop]
    if watch.turns == step.useful_turns:
        raise loops.endless(step.loop, loops.UNCHANGING)
    if watch.turns == 1 and step.written is not None and loops.holds_for_all(step.loop, step.written, branch.memory):
        raise loops.endless(step.loop, loops.ALWAYS_HOLDING)
    if branch.turns == loops.MAX_TURNS:
        raise loops.too_many_turns(step.loop)
    branch.turns += 1
    branch.loops[step.loop] = watch.after_turn(step.loop, branch.situation(), state)
