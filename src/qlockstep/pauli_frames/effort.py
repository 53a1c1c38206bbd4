"""How much a run of shots takes, in quantities that a calibration turns into seconds."""

from dataclasses import dataclass

from qlockstep.kernels._frames import BLOCK_SHOTS, Program

# A row of random bits takes as long as this many rows that are only read or written.
_ROWS_PER_RANDOM_ROW = 8


@dataclass(slots=True)
class FrameEffort:
    """With seconds for one of each in place of the counts, the same fields describe a backend."""

    calls: float = 0.0
    steps: float = 0.0
    rows: float = 0.0
    hits: float = 0.0
    result_bytes: float = 0.0

    def seconds(self, rates: "FrameEffort", workers: float) -> float:
        shared = self.steps * rates.steps + self.rows * rates.rows + self.hits * rates.hits
        return self.calls * rates.calls + (shared + self.result_bytes * rates.result_bytes) / workers


def block_count(shots: int) -> int:
    return -(-shots // BLOCK_SHOTS)


def frame_effort(program: Program, shots: int, shot_bytes: int) -> FrameEffort:
    work, blocks = program.work, block_count(shots)
    rows = work.rows + _ROWS_PER_RANDOM_ROW * work.random_rows
    return FrameEffort(1, blocks * work.steps, blocks * rows, blocks * work.hits, shots * shot_bytes)
