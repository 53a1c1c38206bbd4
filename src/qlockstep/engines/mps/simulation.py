"""One run of a task: a walk for each distinct history of errors, and the outputs at the ends of its branches."""

from collections.abc import Callable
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
from qlockstep.engines.mps.state import History, State
from qlockstep.engines.tiles.budget import MAX_SPARE_STATES
from qlockstep.kernels import _mps, _native

_Finish = Callable[[Branch, State, Load], None]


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

        self._walk(program, History.of(np.arange(1)), total, self.seed, finish, part_of(progress, 0, walking))
        answers.counts = tally.counts() if tally else None
        answers.means = averager.means if averager else ()
        return answers

    def counted(self, program: Program, progress: Progress) -> Answers:
        answers, tally, shots = Answers(), Tally(self.task.circuit.key_groups, program.misreadings), self.task.shots

        def finish(branch: Branch, state: State, load: Load) -> None:
            own = load.shots - int(np.count_nonzero(state.history.partings))
            answers.discarded_weight += own / shots * state.tensors.discarded_weight
            tally.add(branch, state, own, self._seed_of(state.history), None)

        # A loop meets errors that cannot be drawn beforehand.
        self._walk_each(program, shots, not self.task.used.has_while, finish, progress)
        answers.counts = tally.counts()
        return answers

    def estimated(self, program: Program, progress: Progress) -> Answers:
        task, answers, averager = self.task, Answers(), Averager(self.task.products, program.active)
        sums = np.zeros((min(task.trajectories, BATCHES), len(task.products)), np.int64)

        def finish(branch: Branch, state: State, load: Load) -> None:
            own, averager.means = state.history.kept(), [0.0] * len(task.products)
            answers.discarded_weight += len(own) / task.trajectories * state.tensors.discarded_weight
            averager.add(branch, state, 1.0)
            np.add.at(sums, own % len(sums), np.rint(np.ldexp(averager.means, _native.MEAN_BITS)).astype(np.int64))

        # The walk does not say which trajectories take a branch, and so which batches its means belong to.
        self._walk_each(program, task.trajectories, not program.may_branch, finish, progress)
        answers.means, answers.deviations = estimates(sums, task.trajectories)
        return answers

    def _seed_of(self, history: History) -> int:
        return _native.branch_place(self.seed, int(history.shots[0]))

    def _walk_each(self, program: Program, shots: int, shares: bool, finish: _Finish, progress: Progress) -> None:
        """Shots that part from a history start again as one of their own."""
        done = 0
        for first in range(0, shots, SHOTS_PER_ROUND):
            numbers = leaders = np.arange(first, min(first + SHOTS_PER_ROUND, shots))
            if shares:
                leaders = program.circuit.leaders(self.seed, first, len(numbers), not program.may_branch)
            waiting = _grouped(numbers, leaders)
            while waiting:
                history, report = History.of(waiting.pop()), part_of(progress, done / shots, (done + 1) / shots)
                self._walk(program, history, Load(0.0, len(history.shots)), self._seed_of(history), finish, report)
                parted = _grouped(*history)[1:] if history.partings.any() else []
                done += len(history.shots) - sum(map(len, parted))
                waiting += parted

    def _walk(
        self,
        program: Program,
        history: History,
        total: Load,
        seed: int,
        finish: _Finish,
        progress: Progress,
    ) -> None:
        task, chain = self.task, self.chain

        def new_state() -> State:
            cuts = chain.rounding, task.cuts.cutoff or 0.0, task.cuts.max_bond or 0, chain.limit
            tensors = _mps.State(program.order, *cuts, self.room_bytes, self.site.simd, self.threads)
            return State(tensors, program, self.angles, self.seed, history, self.spare_bytes)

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


def _grouped(numbers: NDArray[np.int64], labels: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """By ascending label."""
    order = labels.argsort(stable=True)
    return np.split(numbers[order], np.flatnonzero(np.diff(labels[order])) + 1)
