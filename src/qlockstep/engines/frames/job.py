"""A task on Pauli frames: its memory, its time, and its counts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import format_bytes
from qlockstep.circuit.clifford import Translation
from qlockstep.circuit.clifford.parities import ONE
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.frames.counts import count_shots, counting_bytes
from qlockstep.engines.frames.cpu import CpuRunner
from qlockstep.engines.frames.cuda import CudaRunner, least_device_bytes
from qlockstep.engines.frames.effort import frame_effort, sampling_seconds, tableau_work
from qlockstep.engines.frames.encoding import encode
from qlockstep.engines.frames.runner import Runner, row_bytes
from qlockstep.engines.frames.sharing import own_shots
from qlockstep.engines.frames.shots import Shots, reference_sample
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Progress, Site, Task
from qlockstep.engines.keys import most_keys
from qlockstep.engines.rates import Calibration
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.hardware import find_gpus
from qlockstep.kernels import _frames


class FramesJob(Job):
    """Clbits are sampled as the detectors that their translation ends with, and a record as itself."""

    def __init__(self, task: Task, translation: Translation, site: Site) -> None:
        super().__init__(task, site)
        self._circuit = circuit = encode(translation.body)
        self._program = _frames.compile(circuit.arrays, detectors=not task.circuit.counts_record)
        self._key_bits, self._planes = translation.key_bits, translation.planes
        self.qubits = tuple(circuit.qubits.tolist())
        if task.circuit.counts_record:
            self._groups, self._keys = (
                [circuit.num_measurements],
                min(task.shots, 1 << min(circuit.num_measurements, 64)),
            )
        else:
            self._groups, self._keys = list(map(len, task.circuit.key_groups)), most_keys(task.used, task.shots)
        self._shot_bytes = self._planes * row_bytes(sum(self._groups))
        self._counts_bytes = counting_bytes(sum(self._groups), len(self._groups), self._planes, task.shots, self._keys)
        self.ranks = site.crew.size if site.crew else 1
        self._ranks = site.crew.ranks if site.crew else None
        self._own_shots = own_shots(task.shots, self._ranks.rank if self._ranks else 0, self.ranks)

    def memory(self, backend: str) -> Memory:
        device = least_device_bytes(self._program, self._shot_bytes) if backend == "cuda" else 0
        return Memory(self._circuit.reference_bytes + self._program.block_bytes, self._counts_bytes, device=device)

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed, for_counts = self.host_bytes(backend), self._counts_bytes + self.site.held_bytes
        limit = "is free" if self.site.memory_limit is None else "is the memory_limit"
        message = (
            f"This job needs {format_bytes(needed)} (up to {format_bytes(for_counts)} for the counts, "
            f"{format_bytes(self._circuit.reference_bytes)} for the noiseless reference run), but "
            f"{format_bytes(available)} {limit}. To run it, use fewer shots, qubits or measurements, or more memory."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        return Cost(int(self._program.work.batches), frame_effort(self._program, self.task.shots, 0).rows)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        circuit, host, shots = self._circuit, calibration.host, len(self._own_shots)
        sampling = sampling_seconds(self._program, shots, self._shot_bytes, self.site.threads, backend, calibration)
        reference = tableau_work(len(self.qubits), circuit.num_operations, circuit.num_measurements)
        counting = shots * host["shots"] + self._keys * host["keys"]
        return sampling + calibration.work_seconds(reference) + counting + circuit.num_targets * host["gates"]

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        return [Answers(self._counts(seed, where, progress) if self.task.shots else None) for seed in seeds]

    def _counts(self, seed: int, where: Placement, progress: Progress) -> dict[str, int]:
        reference, runner = self._reference(progress), self._runner(where)
        source, is_reversed = Shots(self._program, seed, may_be_certain=False), self.task.circuit.counts_record
        source.taken, shots = self._own_shots.start, len(self._own_shots)
        counts = (
            count_shots(source, runner, shots, reference, self._groups, self._planes, is_reversed, progress)
            if shots
            else {}
        )
        if not self._ranks:
            return counts
        total: Counter[str] = Counter()
        for rank in range(self._ranks.size):
            total.update(self._ranks.from_rank(rank, counts))
        return dict(total)

    def _runner(self, where: Placement) -> Runner:
        if where.backend == "cuda":
            return CudaRunner(self._program, find_gpus(), self._shot_bytes)
        threads = where.threads
        if where.memory_limit is not None:
            threads = min(threads, 1 + (where.memory_limit - self.host_bytes("cpu")) // self._program.block_bytes)
        return CpuRunner(self._program, threads)

    def _reference(self, progress: Progress) -> NDArray[np.uint8]:
        packed = reference_sample(self._circuit, progress)
        if self.task.circuit.counts_record:
            return packed
        ones = {ONE, *np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist()}
        return np.packbits(np.array([len(parity & ones) % 2 for parity in self._key_bits], np.uint8), bitorder="little")
