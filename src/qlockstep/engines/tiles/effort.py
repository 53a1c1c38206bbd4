"""Counts what a run does, in the quantities that its time is proportional to."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from qlockstep.engines.rates import BUILT_IN_HOST_RATES, Calibration, Rates, word_slowdown
from qlockstep.kernels import _native

# A thread needs about this many amplitudes of its own to be of use.
_QUBITS_PER_THREAD = 14


@dataclass(slots=True, kw_only=True)
class Effort:
    """With seconds for one of each in place of the counts, the same fields describe a backend.

    Passes carry amplitudes through the cache (`moved`). Collapses, copies and preparations go over them in memory
    (`swept`). Expectations multiply them once for each X mask (`paired`), and add them up once for each product
    (`summed`).
    """

    # Paid once, whatever the size of the state.
    states: float = 0.0
    calls: float = 0.0
    passes: float = 0.0
    steps: float = 0.0
    # In amplitudes, and shared among threads.
    allocated: float = 0.0
    moved: float = 0.0
    multiply_adds: float = 0.0
    swept: float = 0.0
    paired: float = 0.0
    summed: float = 0.0
    downloaded: float = 0.0
    # A GPU has no rate of its own for this, and takes that of a sweep.
    sampled: float = 0.0
    # The host's part, whatever the backend.
    gates: float = 0.0
    shots: float = 0.0
    keys: float = 0.0

    def on_slice(self, slices: int) -> "Effort":
        if slices == 1:
            return self
        shared = ("allocated", "moved", "multiply_adds", "swept", "paired", "summed", "downloaded", "sampled")
        return replace(self, **{name: getattr(self, name) / slices for name in shared})

    def add_program(self, program: _native.Program, times: float) -> None:
        self.calls += times
        self.passes += times * program.passes
        self.steps += times * program.steps
        self.moved += times * program.amplitudes_moved
        self.multiply_adds += times * program.multiply_adds

    def seconds(self, calibration: Calibration, backend: str, single: bool, qubits: int, threads: int) -> float:
        table, workers = "single" if single else "double", useful_threads(qubits, min(threads, calibration.cores))
        host = calibration.cpu[table]
        on_host = self.gates * host["gates"] + self.shots * host["shots"] + self.keys * host["keys"]
        if backend == "cpu":
            return self.backend_seconds(host, workers) + self.sampled * host["sampled"] / workers + on_host
        device = calibration.gpu.rates[table]
        return self.backend_seconds(device, 1) + self.sampled * device["swept"] + on_host

    def backend_seconds(self, rates: Mapping[str, float], workers: int) -> float:
        fixed = (
            self.states * rates["states"]
            + self.calls * rates["calls"]
            + self.passes * rates["passes"]
            + self.steps * rates["steps"]
        )
        shared = (
            self.allocated * rates["allocated"]
            + self.moved * rates["moved"]
            + self.multiply_adds * rates["multiply_adds"]
            + self.swept * rates["swept"]
            + self.paired * rates["paired"]
            + self.summed * rates["summed"]
            + self.downloaded * rates["downloaded"]
        )
        return fixed + shared / workers


def useful_threads(qubits: int, threads: int) -> int:
    return min(threads, 1 << max(qubits - _QUBITS_PER_THREAD, 0))


def built_in_rates(backend: str, simd: str) -> Rates:
    if backend == "cpu":
        return {"single": asdict(_cpu_rates(1, simd)), "double": asdict(_cpu_rates(2, simd))}
    return {"single": asdict(_gpu_rates(1, 4e-13)), "double": asdict(_gpu_rates(2, 6e-12))}


def _cpu_rates(size: int, simd: str) -> Effort:
    """Rounded from an AMD EPYC server."""
    return Effort(
        states=1e-4,
        calls=1e-5,
        passes=2e-5,
        steps=2e-7,
        allocated=1.5e-9 * size,
        moved=2e-9 * size,
        multiply_adds=2.4e-11 * size * word_slowdown(simd),
        swept=1.2e-9 * size,
        paired=3e-10 * word_slowdown(simd),
        summed=1e-11,
        sampled=8e-10 * size,
        **BUILT_IN_HOST_RATES,
    )


def _gpu_rates(size: int, multiply_add_seconds: float) -> Effort:
    """Not measured: a modest card, with 400 GB/s of memory and slow double precision."""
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
