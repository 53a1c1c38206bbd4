"""A task with saves, on any kind of state: its offer, its memory and its runs."""

from abc import abstractmethod
from collections.abc import Sequence, Set

from qlockstep._sizes import allocation_failure, format_bytes
from qlockstep.circuit.model import Restart
from qlockstep.circuit.open_angles import Angles
from qlockstep.circuit.saves import Gathering, Quantity, Save
from qlockstep.engines import work
from qlockstep.engines.branching.offers import refusal_of
from qlockstep.engines.interface import Answers, Cost, Job, Placement, Progress, Refusal, Site, Task
from qlockstep.engines.keys import keys_bytes, most_keys
from qlockstep.engines.saving.gathering import needs_order
from qlockstep.engines.saving.script import Script
from qlockstep.engines.saving.state import SavingState
from qlockstep.engines.saving.walk import Walk
from qlockstep.errors import NotEnoughMemoryError

# In work units: interpreting Python for one step of one history.
_STEP = 1e6
# A shot's number and its key, and an entry in a list and in the arrays that order it.
_BYTES_PER_ORDERED_SHOT = 32
_BYTES_PER_LISTED_SHOT = 40
_BYTES_PER_VALUE = 256
# A pile's total, the value that is added to it, and their sum.
_COPIES_WHILE_SUMMED = 3


def refusal_of_saves(task: Task, quantities: Set[Quantity], *other_kinds: type) -> Refusal | None:
    if missing := next((save for save in task.used.saves if save.quantity not in quantities), None):
        return Refusal(f"it cannot save the {missing.quantity.value} {missing.label!r}")
    return refusal_of(task, Save, Restart, *other_kinds)


def lacks_shots(task: Task, script: Script) -> Refusal | None:
    return (
        Refusal("what is saved differs from shot to shot, so it needs shots=")
        if script.forks and not task.shots
        else None
    )


def saving_work(task: Task, script: Script, per_gate: float) -> float:
    """A history shares half of the circuit with others, on average."""
    each = _STEP * len(script.steps) + per_gate * (task.used.gates + len(script.steps))
    histories = script.most_histories(max(task.shots, 1))
    return work.REGION + work.GATE * task.used.gates + work.SHOT * task.shots + each * (1 + histories) / 2


class SavingJob(Job):
    def __init__(self, task: Task, script: Script, units: float, site: Site) -> None:
        super().__init__(task, site)
        self.script, self._units, self._shots = script, units, max(task.shots, 1)
        self.states = 1 + script.most_waiting(self._shots)

    @abstractmethod
    def new_state(self, where: Placement) -> SavingState: ...

    @abstractmethod
    def value_bytes(self, save: Save) -> int:
        """Those of one value, beside the state."""

    def answers_bytes(self) -> int:
        task, shots, histories = self.task, self._shots, self.script.most_histories(self._shots)
        total = keys_bytes(task.circuit.key_groups, most_keys(task.used, task.shots))
        total += _BYTES_PER_ORDERED_SHOT * shots * (histories > 1 and needs_order(task.used.saves))
        for save in task.used.saves:
            values = min(histories, 1 << len(task.used.written)) if save.is_conditional else 1
            if save.gathering is Gathering.EACH and histories > 1:
                values = histories
                total += _BYTES_PER_LISTED_SHOT * shots
            elif histories > 1:
                values += self.states + _COPIES_WHILE_SUMMED
            total += values * (_BYTES_PER_VALUE + self.value_bytes(save))
        return total

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed, saved = self.host_bytes(backend), self.answers_bytes()
        message = (
            f"This job needs {format_bytes(needed)} ({format_bytes(needed - saved)} to follow {len(self.qubits):,} "
            f"qubits, and up to {format_bytes(saved)} for what it saves), but may use {format_bytes(available)}. "
            f"To run it, {'take fewer shots, ' * (self.states > 1)}use fewer qubits or more memory, or ask an "
            "Estimator or a Sampler, which need no save instruction."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        return Cost(len(self.script.steps), self._units)

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        try:
            walk = Walk(self.script, lambda: self.new_state(where), self._shots, seeds[0], progress)
            walk.run()
            saved = walk.gatherer.saved()
        except MemoryError:
            if where.backend == "cuda":
                raise allocation_failure(self.device_bytes(), "GPU or the system") from None
            raise allocation_failure(self.host_bytes("cpu")) from None
        return [Answers(dict(sorted(walk.gatherer.counts.items())) if self.task.shots else None, saved=saved)]
