"""A task's shots: their memory, their time, and their counts."""

from collections.abc import Sequence

import numpy as np

from qlockstep._sizes import format_bytes
from qlockstep.circuit.clifford import Translation
from qlockstep.circuit.clifford.parities import ONE
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines import work
from qlockstep.engines.frames.counts import count_shots, counting_bytes
from qlockstep.engines.frames.encoding import Encoded
from qlockstep.engines.frames.sharing import own_shots
from qlockstep.engines.frames.shots import Shots
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Progress, Site, Task
from qlockstep.engines.keys import all_counts, most_keys
from qlockstep.engines.near_clifford.runner import ActiveRunner
from qlockstep.engines.rates import Calibration
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.kernels._near_clifford import Program

# In work units: an amplitude in one pass, and a fault.
_AMPLITUDE = 12.0
_HIT = 300.0


def shots_work(program: Program, shots: int) -> float:
    """If no two shots have their signs and outcomes in common."""
    return shots * (work.SHOT + _HIT * program.hits + _AMPLITUDE * program.work)


class ShotsJob(Job):
    """Clbits are sampled as the detectors that their translation ends with, and a record as itself."""

    def __init__(
        self, task: Task, translation: Translation, circuit: Encoded, program: Program, peak: str, site: Site
    ) -> None:
        super().__init__(task, site)
        self._program, self._planes, self._peak = program, translation.planes, peak
        self.qubits, self.notes = tuple(circuit.qubits.tolist()), (f"near_clifford: {peak}",)
        self._ones = np.packbits(np.array([ONE in bit for bit in translation.key_bits], np.uint8), bitorder="little")
        if task.circuit.counts_record:
            self._groups, keys = [program.outputs], min(task.shots, 1 << min(program.outputs, 64))
        else:
            self._groups, keys = list(map(len, task.circuit.key_groups)), most_keys(task.used, task.shots)
        self._counts_bytes = counting_bytes(sum(self._groups), len(self._groups), self._planes, task.shots, keys)
        self.ranks = site.crew.size if site.crew else 1
        self._ranks = site.crew.ranks if site.crew else None
        self._own_shots = own_shots(task.shots, self._ranks.rank if self._ranks else 0, self.ranks)

    def memory(self, backend: str) -> Memory | None:
        return Memory(self._program.thread_bytes, self._counts_bytes) if backend == "cpu" else None

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed = self.host_bytes(backend)
        limit = "is free" if self.site.memory_limit is None else "is the memory_limit"
        message = (
            f"This job needs {format_bytes(needed)} ({format_bytes(self._program.thread_bytes)} for {self._peak}), but "
            f"{format_bytes(available)} {limit}. To run it, use fewer shots or non-Clifford gates, or more memory."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        return Cost(self._program.passes, self._program.work * self.task.shots)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        workers = min(self.site.threads, calibration.cores)
        return calibration.work_seconds(shots_work(self._program, len(self._own_shots))) / workers

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        threads = where.threads
        if where.memory_limit is not None:
            threads = min(threads, 1 + (where.memory_limit - self.host_bytes("cpu")) // self._program.thread_bytes)
        runner = ActiveRunner(self._program, threads, None)
        return [Answers(all_counts(self._own_counts(runner, seed, progress), self._ranks)) for seed in seeds]

    def _own_counts(self, runner: ActiveRunner, seed: int, progress: Progress) -> dict[str, int]:
        source, shots = Shots(None, seed, may_be_certain=False), len(self._own_shots)
        source.taken, is_reversed = self._own_shots.start, self.task.circuit.counts_record
        if not shots:
            return {}
        counts = count_shots(source, runner, shots, self._ones, self._groups, self._planes, is_reversed, progress)
        return dict(sorted(counts.items()))
