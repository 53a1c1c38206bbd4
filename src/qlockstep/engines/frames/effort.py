"""How much a run of shots takes, in quantities that a calibration turns into seconds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from qlockstep.engines.frames.runner import AnyProgram
from qlockstep.engines.rates import Calibration, Rates, word_slowdown
from qlockstep.kernels._frames import BLOCK_SHOTS

# A row of random bits takes as long as this many rows that are only read or written.
_ROWS_PER_RANDOM_ROW = 8
# A GPU reaches its rates with about this many blocks of shots.
_BLOCKS_PER_GPU = 128
# In work units.
_TABLEAU_BIT = 0.5


@dataclass(slots=True)
class FrameEffort:
    """With seconds for one of each in place of the counts, the same fields describe a backend."""

    calls: float = 0.0
    steps: float = 0.0
    rows: float = 0.0
    hits: float = 0.0
    result_bytes: float = 0.0

    def seconds(self, rates: Mapping[str, float], workers: float) -> float:
        shared = self.steps * rates["steps"] + self.rows * rates["rows"] + self.hits * rates["hits"]
        return self.calls * rates["calls"] + (shared + self.result_bytes * rates["result_bytes"]) / workers


def block_count(shots: int) -> int:
    return -(-shots // BLOCK_SHOTS)


def frame_effort(program: AnyProgram, shots: int, shot_bytes: int) -> FrameEffort:
    work, blocks = program.work, block_count(shots)
    rows = work.rows + _ROWS_PER_RANDOM_ROW * work.random_rows
    return FrameEffort(1, blocks * work.steps, blocks * rows, blocks * work.hits, shots * shot_bytes)


def sampling_seconds(
    program: AnyProgram, shots: int, shot_bytes: int, threads: int, backend: str, calibration: Calibration
) -> float:
    effort, blocks = frame_effort(program, shots, shot_bytes), max(block_count(shots), 1)
    if backend == "cpu":
        return effort.seconds(calibration.cpu["frames"], min(threads, calibration.cores, blocks))
    return effort.seconds(calibration.gpu.rates["frames"], min(calibration.gpus, blocks / _BLOCKS_PER_GPU))


def tableau_work(qubits: int, steps: int, collapses: int) -> float:
    """Work units for the reference run. A gate changes a few rows of the tableau, and a measurement up to all."""
    return _TABLEAU_BIT * (4 * (qubits + 1024) * steps + qubits**2 * (1 + collapses))


def built_in_rates(backend: str, simd: str) -> Rates:
    """The CPU's are rounded from an AMD EPYC server. The GPU's are guesses."""
    if backend == "cpu":
        return {"frames": asdict(FrameEffort(1e-5, 1e-8, 1.5e-9 * min(word_slowdown(simd), 2), 4e-9, 1.5e-10))}
    return {"frames": asdict(FrameEffort(5e-4, 5e-9, 5e-11, 5e-11, 1.5e-10))}
