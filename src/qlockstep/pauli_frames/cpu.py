"""Runs tasks on SIMD words and threads."""

from qlockstep.hardware import free_memory, simd_level
from qlockstep.kernels import _frames
from qlockstep.pauli_frames.task import Progress, Task

# Asking what is free takes longer than a small task.
_SURELY_FREE_BYTES = 64 << 20


class CpuRunner:
    def __init__(self, program: _frames.Program, threads: int) -> None:
        self._program = program
        self._threads = threads
        self._simd = simd_level(_frames.simd_levels())

    def run(self, task: Task, progress: Progress) -> None:
        threads = min(self._threads, task.blocks)
        if threads > 1 and threads * self._program.block_bytes > _SURELY_FREE_BYTES:
            # The outputs are not yet written, so they do not yet count as used.
            threads = max(1, min(threads, (free_memory() - task.outputs.nbytes) // self._program.block_bytes))
        _frames.sample(
            self._program,
            seed=task.key,
            first_shot=task.first_shot,
            outputs=task.outputs,
            columns=task.columns,
            finals=task.finals,
            packed=task.packed,
            reference=task.reference,
            start=None if task.start is None else task.start.reshape(-1),
            noisy=task.noisy,
            randomized=task.randomized,
            simd=self._simd,
            threads=threads,
            progress=progress,
        )
