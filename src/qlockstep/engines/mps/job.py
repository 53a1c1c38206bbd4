"""A task on a matrix product state: its memory, its time, and its runs."""

import math
from collections.abc import Sequence
from functools import cached_property

from qlockstep._sizes import allocation_failure, format_bytes
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.branching.histories import BATCHES, histories_of
from qlockstep.engines.branching.offers import collapses, most_branches
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Progress, Site, Task, part_of
from qlockstep.engines.keys import keys_bytes, most_keys
from qlockstep.engines.mps.chain import Chain
from qlockstep.engines.mps.counts import SHOTS_PER_ROUND
from qlockstep.engines.mps.program import Program
from qlockstep.engines.mps.readings import readings_bytes
from qlockstep.engines.mps.simulation import Simulation
from qlockstep.engines.tiles import budget
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.hardware import free_memory

# The bound on a state is often far above its size. So no more than this is planned for, and then it is watched instead.
_MOST_PLANNED_BYTES = 64 << 20
# The matrices of one thread's batch of shots, and what a shot of a round holds for each qubit or clbit.
_SAMPLING_BYTES = 4 << 20
_BYTES_PER_DRAWN_BIT = 10


def estimates_means(task: Task) -> bool:
    is_allowed = bool(task.products and task.trajectories) and not (task.wants_one_state or task.wants_marginals)
    return is_allowed and (task.used.is_noisy or most_branches(task) > task.trajectories)


def runs_of(task: Task) -> float:
    """About how many times it takes a state through the gates. Branches share half of them, on average."""
    if task.used.is_noisy or estimates_means(task):
        counts = task.shots, task.trajectories * bool(task.products)
        return max(math.fsum(histories_of(task, count) for count in counts if count), 1)
    return (1 + most_branches(task)) / 2


class MpsJob(Job):
    def __init__(self, task: Task, chain: Chain, site: Site) -> None:
        super().__init__(task, site)
        self._chain, self._estimates = chain, estimates_means(task)
        self._most_bytes = chain.most_bytes() + chain.most_reading_bytes()
        key_groups, bits = task.circuit.key_groups, len(self.qubits) + sum(map(len, task.circuit.key_groups))
        answers = 2 * keys_bytes(key_groups, most_keys(task.used, task.shots)) + readings_bytes(task, site)
        answers += 32 * len(task.products) * min(task.trajectories, BATCHES) * self._estimates
        workspace = _BYTES_PER_DRAWN_BIT * bits * min(task.shots, SHOTS_PER_ROUND)
        workspace += _SAMPLING_BYTES * site.threads * bool(task.shots)
        self._memory = Memory(min(self._most_bytes, _MOST_PLANNED_BYTES), answers, workspace)

    def memory(self, backend: str) -> Memory | None:
        return self._memory if backend == "cpu" else None

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed, (state, answers, *_) = self.host_bytes(backend), self._memory
        way_out = "pass a small max_bond=" if state > answers else "take fewer shots or smaller views of the state"
        message = (
            f"This job needs {format_bytes(needed)} ({format_bytes(state)} for a matrix product state, and "
            f"{format_bytes(answers)} for its outputs), but may use {format_bytes(available)}. To run it, {way_out}, "
            f"or {'use more memory' if self.site.memory_limit is None else 'raise memory_limit'}."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        return self._cost

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        task, planned = self.task, self.host_bytes("cpu")
        other_bytes, room_bytes = planned - self._memory.state, math.inf
        may_branch = task.used.is_noisy or collapses(task)
        spare_bytes = budget.spare_bytes(planned, where.memory_limit, 1) // 2 if may_branch else 0
        if self._most_bytes > self._memory.state:
            room_bytes = max((where.memory_limit or free_memory()) - other_bytes - spare_bytes, self._memory.state)
        simulation = Simulation(
            task, self._chain, self.site, angle_sets[0], seeds[0], where.threads, room_bytes, other_bytes, spare_bytes
        )
        try:
            if task.used.is_noisy or self._estimates:
                return [self._by_histories(simulation, progress)]
            return [simulation.exactly(self._for_all_outputs, progress)]
        except MemoryError:
            raise allocation_failure(planned) from None

    def _by_histories(self, simulation: Simulation, progress: Progress) -> Answers:
        shots, answers = self.task.shots, Answers()
        counting = shots / (shots + self.task.trajectories * self._estimates or 1)
        if shots:
            answers = simulation.counted(self._for_counts, part_of(progress, 0, counting))
        if self._estimates:
            own = simulation.estimated(self._for_means, part_of(progress, counting, 1))
            answers.means, answers.deviations = own.means, own.deviations
            answers.discarded_weight = max(answers.discarded_weight, own.discarded_weight)
        return answers

    @cached_property
    def _cost(self) -> Cost:
        return Cost(self._chain.splits, runs_of(self.task) * self._chain.work_of_a_run() + self._chain.work_of_shots())

    @cached_property
    def _for_all_outputs(self) -> Program:
        task = self.task
        counts_only = not (task.products or task.wants_one_state or task.wants_marginals)
        return Program(task, self._chain, keeps_final=True, counts_only=counts_only)

    @cached_property
    def _for_counts(self) -> Program:
        return Program(self.task, self._chain, keeps_final=True, counts_only=True)

    @cached_property
    def _for_means(self) -> Program:
        return Program(self.task, self._chain, keeps_final=False, counts_only=False)
