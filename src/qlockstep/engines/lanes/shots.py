"""Counts from shots that each take their own way, one in each lane."""

from collections.abc import Callable, Sequence
from functools import partial

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines import work
from qlockstep.engines.first_rank import OnFirstRank
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Offer, Placement, Progress, Site, Task
from qlockstep.engines.keys import all_counts, key_columns, keys_bytes, most_keys
from qlockstep.engines.lanes import device, limits
from qlockstep.engines.lanes.layout import shot_program
from qlockstep.engines.rates import Calibration
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.kernels import _native

# In work units, for each shot: a step beside its arithmetic, and a multiply-add in double precision.
_STEP = 250.0
_MULTIPLY_ADD = 3.0
# The kernels' own tallies, their sorted keys, and the dictionary.
_COPIES_OF_KEYS = 2
_MOST_LANES = 8


def with_lanes(task: Task, walk: Offer) -> Offer:
    """The better of a walk that shares states among shots, and a lane for each."""
    used = task.used
    is_counts = task.shots and not (task.products or task.wants_one_state or task.wants_marginals)
    if not is_counts or len(used.driven) > limits.MAX_SHOT_QUBITS or used.widest_evolution:
        return walk
    fixed = work.REGION + work.GATE * (used.gates + len(used.measurements) + used.resets) + work.SHOT * task.shots
    if fixed >= walk.work or (program := shot_program(task)) is None:
        return walk
    each = _STEP * program.steps + _MULTIPLY_ADD * program.multiply_adds
    units = fixed + each * max(task.shots, _MOST_LANES)
    return Offer(units, partial(ShotsJob, task, program, units, walk.job)) if units < walk.work else walk


class ShotsJob(Job):
    """Ranks share the shots. If one has a long loop or an error in an expression, the walk takes them all."""

    def __init__(
        self, task: Task, program: _native.LaneProgram, units: float, walk: Callable[[Site], Job], site: Site
    ) -> None:
        super().__init__(task, site)
        self._program, self._units, self._walk = program, units, walk(site)
        if site.crew and self._walk.ranks == 1:
            self._walk = OnFirstRank(self._walk, site.crew)
        self._ranks = site.crew.ranks if site.crew else None
        self.ranks = site.crew.size if site.crew else 1
        self._thread_bytes = _MOST_LANES * 16 << len(self.qubits)

    def memory(self, backend: str) -> Memory:
        task, walk = self.task, self._walk.memory(backend)
        assert walk is not None
        answers = _COPIES_OF_KEYS * keys_bytes(task.circuit.key_groups, most_keys(task.used, task.shots))
        own = Memory(
            16 << len(self.qubits),
            answers,
            self._thread_bytes + _native.LANE_ROUND_BYTES,
            device.DEVICE_BYTES * (backend == "cuda"),
        )
        return Memory._make(map(max, own, walk))

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        if self._walk.host_bytes(backend) == self.host_bytes(backend):
            return self._walk.shortage(backend, available)
        return super().shortage(backend, available)

    def cost(self) -> Cost:
        return Cost(1, self._program.multiply_adds * self.task.shots)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        shared = max(self._units - work.REGION, 0) / min(self.site.threads, calibration.cores) / self.ranks
        return calibration.work_seconds(work.REGION + shared) + device.START_SECONDS * (backend == "cuda")

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        (angles,), (key,), program, simd = angle_sets, seeds, self._program, self.site.simd
        rank, shots = self._ranks.rank if self._ranks else 0, self.task.shots
        own = range(shots * rank // self.ranks, shots * (rank + 1) // self.ranks)
        tallies = _native.LaneTallies(key_columns(self.task.circuit.key_groups), program.memory_words)
        if where.backend == "cuda":
            is_done = device.DeviceProgram(program, angles, simd).add_shots(key, own, tallies, progress)
        else:
            is_done = program.add_shots(angles, key, own.start, len(own), tallies, simd, self._threads(where), progress)
        if not all(self._ranks.share(is_done) if self._ranks else [is_done]):
            del tallies
            return self._walk.run(angle_sets, seeds, where, progress)
        return [Answers(all_counts(tallies.counts(), self._ranks))]

    def _threads(self, where: Placement) -> int:
        if where.memory_limit is None:
            return where.threads
        return min(where.threads, 1 + max(where.memory_limit - self.host_bytes("cpu"), 0) // self._thread_bytes)
