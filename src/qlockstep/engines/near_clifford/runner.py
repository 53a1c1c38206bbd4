"""Runs ranges of shots on SIMD words and threads."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.frames.cpu import threads_with_room
from qlockstep.engines.frames.runner import CountedRange, ShotRange
from qlockstep.engines.interface import Progress
from qlockstep.hardware import simd_level
from qlockstep.kernels import _near_clifford


class ActiveRunner:
    """Implements `Runner`, one call at a time. Every shot's outputs are XORed with the packed `reference`."""

    def __init__(self, program: _near_clifford.Program, threads: int, reference: NDArray[np.uint8] | None) -> None:
        self._kernels, self._reference = _near_clifford.Runner(program), reference
        self._faults: _near_clifford.FixedFaults | None = None
        # A thread keeps its memory from one call to the next.
        self._threads = threads_with_room(threads, program.thread_bytes, 0)
        self._simd = simd_level(_near_clifford.simd_levels())

    def with_faults(self, faults: _near_clifford.FixedFaults) -> Self:
        """The two share their memory."""
        other = copy(self)
        other._faults = faults
        return other

    def run(self, wanted: ShotRange, progress: Progress) -> None:
        self._kernels.sample(
            key=wanted.key,
            first_shot=wanted.first_shot,
            outputs=wanted.outputs,
            columns=wanted.columns,
            finals=wanted.finals,
            packed=wanted.packed,
            reference=self._reference if wanted.reference is None else wanted.reference,
            noisy=wanted.noisy,
            faults=self._faults,
            simd=self._simd,
            threads=self._threads,
            progress=progress,
        )

    def count(self, wanted: CountedRange, progress: Progress) -> NDArray[np.uint64]:
        return self._kernels.count(
            key=wanted.key,
            first_shot=wanted.first_shot,
            shots=wanted.shots,
            postselected=wanted.postselected,
            reference=self._reference,
            faults=self._faults,
            simd=self._simd,
            threads=self._threads,
            progress=progress,
        )
