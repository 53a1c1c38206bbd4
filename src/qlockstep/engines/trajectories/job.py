"""A task on trajectories, which ranks share among them: its memory, its time, and its runs."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import allocation_failure, format_bytes
from qlockstep.circuit.open_angles import NO_ANGLES, Angles
from qlockstep.engines.branching.expectations import on_state
from qlockstep.engines.branching.histories import BATCHES, estimates, histories_of
from qlockstep.engines.branching.loops import MAX_TURNS
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Product, Progress, Site, Task, part_of
from qlockstep.engines.keys import all_counts, key_columns, keys_bytes, most_keys
from qlockstep.engines.rates import Calibration
from qlockstep.engines.tiles import budget
from qlockstep.engines.tiles.cuda import device_bytes
from qlockstep.engines.tiles.effort import Effort
from qlockstep.engines.trajectories.device import DeviceState
from qlockstep.engines.trajectories.layout import Layout
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.kernels import _native

_BYTES_PER_SHOT = 64
_COPIES_OF_KEYS = 3
# Up to here each thread walks alone, with states that stay near its caches. Past it, all work on one.
_MAX_QUBITS_SIDE_BY_SIDE = 20


class Run(NamedTuple):
    """What kernels/trajectories/binding.cpp reads."""

    angles: Angles
    seed: int
    shots: int
    x_masks: Sequence[int]
    z_masks: Sequence[int]
    batches: int
    columns: Sequence[int]
    rank: int
    ranks: int
    simd: str
    threads: int
    walks: int
    states_each: int
    max_turns: int
    new_device_state: Callable[[], DeviceState] | None
    decide: Callable[[int, bytes, bool], tuple[int, bytes]]
    progress: Progress


class _Layouts:
    """Made on first use, and shared by the jobs for all angles."""

    def __init__(self, task: Task, active: Sequence[int]) -> None:
        self._task, self._active = task, active
        self.columns = key_columns(task.circuit.key_groups)

    @cached_property
    def for_counts(self) -> Layout:
        return Layout(self._task.circuit.body, self._checked(), self.columns, self._task.has_final_measurements)

    @cached_property
    def for_means(self) -> Layout:
        return Layout(self._task.before_final_measurements(), self._checked(), None, has_final=False)

    def _checked(self) -> Sequence[int]:
        if len(self._active) > _native.MAX_QUBITS:
            raise RequestError(f"A state holds at most {_native.MAX_QUBITS} qubits, not {len(self._active):,}.")
        return self._active


class TrajectoriesJob(Job):
    def __init__(self, task: Task, site: Site) -> None:
        super().__init__(task, site)
        self._layouts, self._angles = _Layouts(task, self.qubits), NO_ANGLES
        self._effort: Effort | None = None
        self._trajectories = task.trajectories if task.products else 0
        self._state_bytes = (8 if site.single else 16) << len(self.qubits)
        self._scratch_bytes = budget.scratch_bytes(self._state_bytes, task.used.widest_evolution)
        self._ranks = site.crew.ranks if site.crew else None
        self.ranks = site.crew.size if site.crew else 1

    def priced_for(self, angles: Angles) -> Self:
        job = copy.copy(self)
        job._angles, job._effort = angles, None
        return job

    def memory(self, backend: str) -> Memory:
        task, qubits = self.task, len(self.qubits)
        answers = _COPIES_OF_KEYS * keys_bytes(task.circuit.key_groups, most_keys(task.used, task.shots))
        answers += _BYTES_PER_SHOT * min(max(task.shots, self._trajectories), _native.SHOTS_PER_ROUND)
        answers += 32 * len(task.products) * min(self._trajectories, BATCHES)
        workspace = _native.WALK_BYTES + _native.workspace_bytes(min(qubits, _native.MAX_QUBITS), self.site.threads)
        if backend == "cpu":
            return Memory(self._state_bytes + self._scratch_bytes, answers, workspace)
        return Memory(
            self._state_bytes, answers, workspace, device_bytes(qubits, self.site.single) + self._scratch_bytes
        )

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed, site = self.host_bytes(backend), self.site
        ways_out = ["use fewer qubits" if self._state_bytes > self.memory(backend).answers else "take fewer shots"]
        if not site.single and needed - self._state_bytes // 2 <= available:
            ways_out.append("use single precision")
        ways_out.append("use more memory" if site.memory_limit is None else "raise memory_limit")
        message = (
            f"This job needs {format_bytes(needed)} ({format_bytes(self._state_bytes)} for a trajectory of "
            f"{len(self.qubits):,} qubits), but may use {format_bytes(available)}. To run it, {', or '.join(ways_out)}."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        effort = self._priced()
        return Cost(int(effort.passes), effort.multiply_adds)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        site, qubits = self.site, len(self.qubits)
        if backend == "cpu" and qubits <= _MAX_QUBITS_SIDE_BY_SIDE:
            alone = self._priced().seconds(calibration, backend, site.single, qubits, 1)
            return alone / min(site.threads, calibration.cores) / self.ranks
        return self._priced().seconds(calibration, backend, site.single, qubits, site.threads) / self.ranks

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        task, answers, total = self.task, Answers(), self.task.shots + self._trajectories
        walk = partial(self._walk, angle_sets[0], seeds[0], where)
        try:
            if task.shots:
                report = part_of(progress, 0, task.shots / total)
                answers.counts = all_counts(walk(self._layouts.for_counts, task.shots, (), report)[0], self._ranks)
            if task.products:
                report = part_of(progress, task.shots / total, 1)
                _, sums = walk(
                    self._layouts.for_means, self._trajectories, on_state(task.products, self.qubits), report
                )
                sums = sum(self._ranks.share(sums), np.zeros_like(sums)) if self._ranks else sums
                answers.means, answers.deviations = estimates(sums.reshape(-1, len(task.products)), self._trajectories)
        except MemoryError:
            raise allocation_failure(self._state_bytes, "GPU" if where.backend == "cuda" else "system") from None
        return [answers]

    def _walk(
        self,
        angles: Angles,
        seed: int,
        where: Placement,
        layout: Layout,
        shots: int,
        products: Sequence[Product],
        progress: Progress,
    ) -> tuple[dict[str, int], NDArray[np.int64]]:
        site, new_device_state = self.site, None
        if where.backend == "cuda":
            walks, states_each = 1, 1 + budget.spare_device_states(self.device_bytes())
            new_device_state = partial(DeviceState, _native.zero_state(len(self.qubits), site.single))
        else:
            walks, states_each = self._walks_and_states(where)
        run = Run(
            angles=angles,
            seed=seed,
            shots=shots,
            x_masks=[x for x, _ in products],
            z_masks=[z for _, z in products],
            batches=min(shots, BATCHES),
            columns=() if products else self._layouts.columns,
            rank=self._ranks.rank if self._ranks else 0,
            ranks=self.ranks,
            simd=site.simd,
            threads=where.threads,
            walks=walks,
            states_each=states_each,
            max_turns=MAX_TURNS,
            new_device_state=new_device_state,
            decide=layout.decide,
            progress=progress,
        )
        return layout.circuit.run(layout.gates, site.single, run)

    def _walks_and_states(self, where: Placement) -> tuple[int, int]:
        """A walk with one state must start again for each history, so a further one only opens if each has two."""
        sharers = len(self._ranks.on_host) if self._ranks else 1
        room = budget.spare_bytes(self.host_bytes("cpu"), where.memory_limit, sharers)
        walk_bytes = _native.WALK_BYTES + _native.workspace_bytes(len(self.qubits), 1) + self._scratch_bytes
        walks = 1
        if len(self.qubits) <= _MAX_QUBITS_SIDE_BY_SIDE:
            walks = min(where.threads, 1 + max(room - self._state_bytes, 0) // (walk_bytes + 2 * self._state_bytes))
        spare = (room - (walks - 1) * (walk_bytes + self._state_bytes)) // self._state_bytes // walks
        return walks, 1 + min(spare, budget.MAX_SPARE_STATES)

    def _priced(self) -> Effort:
        """A history shares half of the circuit with others, on average."""
        if self._effort is None:
            task, layouts, size = self.task, self._layouts, 1 << len(self.qubits)
            histories = sum(histories_of(task, shots) for shots in (task.shots, self._trajectories) if shots)
            program = (layouts.for_counts if task.shots else layouts.for_means).gates.compile(
                self._angles, 0, self.site.single
            )
            effort = Effort(states=1, allocated=size, shots=task.shots + self._trajectories)
            effort.add_program(program, max(histories / 2, 1))
            effort.keys, effort.gates = most_keys(task.used, task.shots), task.used.gates * (1 + histories / 32)
            effort.swept = effort.sampled = effort.downloaded = histories * size
            effort.paired = histories * size * len({x for x, _ in task.products})
            self._effort = effort
        return self._effort
