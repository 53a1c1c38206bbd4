"""Chooses the CPU or the GPUs for each call of a sampler, by calibrated seconds. The choice changes no bit."""

from qlockstep.errors import NoGpuError
from qlockstep.hardware import find_gpus, gpu_is_started, simd_level
from qlockstep.kernels._frames import Program
from qlockstep.pauli_frames.cpu import CpuRunner
from qlockstep.pauli_frames.cuda import CudaRunner, least_device_bytes
from qlockstep.pauli_frames.effort import block_count, frame_effort
from qlockstep.pauli_frames.task import Runner
from qlockstep.planner.calibration import Calibration, current_calibration


class FrameBackends:
    def __init__(self, program: Program, backend: str, threads: int) -> None:
        self._program, self._backend, self._threads = program, backend, threads
        self._cpu = CpuRunner(program, threads)
        self._cuda = CudaRunner(program, find_gpus()) if backend == "cuda" else None
        self._missed_seconds = 0.0

    def runner(self, shots: int, shot_bytes: int) -> Runner:
        """Many small calls start the GPU too, once it would have saved as much time as its start takes."""
        if self._backend != "auto":
            return self._cuda or self._cpu
        calibration = current_calibration(simd_level())
        if not gpu_is_started():
            self._missed_seconds += max(self._saving(calibration, shots, shot_bytes, 1), 0.0)
            if self._missed_seconds <= calibration.gpu.start_seconds:
                return self._cpu
        try:
            gpus = find_gpus()
        except NoGpuError:
            self._backend = "cpu"
            return self._cpu
        if self._saving(calibration.with_gpu(gpus[0].name), shots, shot_bytes, len(gpus)) <= 0:
            return self._cpu
        if self._cuda is None:
            needed = least_device_bytes(self._program, shot_bytes)
            if with_room := [gpu for gpu in gpus if gpu.free_memory() >= needed]:
                self._cuda = CudaRunner(self._program, with_room)
        return self._cuda or self._cpu

    def _saving(self, calibration: Calibration, shots: int, shot_bytes: int, gpus: int) -> float:
        effort, blocks = frame_effort(self._program, shots, shot_bytes), block_count(shots)
        on_cpu = calibration.frame_seconds(effort, blocks, "cpu", self._threads)
        return on_cpu - calibration.frame_seconds(effort, blocks, "cuda", self._threads, gpus)
