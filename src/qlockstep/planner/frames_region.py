"""A region on the Pauli-frame engine. Importing this loads Stim."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import stim
from numpy.typing import NDArray

from qlockstep.circuit.clifford import Translation
from qlockstep.circuit.clifford.parities import ONE, Parity
from qlockstep.circuit.from_stim import read_stim
from qlockstep.circuit.stabilizer import StabilizerCircuit
from qlockstep.dense import Answers, Task
from qlockstep.dense.counts import most_keys
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.hardware import find_gpus
from qlockstep.hardware.ranks import Ranks
from qlockstep.kernels._frames import Program
from qlockstep.pauli_frames.counts import count_shots, counting_bytes
from qlockstep.pauli_frames.cpu import CpuRunner
from qlockstep.pauli_frames.cuda import CudaRunner, least_device_bytes
from qlockstep.pauli_frames.effort import block_count, frame_effort
from qlockstep.pauli_frames.reference import reference_bytes, reference_sample
from qlockstep.pauli_frames.sharing import own_shots
from qlockstep.pauli_frames.shots import Shots, compile_program
from qlockstep.pauli_frames.task import Runner, row_bytes
from qlockstep.planner.calibration import Calibration
from qlockstep.planner.request import Request
from qlockstep.planner.sizes import format_bytes
from qlockstep.planner.strategies import work


class FramesRegion:
    """Implements `RegionRun`. Keys hold the `key_bits`, or else all measurements with the first on the right."""

    engine = "frames"
    is_fragment = False

    def __init__(
        self,
        circuit: StabilizerCircuit,
        request: Request,
        shots: int,
        keys: int,
        groups: Sequence[int],
        key_bits: Sequence[Parity] | None = None,
        held_bytes: int = 0,
    ) -> None:
        self.qubits: tuple[int, ...] = tuple(circuit.qubits.tolist())
        self._circuit, self._request, self._shots, self._keys = circuit, request, shots, keys
        self._groups, self._key_bits = groups, key_bits
        self._own_shots = range(shots)
        self._ranks: Ranks | None = None
        self._shot_bytes = row_bytes(sum(groups))
        self._counts_bytes = held_bytes + counting_bytes(sum(groups), len(groups), shots, keys)
        self.data_bytes = self._counts_bytes + reference_bytes(circuit) + self._program.block_bytes

    @classmethod
    def of_task(cls, task: Task, translation: Translation, request: Request, held_bytes: int) -> Self:
        circuit = read_stim(stim.Circuit(translation.text))
        groups = list(map(len, task.circuit.key_groups))
        keys = most_keys(task.used, task.shots)
        return cls(circuit, request, task.shots, keys, groups, translation.key_bits, held_bytes)

    @classmethod
    def of_stim(cls, circuit: StabilizerCircuit, request: Request) -> Self:
        if not circuit.num_measurements and request.shots:
            qubits = " ".join(map(str, range(circuit.original.num_qubits)))
            circuit = read_stim(circuit.original + stim.Circuit(f"M {qubits}"))
        keys = min(request.shots, 1 << min(circuit.num_measurements, 64))
        return cls(circuit, request, request.shots, keys, [circuit.num_measurements])

    def share_shots(self, size: int, ranks: Ranks | None) -> None:
        """Without `ranks`, the region is only predicted."""
        self._own_shots, self._ranks = own_shots(self._shots, ranks.rank if ranks else 0, size), ranks

    def host_bytes(self, backend: str) -> int:
        return self.data_bytes

    def device_bytes(self) -> int:
        return least_device_bytes(self._program, self._shot_bytes)

    def refusal(self, backend: str, available: int) -> NotEnoughMemoryError:
        limit = "is free" if self._request.memory_limit is None else "is the memory_limit"
        message = (
            f"This job needs {format_bytes(self.data_bytes)} (up to {format_bytes(self._counts_bytes)} for the counts, "
            f"{format_bytes(reference_bytes(self._circuit))} for the noiseless reference run), but "
            f"{format_bytes(available)} {limit}. To run it, use fewer shots, qubits or measurements, or more memory."
        )
        return NotEnoughMemoryError(message, self.data_bytes, available)

    def cost(self) -> tuple[int, float]:
        return int(self._program.work.batches), frame_effort(self._program, self._shots, 0).rows

    def seconds(self, backend: str, calibration: Calibration) -> float:
        circuit, host, shots = self._circuit, calibration.cpu.double, len(self._own_shots)
        effort = frame_effort(self._program, shots, self._shot_bytes)
        sampling = calibration.frame_seconds(effort, block_count(shots), backend, self._request.threads)
        reference = work.tableau_work(len(self.qubits), circuit.num_operations, circuit.num_collapses)
        counting = shots * host.shots + self._keys * host.keys
        return sampling + calibration.work_seconds(reference) + counting + len(circuit.targets) * host.gates

    def execute(self, backend: str, seed: int, progress: Callable[[float], None] | None) -> Answers:
        if not self._shots:
            return Answers()
        reference = self._reference(None if progress is None else lambda: progress(0.0))
        runner: Runner = CudaRunner(self._program, find_gpus()) if backend == "cuda" else self._cpu_runner()
        source, is_reversed = Shots(self._program, seed, may_be_certain=False), self._key_bits is None
        source.taken, shots = self._own_shots.start, len(self._own_shots)
        counts = count_shots(source, runner, shots, reference, self._groups, is_reversed, progress) if shots else {}
        if self._ranks:
            total: Counter[str] = Counter()
            for rank in range(self._ranks.size):
                total.update(self._ranks.from_rank(rank, counts))
            counts = dict(total)
        return Answers(counts)

    @cached_property
    def _program(self) -> Program:
        return compile_program(self._circuit, detectors=self._key_bits is not None)

    def _cpu_runner(self) -> CpuRunner:
        threads, limit = self._request.threads, self._request.memory_limit
        if limit is not None:
            threads = min(threads, 1 + (limit - self.data_bytes) // self._program.block_bytes)
        return CpuRunner(self._program, threads)

    def _reference(self, waiting: Callable[[], None] | None) -> NDArray[np.uint8]:
        packed = reference_sample(self._circuit, waiting)
        if self._key_bits is None:
            return packed
        ones = {ONE, *np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist()}
        return np.packbits(np.array([len(parity & ones) % 2 for parity in self._key_bits], np.uint8), bitorder="little")
