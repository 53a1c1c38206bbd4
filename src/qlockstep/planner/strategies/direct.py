"""The strategy that serves a task as one region, on the engine that offers the least work."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from qlockstep.circuit.open_angles import ValueNeededError
from qlockstep.engines import work
from qlockstep.engines.interface import Engine, Offer, Refusal, Task
from qlockstep.engines.registry import ENGINES
from qlockstep.errors import RefusedError

_NO_GRADIENTS = Refusal("it gives no gradients")


@dataclass(slots=True)
class Direct:
    """`answers` are those of the engines that were asked. If all refuse, the work is infinite."""

    name: ClassVar[str] = "direct"
    joining_work: ClassVar[float] = 0.0

    task: Task
    answers: dict[str, Offer | Refusal]
    engine: str = ""
    work: float = math.inf

    @classmethod
    def of(
        cls, task: Task, engines: list[Engine], for_any_values: bool = False, is_first_look: bool = False
    ) -> "Direct":
        """A first look takes some strategy to beat each engine's `least_work`."""
        direct = cls(task, {})

        def to_beat(engine: Engine) -> float:
            return min(direct.work, engine.least_work) if is_first_look and engine.least_work else direct.work

        for engine in engines:
            is_able = engine.differentiates or not task.gradient_rows
            answer = direct.answers[engine.name] = engine.offer(task, to_beat(engine)) if is_able else _NO_GRADIENTS
            if isinstance(answer, Offer) and answer.work < direct.work:
                direct.engine, direct.work = engine.name, answer.work
        if for_any_values and any(engine.may_win(task, to_beat(engine)) for engine in engines):
            raise ValueNeededError
        return direct

    def parts(self) -> Iterator["Part"]:
        yield Part(self)

    def accepted(self) -> Offer:
        if isinstance(offer := self.answers.get(self.engine), Offer):
            return offer
        raise self._refusal()

    def reasons(self) -> tuple[str, ...]:
        """Why each other engine lost."""
        names = [other.name for other in ENGINES if other.name != self.engine]
        return tuple([f"{name}: {reason}" for name in names if (reason := self._why_not(name))])

    def _why_not(self, engine: str) -> str:
        answer = self.answers.get(engine)
        if answer is None:
            return f"the {self.engine} engine is asked for"
        return answer.reason if isinstance(answer, Refusal) else work.comparison(answer.work, self.work)

    def _refusal(self) -> RefusedError:
        everyone = Direct.of(self.task, ENGINES)
        if not everyone.engine:
            reasons = "; ".join(everyone.reasons())
            return RefusedError(
                f"No engine can run this job ({reasons}). Ask for other outputs, or change the circuit."
            )
        (asked,) = self.answers
        return RefusedError(
            f"The {asked} engine cannot run this job: {self._why_not(asked)}. Choose the engine 'auto'."
        )


class Part(NamedTuple):
    """A region of a strategy.

    While it runs, its strategy holds `held_bytes` and `held_amplitudes` of the run's precision. `links` counts the
    extra qubits that a cut has given it.
    """

    region: Direct
    held_bytes: int = 0
    held_amplitudes: int = 0
    links: int = 0
