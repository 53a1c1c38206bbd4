"""One program on the backends, and the choice among them for each call."""

from functools import partial

from qlockstep.engines.frames.cpu import CpuRunner
from qlockstep.engines.frames.cuda import CudaRunner, warn_of_cpu
from qlockstep.engines.frames.effort import sampling_seconds
from qlockstep.engines.frames.runner import AnyProgram, Runner
from qlockstep.errors import GpuError
from qlockstep.hardware import find_gpus, simd_level
from qlockstep.planner.backends import CallByCall
from qlockstep.runtime.machine import this_machine


class Runners:
    def __init__(self, program: AnyProgram, backend: str, threads: int) -> None:
        self._program, self._threads = program, threads
        self._cpu = CpuRunner(program, threads)
        self._cuda = CudaRunner(program, find_gpus()) if backend == "cuda" else None
        self._choice = CallByCall() if backend == "auto" else None

    def choose(self, shots: int, shot_bytes: int, stored: bool = True) -> Runner:
        """The choice changes no bit. Shots that are not `stored` take room on a GPU, and no time to copy."""
        if self._choice:
            seconds = partial(sampling_seconds, self._program, shots, shot_bytes * stored, self._threads)
            if not self._choice.prefers_gpu(seconds, this_machine(simd_level())):
                return self._cpu
            if self._cuda is None:
                try:
                    self._cuda = CudaRunner(self._program, find_gpus(), shot_bytes, fallback=self._cpu)
                except (GpuError, MemoryError) as error:
                    self._choice = None
                    warn_of_cpu(error)
        return self._cpu if self._cuda is None or self._cuda.has_given_up else self._cuda
