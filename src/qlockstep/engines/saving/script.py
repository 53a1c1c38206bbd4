"""A circuit with saves, laid out for the walk. It depends on the circuit and the kind of state alone."""

from collections.abc import Sequence
from functools import cached_property

from qlockstep.circuit.channels import Channel
from qlockstep.circuit.gates import GateKind
from qlockstep.circuit.model import Circuit
from qlockstep.circuit.noise import with_plain_measurements
from qlockstep.circuit.saves import Save
from qlockstep.circuit.unravelling import Unravelling
from qlockstep.engines.branching import steps as kinds
from qlockstep.engines.branching.schedule import saving_schedule
from qlockstep.engines.branching.steps import MeasureQubit, MisreadBits, ResetQubit, RunGates, SavingStep
from qlockstep.engines.keys import key_columns
from qlockstep.engines.saving.histories import NoisyRun


class Script:
    """From `tail` on, the steps only measure and misread. From `frozen` on, they may save too.

    `forks` is the number of steps before the tail at which shots may part, each counted once.
    """

    def __init__(self, circuit: Circuit, active: Sequence[int], is_pure: bool) -> None:
        self.active, self.is_pure = active, is_pure
        self.positions = {qubit: position for position, qubit in enumerate(active)}
        self.steps = saving_schedule(with_plain_measurements(circuit.body), active)
        self.columns = key_columns(circuit.key_groups)
        # The last step of any choice or loop is a jump, so neither reaches past it.
        self.tail = self._start_of_last(len(self.steps), MeasureQubit, MisreadBits)
        self.frozen = self._start_of_last(self.tail, Save)
        self.last_saves = set(self.steps[self.frozen : self.tail])
        self.forks = sum(map(self._may_fork, self.steps[: self.tail]))
        self.has_loop = any(isinstance(step, kinds.RepeatLoop) for step in self.steps)

    def most_histories(self, shots: int) -> int:
        is_bounded = not self.has_loop and not self.noisy_steps and self.forks < shots.bit_length()
        is_binary = all(len(step.misread.clbits) == 1 for step in self.steps if isinstance(step, MisreadBits))
        return 1 if not self.forks else min(shots, 1 << self.forks) if is_bounded and is_binary else shots

    def most_waiting(self, shots: int) -> int:
        """The states that wait at one time. Each fork that holds one at least halves the shots."""
        return min(self.most_histories(shots), shots).bit_length() - 1

    @cached_property
    def noisy_steps(self) -> list[RunGates]:
        """Those whose noise is drawn."""
        runs = (step for step in self.steps if self.is_pure and isinstance(step, RunGates))
        return [run for run in runs if any(gate.kind == GateKind.CHANNEL for gate in run.gates)]

    @cached_property
    def noisy_runs(self) -> dict[RunGates, NoisyRun]:
        known: dict[Channel, Unravelling] = {}
        return {step: NoisyRun(step.gates, known) for step in self.noisy_steps}

    def _start_of_last(self, end: int, *allowed: type) -> int:
        while end and isinstance(self.steps[end - 1], allowed):
            end -= 1
        return end

    def _may_fork(self, step: SavingStep) -> bool:
        if isinstance(step, RunGates):
            return self.is_pure and any(gate.kind == GateKind.CHANNEL for gate in step.gates)
        if isinstance(step, MeasureQubit) or (self.is_pure and isinstance(step, ResetQubit)):
            return bool(step.qubit)
        return isinstance(step, MisreadBits)
