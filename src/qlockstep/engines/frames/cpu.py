"""Runs ranges of shots on SIMD words and threads."""

from qlockstep.engines.frames.runner import ShotRange
from qlockstep.engines.interface import Progress
from qlockstep.hardware import free_memory, simd_level
from qlockstep.kernels import _frames

# Asking what is free takes longer than a few shots do.
_SURELY_FREE_BYTES = 64 << 20


class CpuRunner:
    def __init__(self, program: _frames.Program, threads: int) -> None:
        self._program = program
        self._threads = threads
        self._simd = simd_level(_frames.simd_levels())

    def run(self, wanted: ShotRange, progress: Progress) -> None:
        threads = min(self._threads, wanted.blocks)
        if threads > 1 and threads * self._program.block_bytes > _SURELY_FREE_BYTES:
            # The outputs are not yet written, so they do not yet count as used.
            threads = max(1, min(threads, (free_memory() - wanted.outputs.nbytes) // self._program.block_bytes))
        _frames.sample(
            self._program,
            seed=wanted.key,
            first_shot=wanted.first_shot,
            outputs=wanted.outputs,
            columns=wanted.columns,
            finals=wanted.finals,
            packed=wanted.packed,
            reference=wanted.reference,
            start=None if wanted.start is None else wanted.start.reshape(-1),
            noisy=wanted.noisy,
            randomized=wanted.randomized,
            simd=self._simd,
            threads=threads,
            progress=progress,
        )
