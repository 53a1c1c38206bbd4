"""What every strategy offers, and the simplest one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from qlockstep.circuit.clifford import Translation
from qlockstep.dense import Answers, Task
from qlockstep.planner.strategies.work import task_work


class Part(NamedTuple):
    """A task that one state serves, which is a region of the plan.

    While it runs, its strategy holds `held_bytes` and `held_amplitudes` of the run's precision. `links` counts the
    extra qubits that a cut has given it. With a `translation`, it runs on the frames engine and has no state.
    """

    task: Task
    held_bytes: int = 0
    held_amplitudes: int = 0
    links: int = 0
    translation: Translation | None = None
    engine_reason: str | None = None


class Runner(Protocol):
    @property
    def seed(self) -> int: ...
    @property
    def threads(self) -> int: ...
    def run(self, task: Task) -> Answers:
        """Runs the task of a part."""


class Strategy(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def work(self) -> float: ...
    @property
    def joining_work(self) -> float:
        """The share of `work` that goes into combining the answers of the parts."""

    def parts(self) -> Iterator[Part]: ...
    def answers(self, runner: Runner) -> Answers:
        """Runs each part once. A statevector holds the driven qubits in order, at the start of its array."""


@dataclass(slots=True)
class Direct:
    """All the qubits in use are one region."""

    task: Task
    work: float
    name: str = "direct"
    joining_work: float = 0.0
    translation: Translation | None = None
    engine_reason: str | None = None

    @classmethod
    def of(cls, task: Task) -> "Direct":
        return cls(task, task_work(task))

    def parts(self) -> Iterator[Part]:
        yield Part(self.task, translation=self.translation, engine_reason=self.engine_reason)

    def answers(self, runner: Runner) -> Answers:
        return runner.run(self.task)
