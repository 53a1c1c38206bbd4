"""Runs ranges of shots on SIMD words and threads."""

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.frames.runner import AnyProgram, CountedRange, ShotRange
from qlockstep.engines.interface import Progress
from qlockstep.hardware import free_memory, simd_level
from qlockstep.kernels import _frames

# Asking what is free takes longer than a few shots do.
_SURELY_FREE_BYTES = 64 << 20


def threads_with_room(threads: int, block_bytes: int, unwritten_bytes: int) -> int:
    """Outputs that are not yet written do not yet count as used."""
    if threads > 1 and threads * block_bytes > _SURELY_FREE_BYTES:
        return max(1, min(threads, (free_memory() - unwritten_bytes) // block_bytes))
    return threads


class CpuRunner:
    def __init__(self, program: AnyProgram, threads: int) -> None:
        self._program = program
        self._threads = threads
        self._simd = simd_level(_frames.simd_levels())

    def run(self, wanted: ShotRange, progress: Progress) -> None:
        threads = threads_with_room(min(self._threads, wanted.blocks), self._program.block_bytes, wanted.outputs.nbytes)
        _frames.sample(
            self._program,
            seed=wanted.key,
            first_shot=wanted.first_shot,
            outputs=wanted.outputs,
            columns=wanted.columns,
            finals=wanted.finals,
            errors=wanted.errors,
            packed=wanted.packed,
            reference=wanted.reference,
            start=None if wanted.start is None else wanted.start.reshape(-1),
            noisy=wanted.noisy,
            randomized=wanted.randomized,
            simd=self._simd,
            threads=threads,
            progress=progress,
        )

    def count(self, wanted: CountedRange, progress: Progress) -> NDArray[np.uint64]:
        return _frames.count(
            self._program,
            seed=wanted.key,
            first_shot=wanted.first_shot,
            shots=wanted.shots,
            postselected=wanted.postselected,
            randomized=wanted.randomized,
            simd=self._simd,
            threads=threads_with_room(min(self._threads, wanted.blocks), self._program.block_bytes, 0),
            progress=progress,
        )
