"""Lets any engine's job run among several ranks: the first runs it, and the others get its answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.crew import Crew, Factor
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Progress, Slopes, Sums
from qlockstep.engines.rates import Calibration
from qlockstep.errors import NotEnoughMemoryError


class OnFirstRank(Job):
    def __init__(self, job: Job, crew: Crew) -> None:
        super().__init__(job.task, job.site)
        self.qubits, self.notes, self._job, self._crew = job.qubits, job.notes, job, crew

    def memory(self, backend: str) -> Memory | None:
        memory = self._job.memory(backend)
        return memory if memory is None or self._crew.is_first else Memory(0, memory.answers)

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        return self._job.shortage(backend, available) if self._crew.is_first else super().shortage(backend, available)

    def cost(self) -> Cost:
        return self._job.cost()

    def seconds(self, backend: str, calibration: Calibration) -> float:
        return self._job.seconds(backend, calibration)

    def slopes(self, angle_sets: Angles, sums: Sums, where: Placement, progress: Progress) -> Slopes:
        own = self._job.slopes(angle_sets, sums, where, progress) if self._crew.is_first else None
        return cast(Slopes, self._crew.running.from_rank(0, own))

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        crew = self._crew
        (answers,) = self._job.run(angle_sets, seeds, where, progress) if crew.is_first else [Answers()]
        own = answers.statevector if crew.gathers else None
        sent = Answers(answers.counts, answers.means, deviations=answers.deviations, amplitudes=answers.amplitudes)
        sent.discarded_weight = answers.discarded_weight
        sent.statevector = None if crew.gathers else answers.statevector
        shared = crew.running.from_rank(0, sent)
        # Whoever has a part of the first factor writes a part of the file.
        if shared.statevector is not None and (crew.factors or crew.is_first):
            crew.factors.append(Factor(self.qubits, shared.statevector))
        return [replace(answers if crew.is_first else shared, statevector=own)]
