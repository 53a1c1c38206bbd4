"""One run of a task: a walk for each distinct history of errors, and the outputs at the ends of its branches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.branching.branch import Branch
from qlockstep.engines.branching.expectations import Averager
from qlockstep.engines.branching.histories import BATCHES, estimates
from qlockstep.engines.branching.offers import collapses
from qlockstep.engines.branching.progress import ProgressMeter
from qlockstep.engines.branching.walk import Load, Walk
from qlockstep.engines.interface import Answers, Progress, Site, Task, part_of
from qlockstep.engines.mps.chain import Chain
from qlockstep.engines.mps.counts import SHOTS_PER_ROUND, Tally
from qlockstep.engines.mps.outgrown import outgrown
from qlockstep.engines.mps.program import Program
from qlockstep.engines.mps.readings import Readings
from qlockstep.engines.mps.state import State
from qlockstep.engines.tiles.budget import MAX_SPARE_STATES
from qlockstep.kernels import _mps, _native


@dataclass
class Simulation:
    """A state may grow to `room_bytes`, beside the job's `other_bytes`. Its copies get `spare_bytes`."""

    task: Task
    chain: Chain
    site: Site
    angles: Angles
    seed: int
    threads: int
    room_bytes: float
    other_bytes: int
    spare_bytes: int

    def exactly(self, program: Program, progress: Progress) -> Answers:
        """All outputs of a circuit without noise."""
        task, answers = self.task, Answers()
        tally = Tally(task.circuit.key_groups, ()) if task.shots else None
        averager = Averager(task.products, program.active) if task.products else None
        reads_state = task.wants_one_state or task.wants_marginals
        readings = Readings(task, self.site, program.active, answers) if reads_state else None
        total = Load(1.0 if averager or readings else 0.0, task.shots)
        # The walk takes the reading of a state for one more gate, which many shots are not.
        gates, shots = self.chain.work_of_a_run(), self.chain.work_of_shots()
        walking = 1.0 if collapses(task) else gates / (gates + shots)

        def finish(branch: Branch, state: State, load: Load) -> None:
            share = load.probability if total.probability else load.shots / (total.shots or 1)
            answers.discarded_weight += share * state.tensors.discarded_weight
            if averager and load.probability:
                averager.add(branch, state, load.probability)
            if readings and load.probability:
                readings.add(state.tensors, load.probability)
            if tally and load.shots:
                tally.add(branch, state, load.shots, self.seed, part_of(progress, walking, 1) if walking < 1 else None)

        self._walk(program, 0, total, self.seed, finish, part_of(progress, 0, walking))
        answers.counts = tally.counts() if tally else None
        answers.means = averager.means if averager else ()
        return answers

    def counted(self, program: Program, progress: Progress) -> Answers:
        answers, tally, shots = Answers(), Tally(self.task.circuit.key_groups, program.misreadings), self.task.shots

        def finish(branch: Branch, state: State, load: Load) -> None:
            answers.discarded_weight += load.shots / shots * state.tensors.discarded_weight
            tally.add(branch, state, load.shots, self._seed_of(state.shot), None)

        # A loop meets errors that cannot be drawn beforehand.
        for members, report in self._histories(program, shots, not self.task.used.has_while, progress):
            shot = int(members[0])
            self._walk(program, shot, Load(0.0, len(members)), self._seed_of(shot), finish, report)
        answers.counts = tally.counts()
        return answers

    def estimated(self, program: Program, progress: Progress) -> Answers:
        task, answers, averager = self.task, Answers(), Averager(self.task.products, program.active)
        sums = np.zeros((min(task.trajectories, BATCHES), len(task.products)), np.int64)

        def finish(branch: Branch, state: State, load: Load) -> None:
            answers.discarded_weight += load.shots / task.trajectories * state.tensors.discarded_weight
            averager.means = [0.0] * len(task.products)
            averager.add(branch, state, 1.0)

        # Trajectories that share a walk must share its means, or those of a batch would not be independent.
        shares = not (collapses(task) or task.used.has_while or len(program.active) > len(self.chain.order))
        for members, report in self._histories(program, task.trajectories, shares, progress):
            shot = int(members[0])
            self._walk(program, shot, Load(0.0, len(members)), self._seed_of(shot), finish, report)
            np.add.at(sums, members % len(sums), np.rint(np.ldexp(averager.means, _native.MEAN_BITS)).astype(np.int64))
        answers.means, answers.deviations = estimates(sums, task.trajectories)
        return answers

    def _seed_of(self, shot: int) -> int:
        return _native.branch_place(self.seed, shot)

    def _histories(
        self, program: Program, shots: int, shares: bool, progress: Progress
    ) -> Iterator[tuple[NDArray[np.int64], Progress]]:
        """The numbers of some shots with the same errors, ascending, and their part of the progress."""
        for first in range(0, shots, SHOTS_PER_ROUND):
            count = min(SHOTS_PER_ROUND, shots - first)
            leaders = program.circuit.leaders(self.seed, first, count) if shares else np.arange(count)
            order = leaders.argsort(stable=True)
            groups = np.split(first + order, np.flatnonzero(np.diff(leaders[order])) + 1)
            for index, members in enumerate(groups):
                start, end = ((first + count * done / len(groups)) / shots for done in (index, index + 1))
                yield members, part_of(progress, start, end)

    def _walk(
        self,
        program: Program,
        shot: int,
        total: Load,
        seed: int,
        finish: Callable[[Branch, State, Load], None],
        progress: Progress,
    ) -> None:
        task, chain = self.task, self.chain

        def new_state() -> State:
            cuts = chain.rounding, task.cuts.cutoff or 0.0, task.cuts.max_bond or 0, chain.limit
            tensors = _mps.State(program.order, *cuts, self.room_bytes, self.site.simd, self.threads)
            return State(tensors, program, self.angles, self.seed, shot, self.spare_bytes)

        try:
            Walk(
                program,
                total=total,
                seed=seed,
                threads=self.threads,
                single_state=task.wants_one_state,
                settles=task.wants_one_state or task.wants_marginals,
                spare_states=MAX_SPARE_STATES,
                new_state=new_state,
                finish=finish,
                meter=None if progress is None else ProgressMeter(program.steps, progress),
            ).run()
        except _mps.OutgrownError as error:
            raise outgrown(error, program, self.room_bytes, self.other_bytes) from None
