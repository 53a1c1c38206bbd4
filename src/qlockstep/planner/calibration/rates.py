"""Turns the effort of a run into seconds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from qlockstep.dense import Effort
from qlockstep.pauli_frames.effort import FrameEffort

# A thread needs about this many amplitudes of its own to be of use.
_QUBITS_PER_THREAD = 14
# A GPU reaches its rates for frames with about this many blocks of shots.
_BLOCKS_PER_GPU = 128


class Rates(NamedTuple):
    """Seconds for one of each quantity. The CPU's are for one thread, where threads share the quantity."""

    single: Effort
    double: Effort
    frames: FrameEffort


class GpuRates(NamedTuple):
    """`name` is that of the GPU that was measured."""

    name: str | None
    start_seconds: float
    rates: Rates

    @property
    def is_measured(self) -> bool:
        return self.name is not None


@dataclass(frozen=True, slots=True)
class Calibration:
    """`status` tells a person where the figures come from."""

    cpu: Rates
    gpu: GpuRates
    cores: int
    is_measured: bool
    status: str

    def with_gpu(self, name: str) -> "Calibration":
        return self if self.gpu.name in (name, None) else replace(self, gpu=DEFAULT_GPU)

    def seconds(self, effort: Effort, backend: str, single: bool, qubits: int, threads: int) -> float:
        host = self.cpu.single if single else self.cpu.double
        workers = useful_threads(qubits, min(threads, self.cores))
        if backend == "cpu":
            return backend_seconds(effort, host, workers) + _host_seconds(effort, host, workers)
        device = self.gpu.rates.single if single else self.gpu.rates.double
        return backend_seconds(effort, device, 1) + _host_seconds(effort, host, workers)

    def frame_seconds(self, effort: FrameEffort, blocks: int, backend: str, threads: int, gpus: int = 1) -> float:
        blocks = max(blocks, 1)
        if backend == "cpu":
            return effort.seconds(self.cpu.frames, min(threads, self.cores, blocks))
        return effort.seconds(self.gpu.rates.frames, min(gpus, blocks / _BLOCKS_PER_GPU))

    def work_seconds(self, work_units: float) -> float:
        """Joining regions is bound by memory and Python, so it scales with the time to compile a gate."""
        return work_units * _SECONDS_PER_WORK_UNIT * self.cpu.double.gates / _HOST.gates


def useful_threads(qubits: int, threads: int) -> int:
    return min(threads, 1 << max(qubits - _QUBITS_PER_THREAD, 0))


def backend_seconds(effort: Effort, rates: Effort, workers: int) -> float:
    fixed = (
        effort.states * rates.states
        + effort.calls * rates.calls
        + effort.passes * rates.passes
        + effort.steps * rates.steps
    )
    shared = (
        effort.allocated * rates.allocated
        + effort.moved * rates.moved
        + effort.multiply_adds * rates.multiply_adds
        + effort.swept * rates.swept
        + effort.paired * rates.paired
        + effort.summed * rates.summed
        + effort.downloaded * rates.downloaded
    )
    return fixed + shared / workers


def _host_seconds(effort: Effort, rates: Effort, workers: int) -> float:
    alone = effort.gates * rates.gates + effort.shots * rates.shots + effort.keys * rates.keys
    return alone + effort.sampled * rates.sampled / workers


def default_cpu(simd: str) -> Rates:
    """Rounded from an AMD EPYC server with AVX2. The factors for other words are guesses from their width."""
    slowdown = {"avx512": 0.7, "avx2": 1, "neon": 2}.get(simd, 5)

    def rates(size: int) -> Effort:
        return replace(
            _HOST,
            allocated=1.5e-9 * size,
            moved=2e-9 * size,
            multiply_adds=2.4e-11 * size * slowdown,
            swept=1.2e-9 * size,
            paired=3e-10 * slowdown,
            summed=1e-11,
            sampled=8e-10 * size,
        )

    return Rates(rates(1), rates(2), FrameEffort(1e-5, 1e-8, 1.5e-9 * min(slowdown, 2), 4e-9, 1.5e-10))


def _default_gpu(size: int, multiply_add_seconds: float) -> Effort:
    return Effort(
        states=1e-3,
        calls=1e-4,
        passes=1e-4,
        steps=1e-6,
        allocated=2e-11 * size,
        moved=4e-11 * size,
        multiply_adds=multiply_add_seconds,
        swept=4e-11 * size,
        paired=4e-11 * size,
        summed=1e-11,
        downloaded=2.5e-9 * size,
    )


_SECONDS_PER_WORK_UNIT = 1.5e-11
_HOST = Effort(states=1e-4, calls=1e-5, passes=2e-5, steps=2e-7, gates=2e-6, shots=8e-8, keys=3e-7)
# Not measured: a modest card, with 400 GB/s of memory and slow double precision.
DEFAULT_GPU = GpuRates(
    None, 1.5, Rates(_default_gpu(1, 4e-13), _default_gpu(2, 6e-12), FrameEffort(5e-4, 5e-9, 5e-11, 5e-11, 1.5e-10))
)
