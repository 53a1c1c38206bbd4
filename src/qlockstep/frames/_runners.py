"""One program on the backends, and the choice among them for each call."""

from functools import partial

from qlockstep.engines.frames.cpu import CpuRunner
from qlockstep.engines.frames.cuda import CudaRunner, least_device_bytes
from qlockstep.engines.frames.effort import sampling_seconds
from qlockstep.engines.frames.runner import AnyProgram, Runner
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
                needed = least_device_bytes(self._program, shot_bytes)
                with_room = [gpu for gpu in find_gpus() if gpu.free_memory() >= needed]
                self._cuda = CudaRunner(self._program, with_room) if with_room else None
        return self._cuda or self._cpu
